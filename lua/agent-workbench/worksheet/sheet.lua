-- A sheet is the worksheet's buffer. It holds the daemon's lines, which cannot be edited, and under them the input.
local ansi = require("agent-workbench.ui.ansi")
local folds = require("agent-workbench.worksheet.folds")
local paint = require("agent-workbench.ui.paint")
local windows = require("agent-workbench.ui.windows")

local api = vim.api

---@class AgentWorkbench.Sheet
---@field buf integer
---@field lines AgentWorkbench.WorksheetLine[]
---@field closed table<integer, boolean> The ids of folded cells.
---@field package typed string[] The input after the last edit that kept to it.
---@field package is_damaged? boolean An edit has reached the daemon's lines.
---@field package is_writing? boolean
---@field package is_watched? boolean
local Sheet = {}
Sheet.__index = Sheet

---@return AgentWorkbench.Sheet
function Sheet.new()
  local self = setmetatable({ buf = windows.buffer("worksheet"), lines = {}, closed = {}, typed = { "" } }, Sheet)
  paint.lines[self.buf] = self.lines
  vim.bo[self.buf].filetype = "agent-workbench-worksheet"
  -- Nothing may wrap or reformat a command while it is typed.
  vim.bo[self.buf].textwidth, vim.bo[self.buf].formatoptions, vim.bo[self.buf].modeline = 0, "", false
  self:watch()
  return self
end

---@package
function Sheet:watch()
  self.is_watched = self.is_watched
    or api.nvim_buf_attach(self.buf, false, {
      on_lines = function(_, _, _, first)
        if self.is_writing then
          return
        end
        self.is_damaged = self.is_damaged or first < #self.lines
        if not self.is_damaged then
          self.typed = api.nvim_buf_get_lines(self.buf, #self.lines, -1, false)
        end
      end,
      on_detach = function()
        self.is_watched = false
      end,
    })
end

--- Runs `change` on the buffer. Neither it nor any earlier edit can be undone afterwards.
---@package
---@param change fun()
function Sheet:write(change)
  local options = vim.bo[self.buf]
  local undolevels = options.undolevels
  self.is_writing, options.undolevels, options.modifiable = true, -1, true
  change()
  self.is_writing, options.undolevels = false, undolevels
end

--- Writes everything again, as after :edit.
function Sheet:rewrite()
  local texts = vim.tbl_map(function(line)
    return line.text
  end, self.lines)
  self:write(function()
    api.nvim_buf_set_lines(self.buf, 0, -1, false, vim.list_extend(texts, self.typed[1] and self.typed or { "" }))
  end)
  self.is_damaged = false
  self:watch()
  folds.rebuild(self)
  self:go_to_input()
end

--- Takes back an edit of the cells, and returns whether there was one.
---@return boolean
function Sheet:repair()
  local was_damaged = self.is_damaged == true
  if was_damaged then
    self:rewrite()
  elseif api.nvim_buf_line_count(self.buf) == #self.lines then
    api.nvim_buf_call(self.buf, function()
      vim.cmd("silent! undojoin")
      api.nvim_buf_set_lines(self.buf, -1, -1, false, { "" })
    end)
    self:go_to_input()
  end
  return was_damaged
end

---@return string
function Sheet:input()
  return table.concat(self.typed, "\n")
end

--- Replaces the input, and leaves the cursor at its end with nothing to undo.
---@param text string
function Sheet:set_input(text)
  self:repair()
  self.typed = vim.split(text, "\n")
  self:write(function()
    api.nvim_buf_set_lines(self.buf, #self.lines, -1, false, self.typed)
  end)
  self:go_to_input()
end

function Sheet:go_to_input()
  for _, win in ipairs(vim.fn.win_findbuf(self.buf)) do
    windows.scroll_to_end(win)
  end
end

--- Returns whether the current window's cursor is in the input.
---@return boolean
function Sheet:is_in_input()
  return vim.fn.line(".") > #self.lines
end

--- Returns the first row of the cell under the cursor, or of the last cell if the cursor is in the input.
---@return integer?
function Sheet:cell_row()
  for row = math.min(vim.fn.line("."), #self.lines), 1, -1 do
    if self.lines[row].cell then
      return row
    end
  end
end

--- Returns the commands that were entered, the latest first.
---@return string[]
function Sheet:commands()
  local commands = {}
  for row, line in ipairs(self.lines) do
    local rows = line.cell
      and line.cell.entered
      and api.nvim_buf_get_lines(self.buf, row - 1, row - 1 + line.cell.rows, false)
    local command = rows and table.concat(rows, "\n")
    if command and command ~= commands[1] then
      table.insert(commands, 1, command)
    end
  end
  return commands
end

---@param splices AgentWorkbench.Splice[]
function Sheet:apply(splices)
  self:repair()
  local reshapes = folds.are_affected(self, splices)
  if reshapes then
    folds.remember(self)
  end
  self:write(function()
    for _, splice in ipairs(splices) do
      ansi.prepare(splice.lines)
      paint.splice(self.buf, splice)
    end
  end)
  if reshapes then
    folds.rebuild(self)
  end
  for _, win in ipairs(vim.fn.win_findbuf(self.buf)) do
    if vim.fn.line(".", win) > #self.lines then
      windows.fill_to_cursor(win)
    end
  end
end

return Sheet
