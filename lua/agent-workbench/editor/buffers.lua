-- Finds, loads and reads the user's file buffers for agents.
local notify = require("agent-workbench.ui.notify")

local api = vim.api
local M = {}

M.MAX_BYTES = 16 * 2 ^ 20

--- Each buffer name with its links resolved. Asking the file system at every report would be slow on a network drive.
local resolved = vim.defaulttable(vim.fn.resolve)

--- Returns whether a buffer is a loaded file. A buffer of this or any other plugin is not.
---@param buf integer
---@return boolean
function M.is_file(buf)
  return api.nvim_buf_is_loaded(buf)
    and vim.bo[buf].buftype == ""
    and not api.nvim_buf_get_name(buf):find("^[%w+.-]+://")
end

--- Returns the path of a buffer's file, with links resolved.
---@param buf integer
---@return string?
function M.path(buf)
  local name = api.nvim_buf_get_name(buf)
  return name ~= "" and resolved[name] or nil
end

---@param buf integer
function M.forget_path(buf)
  resolved[api.nvim_buf_get_name(buf)] = nil
end

---@return integer[]
function M.all()
  return vim.tbl_filter(M.is_file, api.nvim_list_bufs())
end

---@param path string
---@return integer?
function M.find(path)
  return vim.iter(M.all()):find(function(buf)
    return M.path(buf) == path
  end)
end

--- Runs `act` with no question about swap files, which would stop the user's typing.
---@param act fun()
function M.without_swap_prompt(act)
  local shortmess = vim.o.shortmess
  vim.opt.shortmess:append("A")
  local ok, problem = pcall(act)
  vim.o.shortmess = shortmess
  if not ok then
    error(problem, 0)
  end
end

---@param path string
---@return integer
function M.load(path)
  local buf = M.find(path)
  if not buf then
    local stat = vim.uv.fs_stat(path)
    if stat and (stat.type ~= "file" or stat.size > M.MAX_BYTES) then
      error(path .. " is no regular file of at most 16 MB.", 0)
    end
    buf = vim.fn.bufadd(path)
    M.without_swap_prompt(function()
      vim.fn.bufload(buf)
    end)
    vim.bo[buf].buflisted = true
    -- Neovim picks another ending when the usual one is taken.
    if vim.fn.swapname(buf):find("%.s[a-w][a-oq-z]$") then
      notify.warn(vim.fs.basename(path) .. " has a swap file, so another editor may have changes to it.")
    end
  end
  if not M.is_file(buf) then
    error(path .. " is shown by a plugin, whose buffers are off limits.", 0)
  end
  return buf
end

---@param buf integer
---@return integer
function M.size(buf)
  return api.nvim_buf_get_offset(buf, api.nvim_buf_line_count(buf))
end

---@param buf integer
---@return string
function M.text(buf)
  local text = table.concat(api.nvim_buf_get_lines(buf, 0, -1, false), "\n")
  return text .. (text ~= "" and vim.bo[buf].endofline and "\n" or "")
end

return M
