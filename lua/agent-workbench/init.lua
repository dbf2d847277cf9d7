-- The public API: `setup`, and one function for each entry of the action table.
local actions = require("agent-workbench.actions")

---@class AgentWorkbench
---@field [string] function
local M = {}

---@param options? table See `:help agent-workbench-options`.
function M.setup(options)
  require("agent-workbench.install")
  local config = require("agent-workbench.config")
  config.set(options or {})
  if options and options.auto_start_session == true then
    local show = vim.schedule_wrap(function()
      M.show()
    end)
    if vim.v.vim_did_enter == 1 then
      show()
    else
      vim.api.nvim_create_autocmd("UIEnter", { once = true, callback = show })
    end
  end
end

for name in pairs(actions.by_name) do
  M[name] = function(...)
    return actions.run(name, ...)
  end
end

return M
