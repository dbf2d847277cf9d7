-- Follows one session's timeline, and fetches what its open panes show.
local daemon = require("agent-workbench.daemon")

local M = {}

---@class AgentWorkbench.TimelinePane
---@field is_open fun(): boolean
---@field add_frame_params? fun(params: table) Adds to the parameters of `timeline.frame`.
---@field draw fun(frame: table)

---@type string?
M.session = nil
--- Where that session works, if that is on a host.
---@type AgentWorkbench.Place?
M.place = nil
---@type AgentWorkbench.Playhead?
M.at = nil
---@type AgentWorkbench.TimelinePane[]
M.panes = {}

---@type "fetching"|"outdated"|nil
local state

--- Fetches and draws a frame. Only one is fetched at a time, so a held key skips steps instead of queueing them.
function M.refresh()
  local open = vim.tbl_filter(function(pane)
    return pane.is_open()
  end, M.panes)
  if state or not M.at or #open == 0 or not daemon.is_connected() then
    state = state and "outdated"
    return
  end
  local params = { session = M.session }
  for _, pane in ipairs(open) do
    if pane.add_frame_params then
      pane.add_frame_params(params)
    end
  end
  state = "fetching"
  daemon.call("timeline.frame", params, function(frame)
    if params.session ~= M.session then
      return
    end
    local is_outdated = state == "outdated"
    state = nil
    if frame then
      M.at = is_outdated and M.at or frame.playhead
      for _, pane in ipairs(open) do
        if pane.is_open() then
          pane.draw(frame)
        end
      end
    end
    if is_outdated then
      M.refresh()
    end
  end)
end

---@param playhead AgentWorkbench.Playhead
local function moved(playhead)
  if playhead.session == M.session then
    M.at = playhead
    M.refresh()
  end
end

--- Follows a session's timeline, or none if `session` is absent.
---@param session? string
function M.follow(session)
  if session == M.session then
    M.refresh()
    return
  elseif M.session then
    daemon.tell("timeline.close", { session = M.session })
  end
  -- A frame that a host still owes must not hold up those of another session.
  M.session, M.at, state = session, nil, nil
  local chat = session and require("agent-workbench.chat").of_session(session)
  M.place = chat and chat.host and { host = chat.host, cwd = chat.session.cwd } or nil
  if session then
    daemon.ask("timeline.open", { session = session }, moved)
    return
  end
  for _, pane in ipairs(M.panes) do
    if pane.is_open() then
      pane.draw({})
    end
  end
end

---@param to integer|string
---@param kind? "terminal"|"file"|"info"
function M.seek(to, kind)
  if M.session then
    daemon.call("timeline.seek", { session = M.session, to = to, kind = kind })
  end
end

function M.play()
  local interval = require("agent-workbench.core.config").get("timeline.interval_ms")
  if M.session then
    daemon.call("timeline.play", { session = M.session, intervalMs = interval })
  end
end

require("agent-workbench.editor.state").playhead = function()
  return not M.place and M.at or nil
end

daemon.on("timeline.changed", moved)
daemon.on("connected", function()
  if M.session and M.at then
    daemon.ask("timeline.open", { session = M.session }, moved)
  end
end)

return M
