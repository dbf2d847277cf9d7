-- Sending the prompt, and ending a turn from it.
local Chat = require("agent-workbench.chat")
local actions = require("agent-workbench.core.actions")
local config = require("agent-workbench.core.config")
local daemon = require("agent-workbench.daemon")
local notify = require("agent-workbench.ui.notify")
local windows = require("agent-workbench.ui.windows")

local M = {}

---@param chat AgentWorkbench.Chat
---@return boolean
function M.is_empty(chat)
  return not windows.text(chat.prompt):find("%S")
end

--- Joined to other text, a command would run that too. After a space it is no command.
---@param text string
---@return string
local function as_prose(text)
  return (text:gsub("^[!/]", " %0"))
end

--- Puts `text` ahead of whatever has been typed since.
---@param chat AgentWorkbench.Chat
---@param text string
---@param attachments? AgentWorkbench.Attachment[]
function M.restore(chat, text, attachments)
  if not vim.api.nvim_buf_is_loaded(chat.prompt) then
    require("agent-workbench.chat.drafts").leave(chat.cwd, text, attachments)
    return
  end
  local was_empty = M.is_empty(chat)
  vim.list_extend(chat.attachments, attachments or {})
  if text ~= "" then
    text = was_empty and text or as_prose(text)
    vim.api.nvim_buf_set_lines(chat.prompt, 0, was_empty and -1 or 0, false, vim.split(text, "\n"))
  end
  chat:edited()
  if was_empty and vim.api.nvim_get_current_buf() == chat.prompt then
    vim.fn.cursor(vim.fn.line("$"), vim.v.maxcol)
  end
end

--- Hands `fields` to the daemon. What it refuses returns to the prompt.
---@param chat AgentWorkbench.Chat
---@param fields { text: string, kind?: string, steer?: boolean, attachments?: AgentWorkbench.Attachment[] }
function M.submit(chat, fields)
  ---@param problem? string
  local function give_back(problem)
    chat.sending = vim.tbl_filter(function(other)
      return other ~= fields
    end, chat.sending)
    chat:edited()
    if problem then
      M.restore(chat, fields.text, fields.attachments)
      notify.error(problem)
    end
  end
  local provided, failure = require("agent-workbench.prompt.mentions").provided(not fields.kind and fields.text or "")
  if not provided then
    give_back(failure)
    return
  end
  chat.place, chat.sent_at = nil, vim.uv.now()
  table.insert(chat.sending, fields)
  for _, win in ipairs(vim.fn.win_findbuf(chat.history.buf)) do
    windows.scroll_to_end(win)
  end
  chat:attach(function(problem)
    if problem then
      give_back(problem)
      return
    end
    local params =
      vim.tbl_extend("error", fields, { session = chat.session.id, provided = provided, launch = daemon.launch() })
    daemon.call("sessions.prompt", params, function(_, refused)
      give_back(refused)
    end)
  end)
end

--- During a turn it steers, unless it is a `follow_up`.
---@param chat AgentWorkbench.Chat
---@param follow_up? boolean
function M.send(chat, follow_up)
  local text, attachments = windows.text(chat.prompt), chat.attachments
  if (chat.attaching or 0) > 0 then
    notify.info("An image is still being attached.")
    return
  end
  -- What was being typed before an earlier prompt was recalled comes back.
  local set_aside = chat.recall and chat.recall.index > 0 and chat.recall.entries[0] or ""
  chat.recall = nil
  chat:set_text(set_aside)
  require("agent-workbench.prompt.zen").close()
  if vim.api.nvim_get_current_buf() == chat.prompt then
    windows.append()
  end
  if vim.startswith(text, "!!") then
    actions.run("focus_terminal", text:sub(3))
  elseif text:find("^!%s*%S") then
    M.submit(chat, { text = text, kind = "shell" })
  elseif not require("agent-workbench.prompt.commands").run(text) then
    chat.attachments = {}
    chat:edited()
    M.submit(chat, { text = text:find("%S") and text or "(image)", steer = not follow_up, attachments = attachments })
  end
end

--- Queued prompts return for editing.
---@param chat AgentWorkbench.Chat
function M.abort(chat)
  if not chat:is_busy() then
    notify.info("No turn is running.")
    return
  end
  ---@param aborted { unsent: string[], attachments: AgentWorkbench.Attachment[] }
  local function take_back(aborted)
    if #aborted.unsent > 0 then
      M.restore(
        chat,
        aborted.unsent[2] and as_prose(table.concat(aborted.unsent, "\n\n")) or aborted.unsent[1],
        aborted.attachments
      )
    end
  end
  chat:attach(function(problem)
    if not problem then
      daemon.ask("sessions.abort", { session = chat.session.id }, take_back)
    end
  end)
end

--- What was being written goes along to another chat.
---@param from AgentWorkbench.Chat
---@param to AgentWorkbench.Chat
function M.move(from, to)
  local text, attachments = not M.is_empty(from) and windows.text(from.prompt) or "", from.attachments
  from.attachments = {}
  from:set_text("")
  M.restore(to, text, attachments)
end

local escaped_at = -math.huge

--- Does what <Esc> always does; the second in quick succession also aborts.
---@param chat AgentWorkbench.Chat
function M.escape(chat)
  windows.feed("<Esc>")
  local is_second = vim.uv.now() - escaped_at <= config.get("abort.timeout")
  escaped_at = not is_second and chat:is_busy() and vim.uv.now() or -math.huge
  if is_second and chat:is_busy() then
    M.abort(chat)
  end
end

daemon.on("prompt.suggested", function(suggested)
  local chat = Chat.of_session(suggested.session)
  if chat then
    M.restore(chat, suggested.text)
  end
end)

return M
