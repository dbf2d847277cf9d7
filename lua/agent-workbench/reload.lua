-- Brings open buffers up to date with files that an agent changed.
local notify = require("agent-workbench.notify")

local M = {}

---@param buf integer
local function reload(buf)
  local views = {}
  for _, win in ipairs(vim.fn.win_findbuf(buf)) do
    views[win] = vim.api.nvim_win_call(win, vim.fn.winsaveview)
  end
  -- Unlike :checktime, this asks nothing about a file that did not exist before. It can be undone.
  vim.api.nvim_buf_call(buf, function()
    vim.cmd("silent keepalt keepjumps edit")
  end)
  for win, view in pairs(views) do
    vim.api.nvim_win_call(win, function()
      vim.fn.winrestview(view)
    end)
  end
end

---@param changed { paths: string[] }
function M.files_changed(changed)
  local is_changed, mode = {}, require("agent-workbench.config").get("reload.mode")
  for _, path in ipairs(changed.paths) do
    is_changed[path] = true
  end
  for _, buf in ipairs(vim.api.nvim_list_bufs()) do
    local name = vim.api.nvim_buf_get_name(buf)
    local is_file = vim.api.nvim_buf_is_loaded(buf) and vim.bo[buf].buftype == "" and name ~= ""
    local target = is_file and vim.uv.fs_realpath(name)
    if is_file and (is_changed[name] or is_changed[target]) then
      if not target then
        notify.warn(vim.fs.basename(name) .. " was deleted; its buffer is kept.")
      elseif vim.bo[buf].modified then
        notify.warn(vim.fs.basename(name) .. " changed on disk; your unsaved text is kept.")
      elseif mode then
        reload(buf)
        if mode == "notify" then
          notify.info(vim.fs.basename(name) .. " was reloaded.")
        end
      end
    end
  end
end

return M
