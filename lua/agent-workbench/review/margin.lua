-- Draws a file's comments under their lines, with as much room on the other side so that the two stay level.
local hunks = require("agent-workbench.ui.hunks")

local api = vim.api
local M = {}

local namespace = api.nvim_create_namespace("agent-workbench.comments")

--- Virtual lines do not wrap by themselves.
---@param text string
---@param width integer
---@return string[]
local function wrapped(text, width)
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

---@param comment AgentWorkbench.Comment
---@return string
function M.describe(comment)
  local marks = (comment.resolved and ", resolved" or "") .. (comment.outdated and ", outdated" or "")
  return ("%s%s: %s"):format(comment.author == "user" and "You" or "Agent", marks, comment.text)
end

---@param panel AgentWorkbench.Panel
function M.draw(panel)
  local wins = { before = panel.tab.left, after = panel.tab.right }
  for side in pairs(wins) do
    api.nvim_buf_clear_namespace(panel.bufs[side], namespace, 0, -1)
  end
  local comments = panel.texts and panel:comments() or {}
  local all = comments[1] and hunks.all(panel.texts)

  ---@param side string
  ---@param line integer
  ---@param look table
  local function mark(side, line, look)
    local row = math.min(line, api.nvim_buf_line_count(panel.bufs[side]))
    api.nvim_buf_set_extmark(panel.bufs[side], namespace, row - 1, 0, vim.tbl_extend("error", look, { strict = false }))
    vim.fn.win_execute(wins[side], ("silent! %dfoldopen!"):format(row))
  end
  for _, comment in ipairs(comments) do
    local style = "AgentWorkbench" .. (comment.resolved and "Dim" or comment.outdated and "Warning" or "Note")
    local text = M.describe(comment) .. (comment.reply and "\n↳ " .. comment.reply or "")
    local rows, room = {}, {}
    for index, row in ipairs(wrapped(text, math.max(10, api.nvim_win_get_width(wins[comment.side]) - 12))) do
      rows[index], room[index] = { { "▌ " .. row, style } }, { { "" } }
    end
    mark(comment.side, comment.first, { end_row = comment.last - 1, sign_text = "▌", sign_hl_group = style })
    mark(comment.side, comment.last, { virt_lines = rows })
    mark(
      comment.side == "after" and "before" or "after",
      hunks.beside(all, comment.side, comment.last),
      { virt_lines = room }
    )
  end
end

return M
