-- Takes the user to a request, and back to where they were.
local windows = require("agent-workbench.windows")

local M = {}

--- Leaves Insert mode. Returns the function that goes back.
---@return fun()
function M.leave()
  local win, was_typing = vim.api.nvim_get_current_win(), vim.api.nvim_get_mode().mode == "i"
  vim.cmd("stopinsert")
  return function()
    if not vim.api.nvim_win_is_valid(win) then
      return
    end
    vim.api.nvim_set_current_win(win)
    if was_typing and vim.bo.filetype == "agent-workbench-prompt" then
      windows.append()
    end
  end
end

return M
