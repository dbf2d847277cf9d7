-- An edit of a buffer, drawn in that buffer, with a list of answers.
local Choice = require("agent-workbench.requests.choice")
local buffers = require("agent-workbench.editor.buffers")
local daemon = require("agent-workbench.daemon")
local hunks = require("agent-workbench.ui.hunks")

local api = vim.api

---@class AgentWorkbench.Preview: AgentWorkbench.Surface
---@field private request AgentWorkbench.Request
---@field private surface? AgentWorkbench.Surface The answers, or a diff in their place.
---@field private is_diff? boolean
---@field private buf? integer
---@field private disposed? boolean
local Preview = {}
Preview.__index = Preview

local namespace = api.nvim_create_namespace("agent-workbench.preview")

---@param request AgentWorkbench.Request
---@return AgentWorkbench.Preview
function Preview.new(request)
  return setmetatable({ request = request }, Preview)
end

--- Returns the first line that changes, and how many lines are drawn above the buffer's first.
---@param buf integer
---@param proposal { before: string, after: string }
---@return integer, integer
local function draw(buf, proposal)
  local after, all = vim.split(proposal.after, "\n"), hunks.whole(proposal)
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

---@private
function Preview:clear()
  if self.buf and api.nvim_buf_is_valid(self.buf) then
    api.nvim_buf_clear_namespace(self.buf, namespace, 0, -1)
  end
  if self.surface then
    self.surface:dispose()
  end
end

---@package
function Preview:show_diff()
  self:clear()
  self.surface, self.is_diff = require("agent-workbench.requests.proposal").new(self.request), true
  self.surface:show()
end

--- As a diff where the buffer is not here, has been typed in since, or needs a warning.
---@package
---@param proposal { before: string, after: string }
function Preview:show_in_place(proposal)
  local buf = buffers.find(self.request.path or "")
  if not buf or buffers.text(buf) ~= proposal.before or self.request.warning then
    self:show_diff()
    return
  end
  self:clear()
  self.buf = buf
  local line, above = draw(buf, proposal)
  require("agent-workbench.editor.reveal").reveal(buf, line, 1, true)
  -- Lines above the first of a buffer are out of sight until the window is scrolled.
  for _, win in ipairs(vim.fn.win_findbuf(buf)) do
    vim.fn.win_execute(win, ("if line('w0') == 1 | call winrestview(#{topfill: %d}) | endif"):format(above))
  end
  local function as_diff()
    self:show_diff()
  end
  self.surface = Choice.new(self.request, { label = "Look at it, or change it, in a diff", run = as_diff })
  self.surface:show()
end

function Preview:show()
  if self.is_diff then
    self.surface:show()
    return
  end
  daemon.ask("requests.proposal", { request = self.request.id }, function(proposal)
    if not self.disposed then
      self:show_in_place(proposal)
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
