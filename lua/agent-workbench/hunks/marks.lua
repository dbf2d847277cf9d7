-- Draws one unreviewed hunk in its buffer. Extmarks move with the text, so typing costs no drawing.
local config = require("agent-workbench.core.config")
local text = require("agent-workbench.core.text")

local api = vim.api
local M = {}

local namespace = api.nvim_create_namespace("agent-workbench.hunks")
local MAX_OLD_LINES = 200
local MAX_TITLE_WIDTH = 30
--- This is below the priority of diagnostics and of search matches, and above that of syntax colours.
local PRIORITY = 140

--- For each buffer, the extmark of the old text that stands above its first line.
---@type table<integer, integer>
local top_marks = {}

---@param hunk AgentWorkbench.BufferHunk
---@return string
function M.label(hunk)
  local words = vim.tbl_map(function(author)
    return text.fitted(author.title, MAX_TITLE_WIDTH)
  end, hunk.authors)
  words[#words + 1] = hunk.note and text.fitted(hunk.note, 2 * MAX_TITLE_WIDTH)
  words[#words + 1] = hunk.uncertain and "uncertain" or nil
  return table.concat(words, " · ")
end

--- Returns the old text as virtual lines, with its changed words marked.
---@param hunk AgentWorkbench.BufferHunk
---@param label? string[] A chunk to show after the first line.
---@return table[]
local function old_lines(hunk, label)
  local lines, filler = {}, { (" "):rep(vim.o.columns), "AgentWorkbenchHunkOld" }
  for index, line in ipairs(vim.list_slice(hunk.old, 1, MAX_OLD_LINES)) do
    local chunks, column = {}, 0
    for _, span in ipairs(hunk.oldWords[index] or {}) do
      table.insert(chunks, { line:sub(column + 1, span[1]), "AgentWorkbenchHunkOld" })
      table.insert(chunks, { line:sub(span[1] + 1, span[2]), { "AgentWorkbenchHunkOld", "AgentWorkbenchHunkWords" } })
      column = span[2]
    end
    table.insert(chunks, { line:sub(column + 1), "AgentWorkbenchHunkOld" })
    chunks[#chunks + 1] = index == 1 and label and { label[1], { "AgentWorkbenchHunkOld", label[2] } } or nil
    table.insert(chunks, filler)
    lines[index] = chunks
  end
  if #hunk.old > MAX_OLD_LINES then
    table.insert(lines, { { ("… and %d more old lines"):format(#hunk.old - MAX_OLD_LINES), "AgentWorkbenchDim" } })
  end
  return lines
end

--- Returns the line that holds a hunk's first sign. A hunk with no lines of its own is marked on the line above it.
---@param hunk { line: integer, added: integer }
---@return integer
function M.first_line(hunk)
  return hunk.added > 0 and hunk.line or math.max(1, hunk.line - 1)
end

--- Scrolls the windows that show a buffer's first line, since Neovim leaves what is above that line off the screen.
---@param buf integer
---@param rows integer
function M.reveal_top(buf, rows)
  for _, win in ipairs(vim.fn.win_findbuf(buf)) do
    api.nvim_win_call(win, function()
      if vim.fn.line("w0") == 1 then
        vim.fn.winrestview({ topfill = math.min(rows, MAX_OLD_LINES, math.floor(vim.fn.winheight(0) / 2)) })
      end
    end)
  end
end

--- Draws a hunk's signs, and with `is_full` its old text, changed words and authors. Returns the extmarks.
---@param buf integer
---@param hunk AgentWorkbench.BufferHunk
---@param is_full boolean
---@return integer[]
function M.draw(buf, hunk, is_full)
  local ids, row = {}, M.first_line(hunk) - 1
  local last_row = row + math.max(0, hunk.added - 1)
  ---@param at integer
  ---@param column integer
  ---@param options vim.api.keyset.set_extmark
  local function mark(at, column, options)
    options.strict, options.undo_restore, options.invalidate = false, false, true
    table.insert(ids, api.nvim_buf_set_extmark(buf, namespace, at, column, options))
  end
  mark(row, 0, {
    end_row = last_row > row and last_row or nil,
    sign_text = config.get(
      hunk.added > 0 and "hunks.signs.changed" or hunk.line > 1 and "hunks.signs.removed" or "hunks.signs.top"
    ),
    sign_hl_group = hunk.uncertain and "AgentWorkbenchWarning" or "AgentWorkbenchHunkSign",
    priority = config.get("hunks.signs.priority"),
  })
  if not is_full then
    return ids
  end

  local label = { "  " .. M.label(hunk), "AgentWorkbenchHunkLabel" }
  if hunk.added > 0 or not hunk.old[1] then
    mark(row, 0, { virt_text = { label }, hl_mode = "combine", priority = PRIORITY })
  end
  if hunk.old[1] then
    local is_above = hunk.added > 0 or hunk.line == 1
    mark(row, 0, { virt_lines = old_lines(hunk, hunk.added == 0 and label or nil), virt_lines_above = is_above })
    if hunk.line == 1 then
      top_marks[buf] = ids[#ids]
      M.reveal_top(buf, #hunk.old)
    end
  end
  if hunk.added > 0 then
    local style = "AgentWorkbenchHunkNew"
    mark(row, 0, { end_row = last_row + 1, end_col = 0, hl_group = style, hl_eol = true, priority = PRIORITY })
  end
  for index, spans in ipairs(hunk.words) do
    for _, span in ipairs(spans) do
      mark(
        row + index - 1,
        span[1],
        { end_col = span[2], hl_group = "AgentWorkbenchHunkWords", priority = PRIORITY + 1 }
      )
    end
  end
  return ids
end

--- Removes these extmarks, or else all of a buffer's.
---@param buf integer
---@param ids? integer[]
function M.erase(buf, ids)
  if top_marks[buf] and (not ids or vim.tbl_contains(ids, top_marks[buf])) then
    top_marks[buf] = nil
    M.reveal_top(buf, 0)
  end
  if not ids then
    api.nvim_buf_clear_namespace(buf, namespace, 0, -1)
  end
  for _, id in ipairs(ids or {}) do
    api.nvim_buf_del_extmark(buf, namespace, id)
  end
end

return M
