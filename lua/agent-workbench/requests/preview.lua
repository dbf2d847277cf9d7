-- Draws a proposed edit of a buffer in that buffer, with a menu of answers.
local Choice = require("agent-workbench.requests.choice")
local buffers = require("agent-workbench.editor.buffers")
local daemon = require("agent-workbench.daemon")
local hunks = require("agent-workbench.ui.hunks")
local windows = require("agent-workbench.ui.windows")

local api = vim.api

---@class AgentWorkbench.Preview: AgentWorkbench.Surface
---@field private request AgentWorkbench.Request
---@field private surface? AgentWorkbench.Surface The answers, or a diff in their place.
---@field private is_diff? boolean
---@field private buf? integer
---@field private restore_options? fun()
---@field private disposed? boolean
local Preview = {}
Preview.__index = Preview

local namespace = api.nvim_create_namespace("agent-workbench.preview")

---@param request AgentWorkbench.Request
---@return AgentWorkbench.Preview
function Preview.new(request)
  return setmetatable({ request = request }, Preview)
end

--- Draws the change. Returns its first line, and how many lines are drawn above the buffer's first.
---@param buf integer
---@param after string[]
---@param all AgentWorkbench.Hunk[]
---@return integer, integer
local function draw(buf, after, all)
  for _, hunk in ipairs(all) do
    local first, last = hunk.before.start, hunk.before.start + hunk.before.count - 1
    for row = first, last do
      local look = { line_hl_group = "AgentWorkbenchPreviewRemoved", sign_text = "-", strict = false }
      api.nvim_buf_set_extmark(buf, namespace, row - 1, 0, look)
    end
    local added = vim.tbl_map(function(line)
      return { { line .. (" "):rep(vim.o.columns), "AgentWorkbenchPreviewAdded" } }
    end, vim.list_slice(after, hunk.after.start, hunk.after.start + hunk.after.count - 1))
    api.nvim_buf_set_extmark(
      buf,
      namespace,
      math.max(0, last - 1),
      0,
      { virt_lines = added, virt_lines_above = last == 0, strict = false }
    )
  end
  local first = all[1]
  if not first then
    return 1, 0
  end
  return first.before.start, first.before.start + first.before.count == 1 and first.after.count or 0
end

--- Returns whether every line of the change can be read in `win`: none is cut off, scrolled away, or under a float.
---@param win integer
---@param after string[]
---@param all AgentWorkbench.Hunk[]
---@return boolean
local function is_in_sight(win, after, all)
  local info, first, last = vim.fn.getwininfo(win)[1], all[1], all[#all]
  if not first or info.tabnr ~= vim.fn.tabpagenr() or info.topline > math.max(1, first.before.start - 1) then
    return false
  end
  for _, hunk in ipairs(all) do
    for row = hunk.after.start, hunk.after.start + hunk.after.count - 1 do
      -- Virtual lines do not wrap.
      if vim.fn.strdisplaywidth(after[row]) > info.width - math.max(info.textoff, 2) then
        return false
      end
    end
  end
  local last_line = math.min(math.max(info.topline, last.before.start + last.before.count - 1), vim.fn.line("$", win))
  local rows = api.nvim_win_text_height(win, { start_row = info.topline - 1, end_row = last_line - 1 }).all
    + last.after.count
  local top = info.winrow + info.winbar
  return rows <= info.height
    and not vim.iter(api.nvim_tabpage_list_wins(0)):any(function(other)
      local float = api.nvim_win_get_config(other)
      local height = api.nvim_win_get_height(other) + 2
      local row, col = unpack(api.nvim_win_get_position(other))
      -- A float has no position until it is drawn.
      if float.relative == "editor" then
        row, col = float.row - (float.anchor:find("S") and height or 0), float.col
      end
      return float.relative ~= ""
        and row + 1 < top + rows
        and row + height >= top
        and col + 1 < info.wincol + info.width
        and col + api.nvim_win_get_width(other) >= info.wincol
    end)
end

---@private
function Preview:clear()
  if self.restore_options then
    self.restore_options()
    self.restore_options = nil
  end
  if self.buf and api.nvim_buf_is_valid(self.buf) then
    api.nvim_buf_clear_namespace(self.buf, namespace, 0, -1)
  end
  if self.surface then
    self.surface:dispose()
  end
end

---@package
---@param guard? AgentWorkbench.Guard
function Preview:show_diff(guard)
  self:clear()
  self.surface, self.is_diff = require("agent-workbench.requests.proposal").new(self.request), true
  self.surface:show(guard)
end

--- Draws the edit in its buffer. It opens a diff if the buffer has changed, there is a warning, or a part is hidden.
---@package
---@param proposal { before: string, after: string }
---@param guard? AgentWorkbench.Guard
function Preview:show_in_place(proposal, guard)
  local buf = buffers.find(self.request.path or "")
  if not buf or buffers.text(buf) ~= proposal.before or self.request.warning then
    self:show_diff(guard)
    return
  elseif guard and not guard:may_open() then
    return
  end
  self:clear()
  self.buf = buf
  local after, all = vim.split(proposal.after, "\n"), hunks.whole(proposal)
  local line, above = draw(buf, after, all)
  local win = require("agent-workbench.editor.reveal").show_line(buf, line, 1, true)
  self.restore_options = windows.override_options(win, { foldenable = false, conceallevel = 0, wrap = true })
  -- Lines above the first of a buffer are out of sight until the window is scrolled.
  vim.fn.win_execute(win, ("if line('w0') == 1 | call winrestview(#{topfill: %d}) | endif"):format(above))
  local function as_diff()
    self:show_diff()
  end
  self.surface = Choice.new(self.request, { label = "Look at it, or change it, in a diff", run = as_diff })
  self.surface:show(guard)
  if not is_in_sight(win, after, all) then
    self:show_diff(guard and guard:renewed())
  end
end

---@param guard? AgentWorkbench.Guard
function Preview:show(guard)
  if self.is_diff then
    self.surface:show(guard)
    return
  end
  daemon.ask("requests.proposal", { request = self.request.id }, function(proposal)
    if not self.disposed then
      self:show_in_place(proposal, guard)
    end
  end)
end

---@param request AgentWorkbench.Request
function Preview:update(request)
  self.request = request
  if self.surface then
    self.surface:update(request)
  end
end

function Preview:dispose()
  self.disposed = true
  self:clear()
end

return Preview
