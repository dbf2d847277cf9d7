-- Shows a file's changes in one window, with removed lines above those that replace them and unchanged lines folded.
-- It has the methods of review/split.lua, which describes them. It does not use diff mode, so no option can hide a change.
local bar = require("agent-workbench.ui.highlights").bar
local config = require("agent-workbench.core.config")
local hunks = require("agent-workbench.ui.hunks")
local margin = require("agent-workbench.review.margin")
local paint = require("agent-workbench.ui.paint")
local text = require("agent-workbench.core.text")
local windows = require("agent-workbench.ui.windows")

local api = vim.api

local DEFAULT_CONTEXT = 3

--- A filetype's plugin may change any of these, so they are set again for each file.
local WINDOW_OPTIONS = {
  conceallevel = 0,
  foldcolumn = "0",
  foldenable = true,
  foldlevel = 0,
  foldmethod = "manual",
  foldminlines = 1,
  foldtext = [['⋯ ' .. (v:foldend - v:foldstart + 1) .. ' unchanged lines ']],
  number = false,
  relativenumber = false,
  statuscolumn = [[%s%{%v:lua.require'agent-workbench.review.unified'.gutter()%}]],
  wrap = true,
  breakindent = true,
}

--- A row has the line number of each side that it belongs to, and its hunk if it belongs to only one.
---@class AgentWorkbench.UnifiedRow: AgentWorkbench.Line
---@field before? integer
---@field after? integer
---@field hunk? AgentWorkbench.Hunk

---@class AgentWorkbench.UnifiedView
---@field kind "unified"
---@field private win integer
---@field private buf integer
---@field private rows AgentWorkbench.UnifiedRow[]
---@field private row_of table<AgentWorkbench.Side, integer[]> The row of each line of each side.
---@field private hunk_rows integer[] The first row of each hunk.
---@field private previous_options table<string, any>
local Unified = { kind = "unified" }
Unified.__index = Unified

---@param side string
---@return string[]
local function lines_of(side)
  return side == "" and {} or vim.split((side:gsub("\n$", "")), "\n", { plain = true })
end

