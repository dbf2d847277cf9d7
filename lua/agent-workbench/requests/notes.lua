-- Keeps notes on the lines of a proposal. They are extmarks, and so follow the user's changes.
local Menu = require("agent-workbench.ui.menu")

local M = {}

local namespace = vim.api.nvim_create_namespace("agent-workbench.notes")

---@class AgentWorkbench.Note
---@field mark integer
---@field first integer
---@field last integer
---@field text string

--- Returns the note's words as virtual lines that fit `win`. Virtual text does not wrap by itself.
---@param text string
---@param win integer
---@return [string, string][][]
local function wrapped(text, win)
  local rows, width = {}, vim.fn.winwidth(win) - vim.fn.getwininfo(win)[1].textoff - 4
  for word in text:gmatch("%s*%S+%s*") do
    if rows[1] and vim.fn.strwidth(rows[#rows] .. word) <= width then
      rows[#rows] = rows[#rows] .. word
    else
      table.insert(rows, word)
    end
  end
  return vim.tbl_map(function(row)
    return { { "  ┃ ", "AgentWorkbenchNote" }, { row, "AgentWorkbenchNote" } }
  end, rows)
end

---@param buf integer
---@return AgentWorkbench.Note[]
function M.list(buf)
  return vim.tbl_map(function(mark)
    local details = mark[4]
    local rows = vim.tbl_map(function(row)
      return row[2][1]
    end, details.virt_lines or { details.virt_text })
    return {
      mark = mark[1],
      first = mark[2] + 1,
      last = math.max(mark[2], details.end_row) + 1,
      text = table.concat(rows),
    }
  end, vim.api.nvim_buf_get_extmarks(buf, namespace, 0, -1, { details = true }))
end

---@param buf integer
---@param line integer
---@return AgentWorkbench.Note?
local function note_at(buf, line)
  return vim.iter(M.list(buf)):find(function(note)
    return note.first <= line and line <= note.last
  end)
end

--- Adds a note on the cursor line or the selection, or edits the one there.
function M.edit()
  local buf = vim.api.nvim_get_current_buf()
  local first, last, was_visual = require("agent-workbench.ui.windows").take_lines()
  local existing = note_at(buf, first)
  if existing and not was_visual then
    first, last = existing.first, existing.last
  end
  local win = vim.api.nvim_get_current_win()
  vim.ui.input({ prompt = "Note for the agent: ", default = existing and existing.text }, function(text)
    if not text or not vim.api.nvim_buf_is_loaded(buf) then
      return
    end
    if existing then
      vim.api.nvim_buf_del_extmark(buf, namespace, existing.mark)
    end
    if text:find("%S") then
      -- Lines of its own would put the two sides of a diff out of step.
      local is_beside = not vim.api.nvim_win_is_valid(win) or vim.wo[win].diff
      vim.api.nvim_buf_set_extmark(buf, namespace, first - 1, 0, {
        end_row = last - 1,
        end_col = #vim.fn.getbufoneline(buf, last),
        virt_text = is_beside and { { " ◂ ", "AgentWorkbenchNote" }, { text, "AgentWorkbenchNote" } } or nil,
        virt_lines = not is_beside and wrapped(text, win) or nil,
        sign_text = "│",
        sign_hl_group = "AgentWorkbenchNote",
        strict = false,
      })
    end
  end)
end

function M.delete()
  local note = note_at(0, vim.fn.line("."))
  if note then
    vim.api.nvim_buf_del_extmark(0, namespace, note.mark)
  end
end

--- Lists the notes of `bufs`, and goes to the one picked.
---@param bufs integer[]
function M.pick(bufs)
  local items = {}
  for _, buf in ipairs(bufs) do
    for _, note in ipairs(M.list(buf)) do
      table.insert(items, { buf = buf, note = note })
    end
  end
  if #items == 0 then
    require("agent-workbench.ui.notify").info("You have written no notes here.")
    return
  end
  ---@param item { note: AgentWorkbench.Note }
  ---@return string
  local function describe(item)
    return ("line %d: %s"):format(item.note.first, item.note.text)
  end
  Menu.select(items, { prompt = "Notes", format_item = describe }, function(item)
    if vim.fn.win_gotoid(vim.fn.bufwinid(item.buf)) == 1 then
      vim.fn.cursor(item.note.first, 1)
    end
  end)
end

return M
