-- Keeps a held or repeated key from answering a window that has only just opened.
local background = require("agent-workbench.core.background")

---@class AgentWorkbench.KeyRest
---@field private ends_at? integer Absent once the key counts.
---@field private listeners fun()[]
local KeyRest = {}
KeyRest.__index = KeyRest

--- A person needs about this long to notice that the screen has changed. It also outlasts the delay of key repeat.
KeyRest.DELAY_MS = 700

--- Starts the wait. Call this as the window opens.
---@return AgentWorkbench.KeyRest
function KeyRest.start()
  vim.uv.update_time()
  local self = setmetatable({ ends_at = vim.uv.now() + KeyRest.DELAY_MS, listeners = {} }, KeyRest)
  self:end_when_due()
  return self
end

--- Calls `listener` when the wait ends. All listeners run together, so no key can come between two of them.
---@param listener fun()
function KeyRest:on_over(listener)
  table.insert(self.listeners, listener)
end

--- Ends the wait now.
function KeyRest:finish()
  if not self:is_over() then
    self.ends_at = nil
    for _, listener in ipairs(self.listeners) do
      listener()
    end
  end
end

---@package
function KeyRest:end_when_due()
  local wait = (self.ends_at or 0) - vim.uv.now()
  if wait <= 0 then
    self:finish()
    return
  end
  background.defer(function()
    self:end_when_due()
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
