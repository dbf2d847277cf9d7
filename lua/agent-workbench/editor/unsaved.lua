-- Changes a buffer while the user works in it, and takes in a change on disk without losing what they have typed.
local buffers = require("agent-workbench.editor.buffers")
local reload = require("agent-workbench.editor.reload")
local windows = require("agent-workbench.ui.windows")

local api = vim.api
local M = {}

--- The sessions of the selection edits that the user has cancelled. Their results may already be on the way here.
---@type table<string, true>
M.cancelled_edits = {}

--- Keeping a copy of a larger buffer would slow its every save.
local MAX_BASE_BYTES = 2 * 2 ^ 20

--- For each buffer, the file as the buffer last knew it, and as it was handed to the daemon for merging.
---@type table<integer, { base: string, disk?: string, format?: table }>
local known = {}
local is_reloading = false

--- Returns the options that decide how the buffer is written.
---@param buf integer
---@return table<string, string|boolean>
local function format_of(buf)
  local options = vim.bo[buf]
  return {
    fileencoding = options.fileencoding,
    fileformat = options.fileformat,
    bomb = options.bomb,
    endofline = options.endofline,
  }
end

--- Returns the ++enc argument for reading the file again, because Neovim might not detect its encoding.
---@param buf integer
---@return string
local function encoding_of(buf)
  local encoding = (known[buf] and known[buf].format or format_of(buf)).fileencoding
  return encoding ~= "" and encoding ~= "utf-8" and " ++enc=" .. encoding or ""
end

--- Returns the text of a buffer's file, decoded as the buffer would decode it.
---@param buf integer
---@return string?
local function read_disk(buf)
  local name = api.nvim_buf_get_name(buf)
  if vim.fn.filereadable(name) == 0 or vim.fn.getfsize(name) > MAX_BASE_BYTES then
    return nil
  end
  local scratch = api.nvim_create_buf(false, true)
  api.nvim_buf_call(scratch, function()
    vim.cmd(("silent noautocmd keepalt read ++edit%s %s"):format(encoding_of(buf), vim.fn.fnameescape(name)))
  end)
  api.nvim_buf_set_lines(scratch, 0, 1, false, {})
  local text = buffers.text(scratch)
  api.nvim_buf_delete(scratch, { force = true })
  return text
end

--- Keeps a copy of a buffer that has just been read or written, as the base for later merges.
---@param buf integer
function M.remember_base(buf)
  if not is_reloading then
    known[buf] = nil
    local is_small = buffers.is_file(buf) and buffers.size(buf) <= MAX_BASE_BYTES
    local base = is_small and (not vim.bo[buf].modified and buffers.text(buf) or read_disk(buf))
    known[buf] = base and { base = base, format = format_of(buf) } or nil
  end
end

--- Finds the base of a buffer that is older than the plugin. There is none if the file changed under unsaved text.
---@param buf integer
function M.adopt(buf)
  local is_modified = vim.bo[buf].modified
  if is_modified and vim.fn.filereadable(api.nvim_buf_get_name(buf)) == 0 then
    known[buf] = { base = "" }
  elseif not (is_modified and reload.check(buf)) then
    M.remember_base(buf)
  end
end

---@param buf integer
function M.forget(buf)
  known[buf] = is_reloading and known[buf] or nil
end

---@param buf integer
---@return boolean
function M.can_merge(buf)
  return known[buf] ~= nil and vim.fn.getfsize(api.nvim_buf_get_name(buf)) <= MAX_BASE_BYTES
end

--- Returns the buffer's base and its file's present text, or nothing if either is unknown.
---@param buf integer
---@return { base: string, disk: string }?
function M.sides(buf)
  local sides = known[buf]
  if sides then
    sides.disk = read_disk(buf)
  end
  return sides and sides.disk and { base = sides.base, disk = sides.disk } or nil
end

--- Stops `:w` from warning that the file has changed. Only reading it again does that, so it is read and undone.
---@param buf integer
local function accept_disk(buf)
  local sides, lines = known[buf], api.nvim_buf_get_lines(buf, 0, -1, false)
  if sides and not sides.disk and not vim.uv.fs_stat(api.nvim_buf_get_name(buf)) then
    -- If the deleted file comes back, all of it is a change that the buffer lacks.
    sides.base = ""
  end
  if not sides or not sides.disk then
    return
  end
  local undoreload, read, chosen = vim.o.undoreload, nil, format_of(buf)
  is_reloading, vim.o.undoreload = true, -1
  reload.keeping_views(buf, function()
    pcall(buffers.without_swap_prompt, function()
      local before = vim.fn.changenr()
      vim.cmd("silent keepalt keepjumps edit!" .. encoding_of(buf))
      read = buffers.text(buf)
      vim.cmd(vim.fn.changenr() > before and "silent undo!" or "")
    end)
    -- With undo off, or after a plugin's error, the text is put back by hand.
    if not vim.deep_equal(api.nvim_buf_get_lines(buf, 0, -1, false), lines) then
      vim.bo[buf].modifiable = true
      api.nvim_buf_set_lines(buf, 0, -1, false, lines)
    end
  end)
  is_reloading, vim.o.undoreload = false, undoreload
  known[buf] = { base = sides.disk, format = format_of(buf) }
  -- What the user has set since the file was read is unsaved work too.
  for name, value in pairs(chosen) do
    if sides.format and sides.format[name] ~= value then
      vim.bo[buf][name] = value
    end
  end
  vim.bo[buf].modified = buffers.text(buf) ~= read or not vim.deep_equal(format_of(buf), known[buf].format)
  if read and read ~= sides.disk then
    require("agent-workbench.editor.report").request_merge(buf)
  end
end

--- Applies splices as one undo step. With `merged`, the buffer then counts as holding the file that `sides` gave.
---@param buf integer
---@param splices { at: integer, remove: integer, lines: string[] }[]
---@param merged boolean
function M.splice(buf, splices, merged)
  local function end_undo_step()
    api.nvim_buf_call(buf, function()
      vim.cmd("let &l:undolevels = &l:undolevels")
    end)
  end
  end_undo_step()
  for _, splice in ipairs(splices) do
    api.nvim_buf_set_lines(buf, splice.at, splice.at + splice.remove, false, splice.lines)
  end
  end_undo_step()
  if merged then
    accept_disk(buf)
  end
  if api.nvim_get_current_buf() == buf and api.nvim_get_mode().mode == "i" then
    windows.feed("<C-g>u")
  end
end

return M
