-- Applies the daemon's splices to the history buffer, and keeps the windows that show its end at the end.
local background = require("agent-workbench.core.background")
local engine = require("agent-workbench.chat.engine")
local paint = require("agent-workbench.ui.paint")
local windows = require("agent-workbench.ui.windows")

local WRITE_INTERVAL_MS = 30
--- A wrapped line goes on under the end of this match: the marker of a list item or quotation, or one of our own labels.
--- Neovim 0.10 measures the match in bytes, so for our marks it is the two characters after them that are matched.
local HANGING_PREFIX =
  [[\v^%(\s*\> ?)*\s*%([-*+]|\d+[.)]) +|^%(\s*\> ?)+|^! |^ {3}%(added|deleted|modified|renamed) +|^[❯↳▸▾] \zs..|^── \zs...]]

---@class AgentWorkbench.History
---@field buf integer
---@field private queued AgentWorkbench.Splice[]
---@field private written_at integer
---@field private placeholder boolean The buffer holds our own words, as the daemon's view has no lines.
local History = {}
History.__index = History

---@return AgentWorkbench.History
function History.new()
  local buf = windows.buffer("history")
  vim.bo[buf].buflisted, vim.bo[buf].undolevels, vim.bo[buf].modifiable = true, -1, false
  vim.bo[buf].formatlistpat = HANGING_PREFIX
  vim.bo[buf].filetype = "agent-workbench-history"
  paint.lines[buf] = { { text = "" } }
  require("agent-workbench.chat.yank").install(buf)
  return setmetatable({ buf = buf, queued = {}, written_at = 0, placeholder = true }, History)
end

--- Returns how many cells of text the narrowest window of the history has in this tab, or nothing if it has no window.
---@return integer?
function History:text_width()
  local narrowest
  for _, win in ipairs(vim.api.nvim_tabpage_list_wins(0)) do
    if vim.api.nvim_win_get_buf(win) == self.buf then
      local info = vim.fn.getwininfo(win)[1]
      narrowest = math.min(narrowest or math.huge, math.max(1, info.width - info.textoff))
    end
  end
  return narrowest
end

--- Writes the splices that are waiting for the next write interval.
function History:flush()
  local buf, splices = self.buf, self.queued
  self.queued, self.written_at = {}, vim.uv.now()
  if #splices == 0 or not vim.api.nvim_buf_is_loaded(buf) then
    return
  end
  local count = #paint.lines[buf]
  local followers = vim.tbl_filter(function(win)
    if win == vim.api.nvim_get_current_win() then
      return vim.fn.line(".") == count and vim.fn.mode() == "n"
    end
    return vim.fn.line(".", win) == count or vim.fn.line("w$", win) == count
  end, vim.fn.win_findbuf(buf))

  vim.bo[buf].modifiable = true
  for _, splice in ipairs(splices) do
    paint.splice(buf, splice.all and { at = 0, remove = #paint.lines[buf], lines = splice.lines } or splice)
  end
  vim.bo[buf].modifiable = false

  for _, win in ipairs(followers) do
    windows.scroll_to_end(win)
  end
  engine.redraw(buf)
end

---@param splices AgentWorkbench.Splice[]
function History:apply(splices)
  if self.placeholder then
    self.placeholder, splices[1].all = false, true
  end
  -- A rewind may leave nothing, and a buffer always has a line.
  local last = splices[#splices]
  if last.all and #last.lines == 0 then
    self:replace({})
    return
  end
  local is_due = #self.queued == 0
  vim.list_extend(self.queued, splices)
  local wait = self.written_at + WRITE_INTERVAL_MS - vim.uv.now()
  if is_due and wait <= 0 then
    self:flush()
  elseif is_due then
    background.defer(function()
      self:flush()
    end, wait)
  end
end

--- Replaces all lines. If there are none, `show_placeholder` may fill the buffer.
---@param lines AgentWorkbench.Line[]
function History:replace(lines)
  self.placeholder = #lines == 0
  self.queued = { { at = 0, remove = 0, all = true, lines = self.placeholder and { { text = "" } } or lines } }
  self:flush()
end

--- Shows `paragraphs`, each a text and a style, for as long as there is no history.
---@param paragraphs [string, string][]
function History:show_placeholder(paragraphs)
  if not self.placeholder then
    return
  end
  local lines = {}
  for _, paragraph in ipairs(paragraphs) do
    table.insert(lines, { text = "" })
    for row in vim.gsplit(paragraph[1], "\n") do
      table.insert(lines, { text = "  " .. row, spans = { { 2, 2 + #row, paragraph[2] } } })
    end
  end
  self:replace(lines)
  self.placeholder = true
end

---@return string?
function History:fold_at_cursor()
  return paint.lines[self.buf][vim.fn.line(".")].fold
end

---@return integer?
function History:turn_at_cursor()
  local lines = paint.lines[self.buf]
  for row = vim.fn.line("."), 1, -1 do
    local turn = tonumber((lines[row].fold or ""):match("^%d+"))
    if turn then
      return turn
    end
  end
end

--- Returns the row at which `turn` starts, after writing all waiting splices.
---@param turn integer
---@return integer?
function History:row_of_turn(turn)
  self:flush()
  for row, line in ipairs(paint.lines[self.buf]) do
    if line.fold == turn .. ":turn" then
      return row
    end
  end
end

--- Moves the cursor over `count` starts of turns, backward if it is negative. Past the last one, it goes to the edge.
---@param count integer
function History:jump_turns(count)
  local lines, starts, seen, here = paint.lines[self.buf], {}, {}, vim.fn.line(".")
  for row, line in ipairs(lines) do
    -- A steering prompt has the fold of its turn's first prompt.
    if line.fold and vim.endswith(line.fold, ":turn") and not seen[line.fold] then
      seen[line.fold] = true
      starts[#starts + 1] = (row - here) * count > 0 and row or nil
    end
  end
  vim.cmd("normal! m'")
  vim.fn.cursor(count > 0 and (starts[count] or #lines) or starts[#starts + 1 + count] or 1, 1)
end

--- Returns the rows at which the latest turn's answers start.
---@return integer[]
function History:answer_rows()
  self:flush()
  local lines, rows = paint.lines[self.buf], {}
  local is_prose = false
  for row, line in ipairs(lines) do
    local starts = not is_prose and not line.fold and line.text ~= "" and not line.text:find("^[! ] ")
    rows = line.at and {} or rows
    rows[#rows + 1] = starts and row or nil
    is_prose = not line.fold and (is_prose or starts)
  end
  return rows
end

--- Moves the cursor to the first line of its fold, which is the one that stays.
function History:go_to_fold_start()
  local fold = self:fold_at_cursor()
  -- Other folds may lie in between, as a subagent's calls do.
  local row = vim.iter(ipairs(paint.lines[self.buf])):find(function(_, line)
    return line.fold == fold
  end)
  vim.fn.cursor(row, 1)
end

--- Writes all lines again, after :edit has emptied the buffer.
function History:reread()
  paint.fill(self.buf, paint.lines[self.buf])
end

function History:forget()
  paint.lines[self.buf] = nil
end

return History
