-- The public API: `setup`, and one function for each entry of the action table.
local actions = require("agent-workbench.core.actions")

---@class AgentWorkbench
---@field _options table As given to `setup`.
---@field [string] function
local M = { _options = {} }

---@param options? table See `:help agent-workbench-options`.
function M.setup(options)
  require("agent-workbench.startup.install")
  M._options = options or {}
  -- Checked later, to keep the schema out of Neovim's start-up.
  vim.schedule(function()
    require("agent-workbench.core.config").report()
  end)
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
