-- Lets the user pick one of this directory's sessions, and fetch those that began in another agent's own terminal.
local Chat = require("agent-workbench.chat")
local Menu = require("agent-workbench.ui.menu")
local daemon = require("agent-workbench.daemon")
local layout = require("agent-workbench.chat.layout")
local notify = require("agent-workbench.ui.notify")
local open = require("agent-workbench.session.open")
local text = require("agent-workbench.core.text")

local M = {}

--- A row of the picker is a session, or the offer to ask an agent for its own.
---@alias AgentWorkbench.ResumeRow { session?: AgentWorkbench.Session, agent?: string }

--- How many agents are being asked for their sessions.
local fetching = 0

---@param row AgentWorkbench.ResumeRow
---@return string
local function describe(row)
  local session = row.session
  if not session then
    return ("Fetch the sessions that began in %s's own terminal…"):format(row.agent)
  end
  local when = os.date("%Y-%m-%d %H:%M", math.floor(session.updatedAt / 1000))
  local marks = (session.agent ~= "pi" and "  [" .. session.agent .. "]" or "")
    .. (session.status ~= "idle" and "  [" .. session.status .. "]" or "")
    .. (session.worktree and "  [worktree]" or "")
    .. (session.overlaps and "  [shares files with another session]" or "")
  local preview = session.name and session.title ~= "" and text.title_of(session) .. ": " .. session.title
    or text.title_of(session)
  return ("%s  %s%s"):format(when, text.fitted(preview, math.max(20, vim.o.columns - 24 - #marks)), marks)
end

--- Asks an agent for its sessions. If the user has stopped waiting for them, the answer opens no window.
---@param agent string
---@param place AgentWorkbench.Place
---@param options? AgentWorkbench.OpenOptions
local function fetch(agent, place, options)
  local waiting = Menu.offer("Resume session", { { ("Asking %s for its sessions…"):format(agent), "Working" } }, {})
  fetching = fetching + 1
  daemon.call("sessions.discover", { cwd = place.cwd, host = place.host, agent = agent }, function(sessions, problem)
    local is_awaited = waiting:is_open()
    fetching = fetching - 1
    waiting:close()
    local found = vim.tbl_filter(function(session)
      return session.unloaded
    end, sessions or {})
    local news = problem
      or found[1] and agent .. "'s sessions are now in :AgentWorkbenchResume."
      or agent .. " lists no other session in this directory."
    if not is_awaited then
      notify[problem and "error" or "info"](news)
    elseif found[1] then
      M.pick(options, found[1].id)
    else
      -- On the command line, "-- INSERT --" would replace the message.
      Menu.offer("Resume session", { { news, problem and "Error" } }, { { "Back to the list", M.pick, options } })
    end
  end)
end

---@param options? AgentWorkbench.OpenOptions
---@param current? string The session that the cursor starts on.
function M.pick(options, current)
  local place = layout.current_project()
  daemon.ask("agents.list", { host = place.host }, function(agents)
    open.list_sessions(function(sessions, problem)
      if problem then
        notify.error(problem)
        return
      end
      local rows = vim.tbl_map(function(session)
        return { session = session }
      end, sessions)
      for _, agent in ipairs(agents) do
        rows[#rows + 1] = agent.discoverable and not agent.missing and { agent = agent.name } or nil
      end
      if #rows == 0 then
        notify.info("No earlier session in this directory.")
        return
      end
      ---@param row AgentWorkbench.ResumeRow
      ---@return boolean
      local function is_current(row)
        return row.session ~= nil and row.session.id == current
      end
      Menu.select(rows, { prompt = "Resume session", format_item = describe, is_current = is_current }, function(row)
        if row.agent then
          fetch(row.agent, place, options)
          return
        end
        open.start(options, function()
          return row.session
        end)
      end)
    end, place)
  end)
end

---@param options? AgentWorkbench.OpenOptions
function M.resume_session(options)
  local view = layout.current()
  M.pick(options, view and view.chat.session and view.chat.session.id)
end

-- The agent is asked in a session that has no chat, so nothing else would tell the user why it does not start.
daemon.on("request.opened", function(request)
  if fetching > 0 and request.kind == "trust" and not Chat.of_session(request.session) then
    notify.warn("Trust this project? :AgentWorkbenchAttention asks.")
  end
end)

return M
