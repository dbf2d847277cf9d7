local M = {}

---@param level integer
---@return fun(message: string)
local function at(level)
  return function(message)
    vim.notify("Agent Workbench: " .. message, level, { title = "Agent Workbench" })
  end
end

M.info = at(vim.log.levels.INFO)
M.warn = at(vim.log.levels.WARN)
M.error = at(vim.log.levels.ERROR)

return M
