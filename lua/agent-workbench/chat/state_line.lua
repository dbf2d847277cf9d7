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

---@param session AgentWorkbench.Session
---@return string
local function place(session)
  local first, more = session.roots[1], #session.roots - 1
  local name = session.worktree and "worktree " .. session.worktree.branch or first and vim.fs.basename(first.path)
  return (name or "no project") .. (more > 0 and " +" .. more or "")
end

--- A 'winbar' value. What does not fit in `width` is left out, the least useful first.
---@param session? AgentWorkbench.Session
---@param width integer
---@return string
function M.render(session, width)
  local text, style = state(session)
  local line, room = " " .. bar(text, style), width - vim.fn.strdisplaywidth(text) - 2
  if not session then
    return line
  end
  ---@param part? string|false
  ---@param part_style? string
  ---@return string
  local function if_it_fits(part, part_style)
    local needed = part and vim.fn.strdisplaywidth(part) + 3
    if not part or needed > room then
      return ""
    end
    room = room - needed
    return bar(" · ", "Dim") .. bar(part, part_style or "Dim")
  end
  local queued = if_it_fits(#session.queue > 0 and #session.queue .. " queued", "Working")
  local preset =
    if_it_fits(session.preset, session.preset == "auto" and "Warning" or session.preset ~= "ask" and "Note" or nil)
  local is_whole = vim.iter(session.roots):all(function(root)
    return root.available
  end)
  local lost = if_it_fits(not is_whole and "root unavailable", "Warning")
  local model, used = if_it_fits(session.model), if_it_fits(context(session))
  local directory = if_it_fits(place(session))
  local thinking = if_it_fits(session.thinking and session.thinking ~= "off" and "thinking " .. session.thinking)
  return line .. queued .. preset .. lost .. model .. thinking .. used .. directory
end

return M
