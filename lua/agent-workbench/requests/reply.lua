-- A question whose reply is a text of many lines.
local daemon = require("agent-workbench.daemon")
local focus = require("agent-workbench.ui.focus")
local keys = require("agent-workbench.ui.keys")
local windows = require("agent-workbench.ui.windows")

local api = vim.api

---@class AgentWorkbench.ReplyEditor: AgentWorkbench.Surface
---@field private request AgentWorkbench.Request
---@field private buf integer
---@field private go_back? fun()
local Editor = {}
Editor.__index = Editor

---@param request AgentWorkbench.Request
---@return AgentWorkbench.ReplyEditor
function Editor.new(request)
  local buf = windows.buffer("reply")
  windows.fill(buf, request.detail)
  vim.bo[buf].filetype = "agent-workbench-reply"
  local function send()
    daemon.call("requests.answer", { request = request.id, allow = true, reply = windows.text(buf) })
  end
  local function cancel()
    daemon.call("requests.answer", { request = request.id, allow = false })
  end
  keys.bind(buf, {
    { key = "<CR>", desc = "Send this reply", run = send },
    { key = "<C-c>", desc = "Cancel", run = cancel },
    keys.CLOSE,
  })
  return setmetatable({ request = request, buf = buf }, Editor)
end

function Editor:show()
  if vim.fn.win_gotoid(vim.fn.bufwinid(self.buf)) == 0 then
    self.go_back = focus.leave()
    local place = windows.centred(80, math.max(8, api.nvim_buf_line_count(self.buf) + 2), self.request.title)
    place.footer = " <CR> send · <C-c> cancel · q later "
    windows.set_options(api.nvim_open_win(self.buf, true, place), { winbar = "", statusline = "", wrap = true })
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
