-- The public API: `setup`, and one function for each entry of the action table.
local actions = require("agent-workbench.actions")

---@class AgentWorkbench
---@field [string] function
local M = {}

---@param options? table See `:help agent-workbench-options`.
function M.setup(options)
  require("agent-workbench.config").set(options or {})
  actions.install()
end

for _, action in ipairs(actions.list) do
  M[action.name] = function(...)
    return actions.run(action, ...)
  end
end

return M
