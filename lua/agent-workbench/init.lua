-- The public API has `setup`, and one function for each entry of the action table.
local actions = require("agent-workbench.core.actions")

require("agent-workbench.startup.install")

---@class AgentWorkbench
---@field [string] function
local M = {}

---@param options? table See `:help agent-workbench-options`.
function M.setup(options)
  require("agent-workbench.core.user_options").given = options or {}
  -- The options are checked later, to keep the schema out of Neovim's start-up.
  vim.schedule(function()
    for _, problem in ipairs((require("agent-workbench.core.config").review())) do
      require("agent-workbench.ui.notify").error(problem)
    end
  end)
  if options and options.auto_start_session == true then
    local show = require("agent-workbench.core.background").wrap(function()
      M.show()
    end)
    if vim.v.vim_did_enter == 1 then
      show()
    else
      vim.api.nvim_create_autocmd("UIEnter", { once = true, callback = show })
    end
  end
end

for name, action in pairs(actions.by_name) do
  M[name] = function(...)
    -- No window may open or close there. Actions without a map are called from status lines, which is harmless.
    if actions.plug(action) and vim.fn.getcmdwintype() ~= "" then
      return require("agent-workbench.ui.notify").error("Close the command-line window first.")
    end
    return actions.run(name, ...)
  end
end

return M
