-- Builds the state line, which is the 'winbar' of the prompt's window.
local actions = require("agent-workbench.core.actions")
local bar = require("agent-workbench.ui.highlights").bar
local config = require("agent-workbench.core.config")
local daemon = require("agent-workbench.daemon")
local remote = require("agent-workbench.core.remote")
local text = require("agent-workbench.core.text")

local M = {}

--- Each component returns its text and a style, or no text if it should be left out.
---@type table<string, fun(session: AgentWorkbench.Session): string|false|nil, string?>
local COMPONENTS = {}

function COMPONENTS.state(session)
  if not daemon.is_connected() then
    return "○ daemon not running", "Warning"
  elseif session.unreachable then
    return "✗ " .. session.host .. " is unreachable", "Error"
  elseif session.status == "attention" then
    return "● needs you: <CR> opens", "Warning"
  elseif session.status == "working" then
    return "● " .. (session.activity or ("working " .. text.elapsed(session.turnStartedAt))), "Working"
  elseif not session.capabilities.prompts then
    return "○ read-only", "Note"
  elseif session.heldElsewhere then
    return "○ open elsewhere: /fork goes on here", "Warning"
  elseif session.recovery and session.recovery.state ~= "failed" then
    return "○ " .. session.recovery.summary .. ": <CR> chooses", "Warning"
  elseif session.problem then
    return "✗ agent unavailable", "Error"
  elseif session.recovery and session.status ~= "stopped" then
    return "✗ " .. session.recovery.summary .. ": <CR> retries", "Error"
  elseif session.handedTo and session.handedTo.at >= session.updatedAt then
    return "○ handed over to " .. session.handedTo.agent .. ": <C-g>l opens", "Note"
  elseif session.unloaded then
    return "○ turns not loaded yet", "Note"
  elseif session.status == "idle" then
    return "● ready", "Success"
  end
  return "○ " .. session.status, "Warning"
end

function COMPONENTS.host(session)
  return not session.unreachable and session.host and "on " .. session.host, "Note"
end

function COMPONENTS.queue(session)
  local paused, counts = text.paused_count(session), {}
  counts[#counts + 1] = #session.queue > paused and #session.queue - paused .. " queued" or nil
  counts[#counts + 1] = paused > 0 and paused .. " paused" or nil
  return counts[1] and table.concat(counts, ", "), paused > 0 and "Warning" or "Working"
end

function COMPONENTS.check(session)
  local check = session.check
  return check and check.status ~= "running" and check.summary, check and check.style
end

function COMPONENTS.jobs(session)
  local running = #vim.tbl_filter(function(job)
    return job.status == "running"
  end, session.jobs or {})
  local words = running > 0 and { running .. (running == 1 and " job" or " jobs") } or {}
  for _, port in ipairs(vim.list_slice(session.ports or {}, 1, 3)) do
    table.insert(words, ":" .. port.port)
  end
  return words[1] and table.concat(words, " "), "Note"
end

local SANDBOX_GAPS = { unavailable = "not sandboxed", partial = "partly sandboxed" }

function COMPONENTS.preset(session)
  local gap = session.sandbox and SANDBOX_GAPS[session.sandbox.status]
  if gap then
    return ("%s (%s)"):format(session.preset, gap), "Warning"
  end
  return session.agent ~= "claude-code" and session.preset,
    session.preset == "auto" and "Warning" or session.preset ~= "ask" and "Note" or nil
end

function COMPONENTS.extensions(session)
  local texts = vim.tbl_map(function(status)
    return status.text
  end, session.statuses)
  return texts[1] and text.fitted(table.concat(texts, " · "), 40), "Note"
end

function COMPONENTS.agent(session)
  return session.agent ~= "pi" and session.agent
end

function COMPONENTS.mode(session)
  if session.mode == "plan" then
    return "planning", "Warning"
  end
  local is_usual = session.mode == "default" or session.mode == session.usualMode
  return session.mode and not is_usual and "mode " .. session.mode, "Note"
end

function COMPONENTS.model(session)
  return session.model ~= "default" and session.model
end

function COMPONENTS.thinking(session)
  return session.thinking
    and session.thinking ~= "off"
    and session.thinking ~= "default"
    and "thinking " .. session.thinking
end

function COMPONENTS.context(session)
  local tokens, window = session.contextTokens, session.contextWindow
  if tokens and window and window > 0 then
    return ("context %d%%"):format(100 * tokens / window), tokens > 0.8 * window and "Warning" or nil
  end
  return tokens and "context " .. text.tokens(tokens)
end

function COMPONENTS.directory(session)
  for _, root in ipairs(session.roots) do
    if not root.available then
      return vim.fs.basename(root.path) .. " unavailable", "Warning"
    end
  end
  local first, more = session.roots[1], #session.roots - 1
  local name = session.worktree and "worktree " .. session.worktree.branch or first and vim.fs.basename(first.path)
  return (name or "no project") .. (more > 0 and " +" .. more or "")
end

function COMPONENTS.tokens(session)
  local usage = session.usage
  return usage and ("↑%s ↓%s"):format(text.tokens(usage.input), text.tokens(usage.output))
end

function COMPONENTS.cache(session)
  local usage = session.usage
  return usage and usage.cacheRead > 0 and "cache " .. text.tokens(usage.cacheRead)
end

function COMPONENTS.cost(session)
  return session.usage and session.usage.cost > 0 and ("$%.2f"):format(session.usage.cost)
end

function COMPONENTS.compaction(session)
  return session.autoCompaction and "auto-compact"
end

function COMPONENTS.attention(session)
  local others = actions.run("attention_total") - (session.status == "attention" and 1 or 0)
  return others > 0 and others .. " more waiting", "Warning"
end

--- The user's own components name a highlight group. Anything else in a layout, such as a separator, is passed over.
---@param entry any
---@param session AgentWorkbench.Session
---@return string? words, string? group
local function evaluate(entry, session)
  local given = config.get("statusline.components")[entry]
  local own = type(entry) == "function" and entry or type(given) == "function" and given
  if own then
    local ran, words, group = pcall(own, remote.for_user(session))
    return type(words) == "string" and words ~= "" and words or nil, ran and group or not ran and "ErrorMsg" or nil
  elseif not COMPONENTS[entry] then
    return nil, nil
  end
  local words, style = COMPONENTS[entry](session)
  local icon = type(given) == "table" and type(given.icon) == "string" and given.icon .. " " or ""
  return words and icon .. words or nil, "AgentWorkbench" .. (style or "Dim")
end

--- Returns a value for 'winbar'. What does not fit in `width` is left out, the later parts first.
---@param chat AgentWorkbench.Chat
---@param width integer
---@return string
function M.render(chat, width)
  local session = chat.session
  if not config.get("statusline.enabled") then
    return ""
  elseif chat.has_failed then
    return " " .. bar("✗ no session", "Error") .. bar(" · sending a prompt tries again", "Dim")
  elseif not session then
    return " " .. bar("○ connecting", "Dim")
  end
  local room = width + 1
  ---@param side string
  ---@return string
  local function rendered(side)
    local parts = {}
    for _, entry in ipairs(config.get("statusline.layout." .. side)) do
      local words, group = evaluate(entry, session)
      local needed = words and vim.fn.strwidth(words) + 3
      if words and (needed <= room or side == "left" and #parts == 0) then
        room = room - needed
        table.insert(parts, ("%%#%s#%s%%*"):format(group or "AgentWorkbenchDim", bar(words)))
      end
    end
    return table.concat(parts, bar(" · ", "Dim"))
  end
  local right = rendered("right")
  return " " .. rendered("left") .. "%<%=" .. right
end

return M
