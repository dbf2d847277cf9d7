-- A list of listeners, through which a module tells the layers above it of something without knowing them.

---@class AgentWorkbench.Signal
---@field private listeners function[]
local Signal = {}
Signal.__index = Signal

---@return AgentWorkbench.Signal
function Signal.new()
  return setmetatable({ listeners = {} }, Signal)
end

---@param listener function
function Signal:listen(listener)
  table.insert(self.listeners, listener)
end

--- Calls the listeners at once, in the order in which they were added.
---@param ... any
function Signal:emit(...)
  for _, listener in ipairs(self.listeners) do
    listener(...)
  end
end

return Signal
