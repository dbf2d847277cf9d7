-- Sets up the keys and autocommands of a chat's two buffers.
local Chat = require("agent-workbench.chat")
local actions = require("agent-workbench.core.actions")
local background = require("agent-workbench.core.background")
local config = require("agent-workbench.core.config")
local daemon = require("agent-workbench.daemon")
local keys = require("agent-workbench.ui.keys")
local layout = require("agent-workbench.chat.layout")
local prompt = require("agent-workbench.prompt")
local steps = require("agent-workbench.chat.steps")
local windows = require("agent-workbench.ui.windows")

local M = {}

---@param chat AgentWorkbench.Chat
---@param modes string[]
---@return AgentWorkbench.Binding
local function escape_twice(chat, modes)
  return {
    key = config.get("abort.enabled") and "<Esc>",
    modes = modes,
    desc = "Twice: abort the turn",
    run = function()
      prompt.escape(chat)
    end,
  }
end

---@param chat AgentWorkbench.Chat
local function bind_history(chat)
  local history = chat.history
  ---@param open? boolean
  ---@return function
  local function fold(open)
    return function()
      local name = history:fold_at_cursor()
      if name then
        history:go_to_fold_start()
        daemon.call("history.fold", { session = chat.session.id, fold = name, open = open })
      end
    end
  end
  local function to_prompt()
    layout.open(chat)
  end
  local function diff_turn()
    actions.run("diff_review", { turn = history:turn_at_cursor() })
  end
  local function rewind()
    actions.run("rewind")
  end
  ---@param open boolean
  ---@return function
  local function fold_all(open)
    return function()
      local turn = history:turn_at_cursor() or 0
      if chat.session then
        daemon.ask("history.foldAll", { session = chat.session.id, open = open }, function()
          local row = history:row_of_turn(turn)
          if row and not open and vim.api.nvim_get_current_buf() == history.buf then
            vim.fn.cursor(row, 1)
            windows.fill_to_cursor(0)
          end
        end)
      end
    end
  end
  ---@param direction 1|-1
  ---@return function
  local function jump(direction)
    return function()
      history:jump_turns(direction * vim.v.count1)
    end
  end
  keys.bind(history.buf, {
    { key = "[[", modes = { "n", "x", "o" }, desc = "Previous turn", run = jump(-1) },
    { key = "]]", modes = { "n", "x", "o" }, desc = "Next turn", run = jump(1) },
    { key = "D", desc = "Show what this turn changed", run = diff_turn },
    { key = "R", desc = "Rewind to before this turn", run = rewind },
    { key = { "<CR>", "za", "zA" }, desc = "Expand or collapse (also za)", run = fold(nil) },
    { key = { "zo", "zO" }, desc = "Expand", run = fold(true) },
    { key = { "zc", "zC" }, desc = "Collapse", run = fold(false) },
    { key = "zM", desc = "Collapse every turn to one line", run = fold_all(false) },
    { key = "zR", desc = "Expand all turns, steps and thinking", run = fold_all(true) },
    { key = "<Tab>", desc = "Show this step's whole output in a split", run = steps.show_output },
    { key = "Q", desc = "Put the places that this step found in the quickfix list", run = steps.to_quickfix },
    keys.action({ "gf", "gF" }, "goto_file_under_cursor"),
    keys.action("r", "go_on"),
    keys.action("<C-g>l", "linked_session"),
    keys.action("gA", "load_history"),
    keys.action("zi", "toggle_history_blocks"),
    { key = { "i", "a", "I", "A" }, desc = "Go to the prompt (also a)", run = to_prompt },
    escape_twice(chat, { "n" }),
  }, "g?")
  vim.api.nvim_create_autocmd("CursorMoved", {
    buffer = history.buf,
    callback = function()
      if history:fold_at_cursor() == "earlier" then
        -- The cursor leaves the row that is about to be replaced, so that it keeps its place in the text.
        vim.fn.cursor(2, 1)
        daemon.tell("history.earlier", { session = chat.session.id })
      end
    end,
  })
end

---@param chat AgentWorkbench.Chat
function M.install(chat)
  require("agent-workbench.prompt.bindings").install(chat, escape_twice(chat, { "n", "i" }))
  bind_history(chat)
  -- :edit unloads a buffer and reads it again; :bdelete only unloads it.
  ---@param unload { buf: integer }
  local function on_unload(unload)
    if unload.buf == chat.prompt then
      chat.unloaded_draft = windows.text(chat.prompt)
    end
    background.schedule(function()
      if not vim.api.nvim_buf_is_loaded(unload.buf) then
        layout.dismiss(chat)
      end
    end)
  end
  ---@param read { buf: integer }
  local function on_read(read)
    if read.buf == chat.prompt then
      windows.fill(chat.prompt, chat.unloaded_draft or "")
    elseif Chat.all[read.buf] then
      chat.history:reread()
    end
  end
  for _, buf in ipairs({ chat.prompt, chat.history.buf }) do
    vim.api.nvim_create_autocmd("BufUnload", { buffer = buf, callback = on_unload })
    vim.api.nvim_create_autocmd("BufReadCmd", { buffer = buf, callback = on_read })
  end
end

return M
