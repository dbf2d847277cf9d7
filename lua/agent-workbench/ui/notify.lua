-- Shows messages to the user.
local M = {}

local PREFIX = "Agent Workbench: "

local STYLES = { [vim.log.levels.INFO] = "Note", [vim.log.levels.WARN] = "Warning", [vim.log.levels.ERROR] = "Error" }

---@param message string
---@param level integer
local function announce(message, level)
  vim.notify(PREFIX .. message, level, { title = "Agent Workbench" })
end

--- Set by the chat. It shows a message over the prompt that is being typed in, and returns false if it cannot.
---@type (fun(message: string, style: string): boolean)?
M.show_inline = nil

---@param level integer
---@return fun(message: string)
local function at(level)
  return function(message)
    if not (M.show_inline and M.show_inline(message, STYLES[level])) then
      announce(message, level)
    end
  end
end

M.info = at(vim.log.levels.INFO)
M.warn = at(vim.log.levels.WARN)
M.error = at(vim.log.levels.ERROR)

--- Tells the user some news in one short line. A longer one would stop their typing with a prompt.
---@param level "INFO"|"WARN"
---@param news string
function M.news(level, news)
  vim.cmd.redraw()
  announce(require("agent-workbench.core.text").fitted(news, vim.v.echospace - #PREFIX), vim.log.levels[level])
end

--- Tells the user some news of a session, and shortens its name to make room for that.
---@param level "INFO"|"WARN"
---@param session { name?: string, title: string, host?: string }
---@param news string
function M.session_news(level, session, news)
  local text = require("agent-workbench.core.text")
  local room = vim.v.echospace - #PREFIX
  local name = text.fitted(text.title_of(session), math.max(8, room - #news - 3))
  M.news(level, ("“%s” %s"):format(name, news))
end

return M
