-- Takes the user to a panel, and back to where they were.
local background = require("agent-workbench.core.background")
local windows = require("agent-workbench.ui.windows")

local M = {}

--- Leaves Insert mode. Returns the function that goes back, and whether the user was typing in one of our inputs.
---@return fun(), boolean
function M.leave()
  local win = vim.api.nvim_get_current_win()
  local was_typing = windows.is_typing() and (windows.is_in_input() or vim.bo.filetype == "agent-workbench-filter")
  windows.stop_insert()
  local function go_back()
    if vim.api.nvim_win_is_valid(win) then
      vim.api.nvim_set_current_win(win)
      if was_typing then
        windows.append()
      end
    end
  end
  return go_back, was_typing
end

--- Runs `act` now, and again once Insert mode has really ended: until then it opens folds and moves the cursor.
---@param act fun()
function M.in_normal_mode(act)
  act()
  if vim.api.nvim_get_mode().mode == "i" then
    vim.api.nvim_create_autocmd("ModeChanged", { pattern = "i:*", once = true, callback = background.wrap(act) })
  end
end

return M
