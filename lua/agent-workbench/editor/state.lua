-- Describes what this editor shows, in the form that src/protocol/editor.ts defines.
local buffers = require("agent-workbench.editor.buffers")
local windows = require("agent-workbench.ui.windows")

local api = vim.api
local M = {}

local MAX_SELECTION = 2000

--- Set by the chat. It returns the buffer whose window this tab's chat has taken.
---@type (fun(): integer?)?
M.covered_buffer = nil

--- Set by the timeline. It returns the step that the user is looking at.
---@type (fun(): AgentWorkbench.Playhead?)?
M.playhead = nil

---@type table?
local last_selection
---@type integer?
local last_file_win

---@param win integer
---@return string
local function kind_of(win)
  local buf = api.nvim_win_get_buf(win)
  if buffers.is_file(buf) then
    return "file"
  end
  local panel = vim.bo[buf].filetype:match("^agent%-workbench%-(.*)")
  local mark = vim.b[buf].agent_workbench
  return panel or mark == true and "diff" or mark or "other"
end

---@param win integer
---@return { first: integer, last: integer }
local function visible(win)
  local info = vim.fn.getwininfo(win)[1]
  return { first = info.topline, last = math.max(info.topline, info.botline) }
end

--- Describes the text between two positions of the current buffer.
---@param from integer[]
---@param to integer[]
---@param kind string
---@return table?
local function selection(from, to, kind)
  if from[2] > to[2] then
    from, to = to, from
  end
  local buf, last = api.nvim_get_current_buf(), to[2]
  -- Every line counts for at least one character.
  local finish = last - from[2] > MAX_SELECTION and { 0, from[2] + MAX_SELECTION + 1, 1, 0 } or to
  finish[3] = math.max(1, math.min(finish[3], #vim.fn.getline(finish[2]) + 1))
  local ok, lines = pcall(vim.fn.getregion, from, finish, { type = kind })
  if not ok or not buffers.is_file(buf) then
    return nil
  end
  local whole = table.concat(lines, "\n")
  local text = vim.fn.strcharpart((whole:gsub("%z", "\n")), 0, MAX_SELECTION)
  return {
    buffer = buf,
    path = buffers.path(buf),
    first = from[2],
    last = last,
    text = text,
    truncated = #text < #whole,
  }
end

--- Remembers the current buffer's last Visual selection.
function M.keep_selection()
  local kind = vim.fn.visualmode()
  last_selection = kind ~= "" and selection(vim.fn.getpos("'<"), vim.fn.getpos("'>"), kind) or last_selection
end

--- Returns the file window that has the cursor, or had it last.
---@return integer?
function M.file_window()
  local candidates = { api.nvim_get_current_win(), last_file_win or -1 }
  last_file_win = vim.iter(vim.list_extend(candidates, api.nvim_tabpage_list_wins(0))):find(function(win)
    return api.nvim_win_is_valid(win)
      and api.nvim_win_get_tabpage(win) == api.nvim_get_current_tabpage()
      and kind_of(win) == "file"
  end)
  return last_file_win
end

---@return table?
local function current()
  local win = M.file_window()
  if win then
    local buf, cursor = api.nvim_win_get_buf(win), api.nvim_win_get_cursor(win)
    return { buffer = buf, path = buffers.path(buf), line = cursor[1], column = cursor[2] + 1, visible = visible(win) }
  end
  -- No window shows a file, so the chat has taken its place.
  local latest
  for _, info in ipairs(vim.fn.getbufinfo({ bufloaded = 1, buflisted = 1 })) do
    if buffers.is_file(info.bufnr) and info.name ~= "" and (not latest or info.lastused >= latest.lastused) then
      latest = info
    end
  end
  local covered = M.covered_buffer and M.covered_buffer()
  latest = covered and buffers.is_file(covered) and vim.fn.getbufinfo(covered)[1] or latest
  local left_at = latest and api.nvim_buf_get_mark(latest.bufnr, '"')
  return latest
    and {
      buffer = latest.bufnr,
      path = buffers.path(latest.bufnr),
      line = math.max(1, left_at[1]),
      column = left_at[2] + 1,
    }
end

--- Picks up a selection that was made before the plugin was first used.
function M.recall_selection()
  local place = current()
  if place then
    api.nvim_buf_call(place.buffer, M.keep_selection)
  end
end

---@return table
function M.snapshot()
  local mode = vim.fn.mode()
  local active = mode:find("^[vV\22]") and selection(vim.fn.getpos("v"), vim.fn.getpos("."), mode) or nil
  local state = { cwd = vim.fn.getcwd(), mode = mode, current = current(), files = {}, windows = {}, panels = {} }
  state.focus = kind_of(api.nvim_get_current_win())
  state.playhead = M.playhead and M.playhead()
  state.selection = (active or last_selection)
    and vim.tbl_extend("error", active or last_selection, { active = active ~= nil })
  for _, buf in ipairs(buffers.all()) do
    local options = vim.bo[buf]
    local is_blank = not buffers.path(buf) and not options.modified
    state.files[#state.files + 1] = not is_blank
        and {
          buffer = buf,
          path = buffers.path(buf),
          modified = options.modified,
          filetype = options.filetype,
          lines = api.nvim_buf_line_count(buf),
        }
      or nil
  end
  for _, win in ipairs(api.nvim_tabpage_list_wins(0)) do
    local kind, buf = kind_of(win), api.nvim_win_get_buf(win)
    if kind ~= "other" or not windows.is_float(win) then
      local window = { kind = kind, focused = win == api.nvim_get_current_win() }
      if kind == "file" then
        window.buffer, window.path, window.visible = buf, buffers.path(buf), visible(win)
      end
      table.insert(state.windows, window)
    end
    if kind ~= "file" and kind ~= "other" and not vim.list_contains(state.panels, kind) then
      table.insert(state.panels, kind)
    end
  end
  return state
end

return M
