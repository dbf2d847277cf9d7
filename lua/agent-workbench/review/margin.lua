-- Draws a review's comments under the lines that they are about.
local api = vim.api
local M = {}

--- The cells that signs, line numbers and a comment's own bar may take.
local GUTTER_WIDTH = 13

local namespace = api.nvim_create_namespace("agent-workbench.comments")

--- Breaks `text` into rows of at most `width` cells, because virtual lines do not wrap by themselves.
---@param text string
---@param width integer
---@return string[]
local function wrap(text, width)
  local rows = {}
  for paragraph in vim.gsplit(text:gsub("[%z\1-\9\11-\31]", " "), "\n") do
    repeat
      local row = vim.fn.matchstr(paragraph, ([[^.\{-}\%%(\%%>%dv\|$\)]]):format(width))
      row = row ~= paragraph and row:match("^(.*%S%s+)") or row
      paragraph = paragraph:sub(#row + 1)
      table.insert(rows, row)
    until paragraph == "" or row == ""
  end
  return rows
end

--- Returns a comment's text after its author and its state.
---@param comment AgentWorkbench.Comment
---@return string
function M.describe(comment)
  local marks = (comment.resolved and ", resolved" or "") .. (comment.outdated and ", outdated" or "")
  return ("%s%s: %s"):format(comment.author == "user" and "You" or "Agent", marks, comment.text)
end

--- Puts a mark on a row, and opens any fold that would hide it.
---@param win integer
---@param row integer
---@param options table
local function mark(win, row, options)
  local buf = api.nvim_win_get_buf(win)
  row = math.min(row, api.nvim_buf_line_count(buf))
  api.nvim_buf_set_extmark(buf, namespace, row - 1, 0, vim.tbl_extend("error", options, { strict = false }))
  vim.fn.win_execute(win, ("silent! %dfoldopen!"):format(row))
end

---@param win integer
function M.clear(win)
  api.nvim_buf_clear_namespace(api.nvim_win_get_buf(win), namespace, 0, -1)
end

--- Marks the rows from `first` to `last`, and draws the comment under them. Returns how many rows that takes.
---@param win integer
---@param first integer
---@param last integer
---@param comment AgentWorkbench.Comment
---@return integer
function M.draw(win, first, last, comment)
  local style = "AgentWorkbench" .. (comment.resolved and "Dim" or comment.outdated and "Warning" or "Note")
  local text = M.describe(comment) .. (comment.reply and "\n↳ " .. comment.reply or "")
  local rows = vim.tbl_map(function(row)
    return { { "▌ " .. row, style } }
  end, wrap(text, math.max(10, api.nvim_win_get_width(win) - GUTTER_WIDTH)))
  mark(win, first, { end_row = last - 1, sign_text = "▌", sign_hl_group = style })
  mark(win, last, { virt_lines = rows })
  return #rows
end

--- Draws `height` blank rows under `row`.
---@param win integer
---@param row integer
---@param height integer
function M.leave_room(win, row, height)
  mark(win, row, { virt_lines = vim.fn["repeat"]({ { { "" } } }, height) })
end

return M
