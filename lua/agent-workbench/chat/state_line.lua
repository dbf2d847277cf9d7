-- The line over the prompt.
local bar = require("agent-workbench.highlights").bar
local daemon = require("agent-workbench.daemon")

local M = {}

---@param since integer Milliseconds since the epoch.
---@return string
local function elapsed(since)
  local seconds = math.max(0, os.time() - math.floor(since / 1000))
  return seconds < 60 and seconds .. "s" or ("%dm %ds"):format(seconds / 60, seconds % 60)
end

---@param session? AgentWorkbench.Session
---@return string text, string style
local function state(session)
  if not session then
    return "○ connecting", "Dim"
  elseif not daemon.is_connected() then
    return "○ daemon not running", "Warning"
  elseif session.status == "attention" then
    return "● needs you: <CR> opens", "Warning"
  elseif session.status == "working" then
    return "● working " .. elapsed(session.turnStartedAt), "Working"
  elseif session.problem then
    return "✗ agent unavailable", "Error"
  elseif session.status == "idle" then
    return "● ready", "Success"
  end
  return "○ " .. session.status, "Warning"
end

---@param session AgentWorkbench.Session
---@return string?
local function context(session)
  local tokens, window = session.contextTokens, session.contextWindow
  if tokens and window and window > 0 then
    return ("context %d%%"):format(100 * tokens / window)
  end
  return tokens and ("context %.1fk"):format(tokens / 1000)
end

--- A 'winbar' value.
---@param session? AgentWorkbench.Session
---@return string
function M.render(session)
  local parts = { bar(state(session)) }
  if not session then
    return " " .. parts[1]
  end
  ---@param text? string|false
  ---@param style? string
  local function add(text, style)
    parts[#parts + 1] = text and bar(text, style or "Dim") or nil
  end
  add(#session.queue > 0 and #session.queue .. " queued", "Working")
  add(session.model)
  add(session.thinking and session.thinking ~= "off" and "thinking " .. session.thinking)
  add(context(session))
  local directory = bar(vim.fn.fnamemodify(session.cwd, ":~"), "Dim")
  return " " .. table.concat(parts, bar(" · ", "Dim")) .. "  %=%<" .. directory .. " "
end

return M
