-- Reads a buffer's file again without asking the user or moving their view.
local buffers = require("agent-workbench.editor.buffers")
local config = require("agent-workbench.core.config")

local api = vim.api
local M = {}

--- Runs `act` in the buffer, and then puts back the view of each of its windows.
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

--- Runs :checktime without its question. Returns whether the file has a change that 'autoread' did not take in.
---@param buf integer
---@return boolean
function M.check(buf)
  local has_changed = false
  local function on_changed()
    has_changed, vim.v.fcs_choice = true, ""
  end
  local probe = api.nvim_create_autocmd("FileChangedShell", { buffer = buf, callback = on_changed })
  vim.cmd.checktime({ range = { buf }, mods = { silent = true } })
  api.nvim_del_autocmd(probe)
  return has_changed
end

--- Reloads a buffer in a way that can be undone. Unlike :checktime, it does not ask about a newly created file.
---@param buf integer
function M.reload(buf)
  M.keeping_views(buf, function()
    buffers.without_swap_prompt(function()
      vim.cmd("silent keepalt keepjumps edit")
    end)
  end)
end

--- Reloads a buffer if another program has changed its file. Neovim would notice only when it next gets the focus.
---@param buf? integer
function M.if_changed(buf)
  local is_wanted = buf and buffers.is_file(buf) and not vim.bo[buf].modified and config.get("reload.mode")
  if not buf or not is_wanted or vim.fn.filereadable(api.nvim_buf_get_name(buf)) == 0 then
    return
  end
  local has_changed
  if buffers.size(buf) <= 1 then
    has_changed = vim.fn.getfsize(api.nvim_buf_get_name(buf)) > 1
  else
    has_changed = M.check(buf)
  end
  if has_changed then
    M.reload(buf)
  end
end

return M
