-- Shows a question whose reply can have many lines, in a float where that reply is written.
local KeyRest = require("agent-workbench.ui.key_rest")
local daemon = require("agent-workbench.daemon")
local focus = require("agent-workbench.ui.focus")
local heading = require("agent-workbench.requests.heading")
local keys = require("agent-workbench.ui.keys")
local windows = require("agent-workbench.ui.windows")

local api = vim.api

---@class AgentWorkbench.ReplyEditor: AgentWorkbench.Surface
---@field private request AgentWorkbench.Request
---@field private buf integer
---@field package rest? AgentWorkbench.KeyRest
---@field private go_back? fun()
local Editor = {}
Editor.__index = Editor

---@param request AgentWorkbench.Request
---@return AgentWorkbench.ReplyEditor
function Editor.new(request)
  local buf = windows.buffer("reply")
  windows.fill(buf, request.detail)
  vim.bo[buf].filetype = "agent-workbench-reply"
  local self = setmetatable({ request = request, buf = buf }, Editor)
  local function send()
    if not self.rest or self.rest:takes_press() then
      daemon.call("requests.answer", { request = request.id, allow = true, reply = windows.text(buf) })
    end
  end
  local function cancel()
    daemon.call("requests.answer", { request = request.id, allow = false })
  end
  keys.bind(buf, {
    { key = "<CR>", desc = "Send this reply", run = send },
    { key = "<C-c>", desc = "Cancel", run = cancel },
    keys.CLOSE,
  })
  return self
end

---@param guard? AgentWorkbench.Guard
function Editor:show(guard)
  if vim.fn.win_gotoid(vim.fn.bufwinid(self.buf)) == 1 or guard and not guard:may_open() then
    return
  end
  self.go_back = focus.leave()
  local place = windows.centred(
    80,
    math.max(8, api.nvim_buf_line_count(self.buf) + 2),
    self.request.title .. heading.host(self.request)
  )
  local win = api.nvim_open_win(self.buf, true, place)
  windows.set_options(win, { winbar = "", statusline = "", wrap = true, foldenable = false, conceallevel = 0 })
  local function show_keys()
    if api.nvim_win_is_valid(win) and self.rest:is_over() then
      local last = guard and guard:needs_escape() and "<Esc> to edit" or "q later"
      api.nvim_win_set_config(win, { footer = (" <CR> send · <C-c> cancel · %s "):format(last) })
    end
  end
  local function close()
    windows.close(win)
    self.go_back()
  end
  self.rest = KeyRest.start()
  self.rest:on_over(show_keys)
  if guard then
    guard:protect({ buf = self.buf, close = close, rest = self.rest, on_changed = show_keys })
  end
end

---@param request AgentWorkbench.Request
function Editor:update(request)
  self.request = request
end

function Editor:dispose()
  local had_focus = api.nvim_get_current_buf() == self.buf
  pcall(api.nvim_buf_delete, self.buf, { force = true })
  if had_focus then
    self.go_back()
  end
end

return Editor
