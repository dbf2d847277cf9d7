-- Reading a buffer's file again, unnoticed.
local api = vim.api
local M = {}

--- Runs `act` in the buffer.
---@param buf integer
---@param act fun()
function M.keeping_views(buf, act)
  local views = {}
  for _, win in ipairs(vim.fn.win_findbuf(buf)) do
    views[win] = api.nvim_win_call(win, vim.fn.winsaveview)
  end
  api.nvim_buf_call(buf, act)
  for win, view in pairs(views) do
    api.nvim_win_call(win, function()
      vim.fn.winrestview(view)
    end)
  end
end

--- Unlike :checktime, this asks nothing about a file that did not exist before. It can be undone.
---@param buf integer
function M.reload(buf)
  M.keeping_views(buf, function()
    vim.cmd("silent keepalt keepjumps edit")
  end)
end

return M
