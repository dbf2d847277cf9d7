-- The overview's preview. It knows what the user has been shown, and for how long, so it decides when a key may answer.
local KeyRest = require("agent-workbench.ui.key_rest")
local daemon = require("agent-workbench.daemon")
local paint = require("agent-workbench.ui.paint")

local api = vim.api

---@class AgentWorkbench.PreviewPane
---@field buf integer
---@field win integer
---@field shown? AgentWorkbench.OverviewPreview What is in the window. It is absent while another session's preview is on its way.
---@field private row? AgentWorkbench.OverviewRow The row that the preview was last asked for.
---@field private asked integer Counts the calls, so that only the reply to the last is used.
---@field private rest? AgentWorkbench.KeyRest
---@field private is_asking? boolean
---@field private is_outdated? boolean
---@field private has_shown_end? boolean
---@field private on_changed fun()
local Pane = {}
Pane.__index = Pane

---@param buf integer
---@param win integer
---@param on_changed fun() Called when the keys that apply may have changed.
---@return AgentWorkbench.PreviewPane
function Pane.new(buf, win, on_changed)
  return setmetatable({ buf = buf, win = win, on_changed = on_changed, asked = 0 }, Pane)
end

--- Returns a text that differs whenever an answer would be about something else.
---@param preview? AgentWorkbench.OverviewPreview
---@return string?
local function subject_of(preview)
  local request = preview and preview.request
  return preview and preview.session .. (request and request.id .. vim.inspect(preview.approval) or "")
end

--- Lets no key answer until the preview has been on the screen for a moment from now.
function Pane:start_rest()
  self.rest = KeyRest.start()
  self.rest:on_over(self.on_changed)
end

---@private
---@param preview AgentWorkbench.OverviewPreview
---@param notes [string, string][]
function Pane:draw(preview, notes)
  local is_new = subject_of(preview) ~= subject_of(self.shown)
  local lines = vim.list_slice(preview.lines)
  if notes[1] and not preview.request then
    local pieces = {}
    for index, note in ipairs(notes) do
      vim.list_extend(pieces, { { index > 1 and " · " or "", "Dim" }, note })
    end
    table.insert(lines, 1, paint.styled(pieces))
  end
  self.shown = preview
  if is_new or not vim.deep_equal(lines, paint.lines[self.buf]) then
    paint.fill(self.buf, lines)
  end
  if is_new then
    self.has_shown_end = false
    self:start_rest()
    api.nvim_win_call(self.win, function()
      vim.fn.winrestview({ lnum = 1, col = 0, topline = 1, skipcol = 0 })
    end)
  end
  self.on_changed()
end

--- Forgets what is shown, so that no key can answer it any more.
function Pane:forget()
  self.shown, self.row, self.asked = nil, nil, self.asked + 1
end

--- Makes the next `show` ask the daemon, even if the row is the same.
function Pane:outdate()
  self.is_outdated = true
end

--- Previews a row. It asks the daemon again only if the session has changed, or is working.
---@param row? AgentWorkbench.OverviewRow
function Pane:show(row)
  local before = self.row
  if not row then
    self:forget()
    paint.fill(self.buf, {})
    return
  elseif not before or before.id ~= row.id then
    self:forget()
    if row.host then
      paint.fill(self.buf, { paint.styled({ { ("Asking %s…"):format(row.host), "Working" } }) })
    end
  elseif row.status ~= "working" and not self.is_outdated and vim.deep_equal(row, before) then
    return
  elseif row.host and self.is_asking and row.unreachable == before.unreachable and row.request == before.request then
    -- Asking a slow host again would throw each of its replies away.
    return
  end
  self.row, self.asked, self.is_outdated, self.is_asking = row, self.asked + 1, false, true
  local asked = self.asked
  local params = { session = row.id, width = api.nvim_win_get_width(self.win) }
  ---@type AgentWorkbench.Callback
  local function on_reply(preview, problem)
    if asked == self.asked and api.nvim_win_is_valid(self.win) then
      self.is_asking = false
      local failure = { session = row.id, lines = { paint.styled({ { problem or "", "Error" } }) } }
      self:draw(preview or failure, row.notes or {})
    end
  end
  if row.unreachable then
    on_reply(nil, ("%s: %s"):format(row.host, row.unreachable))
  else
    daemon.call("overview.preview", params, on_reply)
  end
end

--- Returns how many screen rows of the text lie below the window.
---@return integer
function Pane:rows_below()
  local view = api.nvim_win_call(self.win, vim.fn.winsaveview)
  local from_top = api.nvim_win_text_height(self.win, { start_row = view.topline - 1, start_vcol = view.skipcol })
  return math.max(0, from_top.all - api.nvim_win_get_height(self.win))
end

--- Returns whether all of the text has been on the screen. Scrolling never skips a row, so reaching the end is enough.
---@return boolean
function Pane:is_read()
  return self.has_shown_end or self:rows_below() == 0
end

--- Scrolls by a page. Pages share a row, because Neovim draws a mark over the start of a line that is cut at the top.
---@param direction 1|-1
function Pane:scroll(direction)
  self.has_shown_end = self:is_read()
  local page = math.max(1, api.nvim_win_get_height(self.win) - 1)
  local count = direction > 0 and math.min(page, self:rows_below()) or page
  if count > 0 then
    api.nvim_win_call(self.win, function()
      vim.cmd("silent! normal! " .. count .. vim.keycode(direction > 0 and "<C-e>" or "<C-y>"))
    end)
  end
  self.on_changed()
end

--- Shows the next page in place of an approval. That page too has to stay for a moment before a key counts.
function Pane:read_on()
  self:start_rest()
  self:scroll(1)
end

--- Returns whether the preview has been on the screen for long enough to be answered.
---@return boolean
function Pane:is_ready()
  return self.shown ~= nil and self.rest:is_over()
end

--- Returns the preview that a key answers. A press that comes too early gets none, so a held key answers nothing.
---@return AgentWorkbench.OverviewPreview?
function Pane:take_press()
  return self.shown and self.rest:takes_press() and self.shown or nil
end

return Pane