--- Marks the part in which two rows differ, if they have a start or an end in common.
---@param removed AgentWorkbench.UnifiedRow
---@param added AgentWorkbench.UnifiedRow
local function mark_difference(removed, added)
  local old, new, head, tail = removed.text, added.text, 0, 0
  local shortest = math.min(#old, #new)
  while head < shortest and old:byte(head + 1) == new:byte(head + 1) do
    head = head + 1
  end
  head = head < #old and head + vim.str_utf_start(old, head + 1) or head
  while tail < shortest - head and old:byte(-tail - 1) == new:byte(-tail - 1) do
    tail = tail + 1
  end
  for _, row in ipairs(head + tail > 0 and { removed, added } or {}) do
    row.spans = #row.text - tail > head and { { head, #row.text - tail, "ChangedText" } } or nil
  end
end

---@param texts AgentWorkbench.Texts
---@return AgentWorkbench.UnifiedRow[]
local function rows_of(texts)
  local lines, rows = { before = lines_of(texts.before), after = lines_of(texts.after) }, {}
  local next_line = { before = 1, after = 1 }
  ---@param stop integer
  local function add_unchanged_until(stop)
    for after = next_line.after, stop - 1 do
      rows[#rows + 1] =
        { text = lines.after[after], after = after, before = next_line.before + after - next_line.after }
    end
  end
  for _, hunk in ipairs(texts.hunks or hunks.whole(texts)) do
    add_unchanged_until(hunk.after.start)
    local first = #rows + 1
    for _, side in ipairs({ "before", "after" }) do
      next_line[side] = hunk[side].start + hunk[side].count
      for line = hunk[side].start, next_line[side] - 1 do
        local fill = side == "before" and "PreviewRemoved" or "PreviewAdded"
        rows[#rows + 1] = { text = lines[side][line], [side] = line, hunk = hunk, fill = fill }
      end
    end
    for row = first, hunk.before.count == hunk.after.count and first + hunk.before.count - 1 or 0 do
      mark_difference(rows[row], rows[row + hunk.before.count])
    end
  end
  add_unchanged_until(#lines.after + 1)
  return rows[1] and rows or { { text = "" } }
end

--- Returns the 'statuscolumn' of the row that is being drawn: its line number, and a sign if it was added or removed.
---@return string
function Unified.gutter()
  local rows = paint.lines[api.nvim_get_current_buf()] or {} --[[@as AgentWorkbench.UnifiedRow[] ]]
  local row = vim.v.virtnum >= 0 and vim.fn.foldclosed(vim.v.lnum) == -1 and rows[vim.v.lnum] or {}
  local number = tostring(vim.v.virtnum == 0 and (row.after or row.before) or "")
  local sign = row.hunk and (row.after and bar("+", "Added") or bar("-", "Removed")) or " "
  return ("%%#LineNr#%s%s%%* %s "):format((" "):rep(#tostring(#rows) - #number), number, sign)
end

---@param tab AgentWorkbench.DiffTab
---@return AgentWorkbench.UnifiedView
function Unified.open(tab)
  tab:close_left()
  local self = setmetatable({ win = tab.right, buf = api.nvim_win_get_buf(tab.right), previous_options = {} }, Unified)
  self.rows, self.row_of, self.hunk_rows = { { text = "" } }, { before = {}, after = {} }, {}
  for name in pairs(WINDOW_OPTIONS) do
    self.previous_options[name] = vim.wo[self.win][name]
  end
  return self
end

function Unified:close()
  paint.lines[self.buf] = nil
  margin.clear(self.win)
  vim.fn.win_execute(self.win, "silent! normal! zE")
  windows.set_options(self.win, self.previous_options)
end

--- Puts the cursor on `row` in the middle of the window, but leaves no rows empty that earlier text could fill.
---@private
---@param row integer
function Unified:centre(row)
  api.nvim_win_call(self.win, function()
    vim.fn.cursor(vim.fn.line("$"), 1)
    windows.fill_to_cursor(self.win)
    local lowest = vim.fn.line("w0")
    vim.fn.cursor(row, 1)
    vim.cmd("normal! zz")
    vim.fn.winrestview({ topline = math.min(vim.fn.line("w0"), lowest), skipcol = 0 })
  end)
end

--- Folds the rows that are further from a change than the context.
---@private
function Unified:fold_unchanged()
  local context, start = config.get("diff.context.base") or DEFAULT_CONTEXT, 1
  ---@param last integer
  local function fold_until(last)
    if last > start then
      vim.cmd(("%d,%dfold"):format(start, last))
    end
  end
  vim.cmd("normal! zE")
  for index, row in ipairs(self.rows) do
    if row.hunk then
      fold_until(index - context - 1)
      start = index + context + 1
    end
  end
  fold_until(self.hunk_rows[1] and #self.rows or 0)
end

---@param texts AgentWorkbench.Texts
---@param fill fun(buf: integer, text: string)
function Unified:show(texts, fill)
  self.rows = rows_of(texts)
  self.row_of, self.hunk_rows = { before = {}, after = {} }, {}
  local lines = {}
  for index, row in ipairs(self.rows) do
    lines[index] = row.text
    for side, row_of in pairs(self.row_of) do
      row_of[#row_of + 1] = row[side] and index
    end
    self.hunk_rows[#self.hunk_rows + 1] = row.hunk and row.hunk ~= (self.rows[index - 1] or {}).hunk and index or nil
  end
  paint.lines[self.buf] = self.rows
  fill(self.buf, table.concat(lines, "\n") .. "\n")
  windows.set_options(self.win, WINDOW_OPTIONS)
  api.nvim_win_call(self.win, function()
    self:fold_unchanged()
  end)
  self:centre(self.hunk_rows[1] or 1)
end

--- Returns the row of a line, or that of the side's last line if it has no such line.
---@param side AgentWorkbench.Side
---@param line integer
---@return integer
function Unified:order(side, line)
  local row_of = self.row_of[side]
  return row_of[math.min(line, #row_of)] or 1
end

---@private
---@return AgentWorkbench.UnifiedRow
function Unified:row_at_cursor()
  return self.rows[vim.fn.line(".", self.win)] or self.rows[1]
end

---@return AgentWorkbench.Side, integer
function Unified:position()
  local row = self:row_at_cursor()
  return row.before and not row.after and "before" or "after", row.after or row.before or 1
end

---@return integer
function Unified:line_after()
  local row = self:row_at_cursor()
  return row.after or math.max(1, math.min(row.hunk and row.hunk.after.start or 1, #self.row_of.after))
end

--- A selection is of the before side if all the changed lines in it are removed ones.
---@return AgentWorkbench.Side side, integer first, integer last
function Unified:take_selection()
  local from, to = windows.take_lines()
  local lines, has_changed = { before = {}, after = {} }, {}
  for _, row in ipairs(vim.list_slice(self.rows, from, to)) do
    for side, numbers in pairs(lines) do
      numbers[#numbers + 1] = row[side]
      has_changed[side] = has_changed[side] or row.hunk and row[side]
    end
  end
  local side = has_changed.before and not has_changed.after and "before" or "after"
  return side, lines[side][1] or 1, lines[side][#lines[side]] or 1
end

---@param comment AgentWorkbench.Comment
---@return boolean
function Unified:is_cursor_on(comment)
  local row = vim.fn.line(".", self.win)
  return self:order(comment.side, comment.first) <= row and row <= self:order(comment.side, comment.last)
end

---@return AgentWorkbench.Hunk?
function Unified:hunk_at_cursor()
  return self:row_at_cursor().hunk
end

---@param count integer
---@return boolean
function Unified:move_by_hunks(count)
  local cursor = vim.fn.line(".", self.win)
  local ahead = vim.tbl_filter(function(row)
    return (row - cursor) * count > 0
  end, self.hunk_rows)
  local target = ahead[count > 0 and math.min(count, #ahead) or math.max(1, #ahead + count + 1)]
  if target then
    self:centre(target)
  end
  return target ~= nil
end

---@param side AgentWorkbench.Side
---@param line integer
---@return integer
function Unified:go_to(side, line)
  local row = self:order(side, line)
  vim.fn.win_execute(self.win, ("silent! %dfoldopen!"):format(row))
  self:centre(row)
  return self.win
end

---@return fun(line: integer)
function Unified:save_scroll()
  local side, place = self:position(), api.nvim_win_call(self.win, vim.fn.winsaveview)
  return function(line)
    local row = self:order(side, line)
    place.lnum, place.topline = row, place.topline > 1 and math.max(1, place.topline + row - place.lnum) or 1
    api.nvim_win_call(self.win, function()
      vim.fn.winrestview(place)
    end)
  end
end

---@param comments AgentWorkbench.Comment[]
function Unified:draw_comments(comments)
  margin.clear(self.win)
  for _, comment in ipairs(comments) do
    margin.draw(self.win, self:order(comment.side, comment.first), self:order(comment.side, comment.last), comment)
  end
end

---@param names table<AgentWorkbench.Side, string>
---@param hints table<AgentWorkbench.Side, string[]>
function Unified:label(names, hints)
  local all = vim.list_extend(vim.list_slice(hints.before), hints.after)
  windows.set_options(self.win, {
    winbar = " %<" .. bar(names.after),
    statusline = " " .. bar(text.hints(all, api.nvim_win_get_width(self.win) - 1)) .. "%<",
  })
end

return Unified
