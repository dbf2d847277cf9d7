-- Keeps a held or repeated key from answering a window that has only just opened.
local background = require("agent-workbench.core.background")

---@class AgentWorkbench.KeyRest
---@field private ends_at? integer Absent once the key counts.
local KeyRest = {}
KeyRest.__index = KeyRest

--- A person needs about this long to notice that the screen has changed. It also outlasts the delay of key repeat.
KeyRest.DELAY_MS = 700

--- Starts the wait. Call this as the window opens.
---@param on_over fun()
---@return AgentWorkbench.KeyRest
function KeyRest.start(on_over)
  vim.uv.update_time()
  local self = setmetatable({ ends_at = vim.uv.now() + KeyRest.DELAY_MS }, KeyRest)
  self:end_when_due(on_over)
  return self
end

---@package
---@param on_over fun()
function KeyRest:end_when_due(on_over)
  local wait = self.ends_at - vim.uv.now()
  if wait <= 0 then
    self.ends_at = nil
    on_over()
    return
  end
  background.defer(function()
    self:end_when_due(on_over)
  end, wait)
end

---@return boolean
function KeyRest:is_over()
  return self.ends_at == nil
end

--- Returns whether a press counts. One that comes too early starts the wait again, so a held key never counts.
---@return boolean
function KeyRest:takes_press()
  self.ends_at = self.ends_at and vim.uv.now() + KeyRest.DELAY_MS
  return self:is_over()
end

return KeyRest
