local M = {}

local PREFIX = "Agent Workbench: "

---@param level integer
---@return fun(message: string)
local function at(level)
  return function(message)
    vim.notify(PREFIX .. message, level, { title = "Agent Workbench" })
  end
end

M.info = at(vim.log.levels.INFO)
M.warn = at(vim.log.levels.WARN)
M.error = at(vim.log.levels.ERROR)

--- For news that the user did not ask for: a line too long for the screen would stop their typing with a prompt.
---@param tell fun(message: string)
---@param session AgentWorkbench.Session
---@param news string
function M.about(tell, session, news)
  local text = require("agent-workbench.text")
  local room = vim.v.echospace - #PREFIX
  local name = text.fitted(text.title_of(session), math.max(8, room - #news - 3))
  vim.cmd.redraw()
  tell(text.fitted(("“%s” %s"):format(name, news), room))
end

return M
