-- Implements the actions that move in the chat, and that expand or collapse its parts.
local actions = require("agent-workbench.core.actions")
local daemon = require("agent-workbench.daemon")
local layout = require("agent-workbench.chat.layout")
local notify = require("agent-workbench.ui.notify")
local welcome = require("agent-workbench.chat.welcome")
local windows = require("agent-workbench.ui.windows")

local api = vim.api
local M = {}

function M.focus_chat_prompt()
  local view = layout.current()
  if view then
    layout.set_input(view, view.chat.prompt)
  end
  actions.run("show")
end

---@param name "history_win"|"tray_win"
local function focus(name)
  if not layout.is_intact(layout.current()) then
    actions.run("show")
  end
  local win = assert(layout.current())[name]
  if win and api.nvim_win_is_valid(win) then
    windows.stop_insert()
    api.nvim_set_current_win(win)
  else
    notify.info("Nothing is queued or attached.")
  end
end

function M.focus_chat_history()
  focus("history_win")
end

function M.focus_chat_attachments()
  focus("tray_win")
end

---@param act fun(view: AgentWorkbench.View)
local function in_history(act)
  local view = layout.current()
  if view and layout.is_intact(view) then
    api.nvim_win_call(view.history_win, function()
      act(view)
    end)
  end
end

---@param direction "up"|"down"
---@param lines? integer
function M.scroll_chat_history(direction, lines)
  in_history(function()
    vim.cmd.normal({ (lines or 15) .. vim.keycode(direction == "up" and "<C-y>" or "<C-e>"), bang = true })
  end)
end

function M.scroll_chat_history_to_bottom()
  in_history(function(view)
    windows.scroll_to_end(view.history_win)
  end)
end

---@param is_first boolean
local function scroll_to_answer(is_first)
  in_history(function(view)
    local rows = view.chat.history:answer_rows()
    local row = rows[is_first and 1 or #rows]
    if row then
      vim.fn.winrestview({ lnum = row, col = 0, topline = row, skipcol = 0 })
    end
  end)
end

function M.scroll_chat_history_to_first_agent_response()
  scroll_to_answer(true)
end

function M.scroll_chat_history_to_last_agent_response()
  scroll_to_answer(false)
end

function M.load_history()
  layout.with_chat(function(chat)
    daemon.call("history.earlier", { session = chat.session.id, all = true })
  end)
end

---@param what "thinking"|"steps"
local function expand(what)
  layout.with_chat(function(chat)
    daemon.call("history.expand", { session = chat.session.id, what = what })
  end)
end

function M.toggle_thinking()
  expand("thinking")
end

function M.toggle_history_blocks()
  expand("steps")
end

---@type AgentWorkbench.Menu?
local details_float

--- Shows or hides the agent's skills, templates and commands. Once there is a history, they open in a float.
function M.toggle_startup_details()
  if details_float and details_float:is_open() then
    details_float:close()
    return
  end
  layout.with_chat(function(chat)
    daemon.ask("agent.choices", { session = chat.session.id }, function(choices)
      local details = table.concat(welcome.details(choices.commands, true), "\n")
      if details == "" then
        notify.info("The agent has loaded no skills, templates or commands.")
      elseif chat.session.turns > 0 then
        details_float = require("agent-workbench.ui.menu").offer("Startup details", { { details } }, {})
      else
        chat.commands, chat.shows_details = choices.commands, not chat.shows_details
        welcome.show(chat)
      end
    end)
  end)
end

return M
