-- Carries out the daemon's calls to this editor, which src/protocol/editor.ts describes. An error becomes the reply.
local background = require("agent-workbench.core.background")
local buffers = require("agent-workbench.editor.buffers")
local reveal = require("agent-workbench.editor.reveal")
local reload = require("agent-workbench.editor.reload")
local state = require("agent-workbench.editor.state")
local unsaved = require("agent-workbench.editor.unsaved")

local api = vim.api
local M = { state = state.snapshot, clear = reveal.clear_highlights }

---@param path string
---@return integer
local function opened(path)
  return buffers.find(path) or error(path .. " is not open in Neovim.", 0)
end

---@param path string
---@return integer
local function loaded(path)
  reload.if_changed(buffers.find(path))
  return buffers.load(path)
end

---@param params { path?: string, buffer?: integer, load?: boolean }
---@return table?
function M.read(params)
  local buf = params.buffer or params.load and buffers.load(params.path) or buffers.find(params.path)
  if not buf or not api.nvim_buf_is_loaded(buf) then
    return nil
  elseif not buffers.is_file(buf) then
    error(("Buffer %d is a plugin's, which is off limits."):format(buf), 0)
  end
  if not background.is_blocked() then
    reload.if_changed(buf)
  end
  if buffers.size(buf) > buffers.MAX_BYTES then
    error("The buffer is over the limit of 16 MB.", 0)
  end
  local modified = vim.bo[buf].modified
  return {
    buffer = buf,
    path = buffers.path(buf),
    text = buffers.text(buf),
    tick = vim.b[buf].changedtick,
    modified = modified,
  }
end

---@param params { path: string }
---@return table?
function M.sides(params)
  local buf = buffers.find(params.path)
  return buf and unsaved.sides(buf)
end

---@param params { path: string, tick: integer, splices: table[], merged?: boolean, quiet?: boolean, selectionEdit?: string }
---@return boolean
function M.splice(params)
  local buf = opened(params.path)
  if unsaved.cancelled_edits[params.selectionEdit] then
    error("The user has cancelled the edit.", 0)
  elseif vim.b[buf].changedtick ~= params.tick then
    return false
  elseif not vim.bo[buf].modifiable then
    error("The buffer is not modifiable.", 0)
  end
  unsaved.splice(buf, params.splices, params.merged)
  if not (params.merged or params.quiet) then
    reveal.show_line(buf, params.splices[1] and params.splices[1].at + 1)
  end
  return true
end

---@return table[]
function M.diagnostics()
  local all, found = vim.diagnostic.get(), {}
  table.sort(all, function(a, b)
    return a.severity < b.severity
      or a.severity == b.severity and (a.bufnr < b.bufnr or a.bufnr == b.bufnr and a.lnum < b.lnum)
  end)
  for _, item in ipairs(all) do
    local buf = item.bufnr --[[@as integer]]
    local path = api.nvim_buf_is_valid(buf) and vim.bo[buf].buftype == "" and buffers.path(buf)
    found[#found + 1] = path
        and {
          path = path,
          line = item.lnum + 1,
          column = item.col + 1,
          severity = ({ "error", "warning", "info", "hint" })[item.severity],
          message = item.message,
          source = item.source,
        }
      or nil
  end
  return found
end

---@param params { path: string, line?: integer, column?: integer }
---@return integer
function M.open(params)
  local buf = loaded(params.path)
  reveal.show_line(buf, params.line, params.column)
  return api.nvim_buf_line_count(buf)
end

---@param params { path: string, first: integer, last: integer, label?: string }
function M.highlight(params)
  reveal.highlight(loaded(params.path), params.first, params.last, params.label)
end

---@param params { path: string }
function M.save(params)
  local buf = opened(params.path)
  local sides = unsaved.sides(buf)
  if vim.uv.fs_stat(params.path) and not (sides and sides.base == sides.disk) then
    error("The file may have changed on disk since the buffer read it, so saving is left to the user.", 0)
  elseif vim.bo[buf].readonly then
    error("The buffer is read-only.", 0)
  elseif sides then
    -- The file's time may have changed though its text has not, and `:write` would ask about that.
    unsaved.splice(buf, {}, true)
  end
  api.nvim_buf_call(buf, function()
    vim.cmd("silent write ++p")
  end)
  if vim.bo[buf].modified then
    error("Neovim could not write all of the buffer, which keeps its text. Tell the user.", 0)
  end
end

---@param params { path: string }
function M.close(params)
  local buf = opened(params.path)
  if vim.bo[buf].modified then
    error("The buffer has unsaved changes, so it stays open.", 0)
  elseif buffers.size(buf) > 1 and not vim.uv.fs_stat(params.path) then
    error("The file is gone, and the buffer is its only copy, so it stays open.", 0)
  elseif buf == api.nvim_get_current_buf() and api.nvim_get_mode().mode ~= "n" then
    error("The user is working in that buffer, so it stays open.", 0)
  end
  vim.cmd.bdelete({ range = { buf }, mods = { silent = true } })
end

return M
