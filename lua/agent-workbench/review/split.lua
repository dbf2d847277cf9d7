-- Shows a file's two sides next to each other, in Neovim's own diff mode. review/unified.lua has the same methods.
local bar = require("agent-workbench.ui.highlights").bar
local hunks = require("agent-workbench.ui.hunks")
local margin = require("agent-workbench.review.margin")
local text = require("agent-workbench.core.text")
local windows = require("agent-workbench.ui.windows")

local api = vim.api

local OTHER_SIDE = { before = "after", after = "before" }

---@alias AgentWorkbench.Side "before"|"after"
---@alias AgentWorkbench.Texts { before: string, after: string, hunks?: AgentWorkbench.Hunk[] }

---@class AgentWorkbench.SplitView
---@field kind "split"
---@field private tab AgentWorkbench.DiffTab
---@field private texts AgentWorkbench.Texts
local Split = { kind = "split" }
Split.__index = Split

--- Takes over the diff windows of `tab`.
---@param tab AgentWorkbench.DiffTab
---@param new_buffer fun(name: string): integer Makes a buffer with the review's keys.
---@return AgentWorkbench.SplitView
function Split.open(tab, new_buffer)
  if not tab.left then
    tab:open_left(new_buffer("before"))
  end
  tab:keep_changes_visible()
  return setmetatable({ tab = tab, texts = { before = "", after = "" } }, Split)
end

function Split:close()
  margin.clear(self.tab.right)
end

---@private
---@param side AgentWorkbench.Side
---@return integer
function Split:window(side)
  return side == "before" and self.tab.left or self.tab.right
end

--- Shows `texts`, with the cursor on the first change.
---@param texts AgentWorkbench.Texts
---@param fill fun(buf: integer, text: string) Puts text in a buffer, and gives it the file's type.
function Split:show(texts, fill)
  self.texts = texts
  for side in pairs(OTHER_SIDE) do
    fill(api.nvim_win_get_buf(self:window(side)), texts[side] --[[@as string]])
  end
  self.tab:go_to_first_change()
end

--- Returns the side and line of the cursor. While the cursor is in the list of files, they are those of the after side.
---@return AgentWorkbench.Side, integer
function Split:position()
  local side = api.nvim_get_current_win() == self.tab.left and "before" or "after"
  return side, vim.fn.line(".", self:window(side))
end

--- Returns the line of the after side that is at the cursor or nearest to it.
---@return integer
function Split:line_after()
  return vim.fn.line(".", self.tab.right)
end

--- Returns the side and the lines that are selected, or else the cursor's. Visual mode ends.
---@return AgentWorkbench.Side side, integer first, integer last
function Split:take_selection()
  local first, last = windows.take_lines()
  return (self:position()), first, last
end

---@param comment AgentWorkbench.Comment
---@return boolean
function Split:is_cursor_on(comment)
  local side, line = self:position()
  return comment.side == side and math.min(comment.first, vim.fn.line("$")) <= line and line <= comment.last
end

---@return AgentWorkbench.Hunk?
function Split:hunk_at_cursor()
  return hunks.at(self.texts, self:position())
end

--- Returns a number that grows from the top of the view to its bottom, by which places on both sides are compared.
---@param side AgentWorkbench.Side
---@param line integer
---@return integer
function Split.order(_, side, line)
  return line * 2 + (side == "after" and 1 or 0)
end

--- Moves the cursor by `count` hunks, or back if that is negative. Returns whether it has moved.
---@param count integer
---@return boolean
function Split.move_by_hunks(_, count)
  local line = vim.fn.line(".")
  vim.cmd("silent! normal! " .. math.abs(count) .. (count > 0 and "]c" or "[c"))
  return vim.fn.line(".") ~= line
end

--- Puts the cursor on a line, in the middle of its window, and returns that window.
---@param side AgentWorkbench.Side
---@param line integer
---@return integer
function Split:go_to(side, line)
  local lines = { [side] = line, [OTHER_SIDE[side]] = hunks.beside(hunks.all(self.texts), side, line) }
  for _, each in ipairs({ OTHER_SIDE[side], side }) do
    api.nvim_win_call(self:window(each), function()
      vim.fn.cursor(lines[each], 1)
      vim.cmd("normal! zvzz")
    end)
  end
  return self:window(side)
end

--- Notes how the view is scrolled. The result scrolls it so again, around the line to which the cursor's has moved.
---@return fun(line: integer)
function Split:save_scroll()
  local win = self:window((self:position()))
  local place = api.nvim_win_call(win, vim.fn.winsaveview)
  return function(line)
    local was_at_top = place.topline == 1
    place.lnum, place.topline = line, math.max(1, place.topline + line - place.lnum)
    api.nvim_win_call(win, function()
      vim.fn.winrestview(place)
      if was_at_top and place.lnum < api.nvim_win_get_height(win) / 2 then
        vim.fn.winrestview({ topline = 1, topfill = vim.fn.diff_filler(1) })
      end
    end)
  end
end

--- Draws comments under their lines, with as many blank rows on the other side, so that the two sides stay level.
---@param comments AgentWorkbench.Comment[]
function Split:draw_comments(comments)
  margin.clear(self.tab.left)
  margin.clear(self.tab.right)
  local all = comments[1] and hunks.all(self.texts)
  for _, comment in ipairs(comments) do
    local height = margin.draw(self:window(comment.side), comment.first, comment.last, comment)
    margin.leave_room(self:window(OTHER_SIDE[comment.side]), hunks.beside(all, comment.side, comment.last), height)
  end
end

---@param names table<AgentWorkbench.Side, string>
---@param hints table<AgentWorkbench.Side, string[]>
function Split:label(names, hints)
  for side in pairs(OTHER_SIDE) do
    local win = self:window(side)
    windows.set_options(win, {
      winbar = (" %s: %%<%s"):format(side, bar(names[side])),
      statusline = " " .. bar(text.hints(hints[side], api.nvim_win_get_width(win) - 1)) .. "%<",
    })
  end
end

return Split
