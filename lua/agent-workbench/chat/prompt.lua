-- Sending the prompt, and ending a turn from it.
local Chat = require("agent-workbench.chat")
local config = require("agent-workbench.config")
local daemon = require("agent-workbench.daemon")
local notify = require("agent-workbench.notify")
local windows = require("agent-workbench.windows")

local M = {}

---@param chat AgentWorkbench.Chat
---@return boolean
function M.is_empty(chat)
  return not windows.text(chat.prompt):find("%S")
end

--- Puts `text` ahead of whatever has been typed since.
---@param chat AgentWorkbench.Chat
---@param text string
function M.restore(chat, text)
  if not vim.api.nvim_buf_is_loaded(chat.prompt) then
    Chat.leave_draft(text)
    return
  end
  local was_empty = M.is_empty(chat)
  vim.api.nvim_buf_set_lines(chat.prompt, 0, was_empty and -1 or 0, false, vim.split(text, "\n"))
  if was_empty and vim.api.nvim_get_current_buf() == chat.prompt then
    vim.fn.cursor(vim.fn.line("$"), vim.v.maxcol)
  end
end

---@param chat AgentWorkbench.Chat
function M.send(chat)
  local text = windows.text(chat.prompt)
  vim.api.nvim_buf_set_lines(chat.prompt, 0, -1, false, {})
  ---@param problem? string
  local function give_back(problem)
    if problem then
      M.restore(chat, text)
      notify.error(problem)
    end
  end
  for _, win in ipairs(vim.fn.win_findbuf(chat.history.buf)) do
    chat.history.scroll_to_end(win)
  end
  chat:attach(function(problem)
    if problem then
      give_back(problem)
      return
    end
    daemon.call(
      "sessions.prompt",
      { session = chat.session.id, text = text, launch = daemon.launch() },
      function(_, refused)
        give_back(refused)
      end
    )
  end)
end

--- Queued prompts return for editing.
---@param chat AgentWorkbench.Chat
function M.abort(chat)
  if not chat:is_busy() then
    notify.info("No turn is running.")
    return
  end
  daemon.call("sessions.abort", { session = chat.session.id }, function(aborted, problem)
    if problem then
      notify.error(problem)
    elseif #aborted.unsent > 0 then
      M.restore(chat, table.concat(aborted.unsent, "\n\n"))
    end
  end)
end

local escaped_at = -math.huge

--- Does what <Esc> always does; the second in quick succession also aborts.
---@param chat AgentWorkbench.Chat
function M.escape(chat)
  vim.api.nvim_feedkeys(vim.keycode("<Esc>"), "ni", false)
  local is_second = vim.uv.now() - escaped_at <= config.get("abort.timeout")
  escaped_at = not is_second and chat:is_busy() and vim.uv.now() or -math.huge
  if is_second and chat:is_busy() then
    M.abort(chat)
  end
end

return M
