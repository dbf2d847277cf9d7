-- Recalls earlier prompts as a shell recalls its commands. Changes to any of them are kept until something is sent.
local config = require("agent-workbench.core.config")
local daemon = require("agent-workbench.daemon")
local windows = require("agent-workbench.ui.windows")

local M = {}

---@param chat AgentWorkbench.Chat
---@param step integer
local function move(chat, step)
  local recall = chat.recall
  if not recall or not recall.entries[recall.index + step] then
    return
  end
  recall.entries[recall.index] = windows.text(chat.prompt)
  recall.index = recall.index + step
  chat:set_text(recall.entries[recall.index])
  if vim.api.nvim_get_current_buf() == chat.prompt then
    vim.fn.cursor(vim.fn.line("$"), vim.v.maxcol)
    require("agent-workbench.completion").suppress()
  end
end

--- Shows an earlier prompt for a positive `step`, and a later one for a negative. Returns whether the key was used.
---@param chat AgentWorkbench.Chat
---@param step integer
---@return boolean
function M.step(chat, step)
  if not config.get("prompt.history.enabled") or chat.editing then
    return false
  elseif chat.recall then
    move(chat, step)
  elseif step > 0 then
    -- Each key that is pressed before the list arrives asks for it too, so that no key is lost.
    local params = { cwd = chat.cwd, limit = config.get("prompt.history.max") }
    if chat.host and chat.session then
      params.host, params.cwd = chat.host, chat.session.cwd
    end
    daemon.ask("prompts.recent", params, function(entries)
      chat.recall = chat.recall or { entries = entries, index = 0 }
      move(chat, step)
    end)
  end
  return true
end

return M
