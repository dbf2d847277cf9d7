-- Goes on after a failure: retries the turn, waits for a usage limit to reset, or hands the work to another agent.
local Menu = require("agent-workbench.ui.menu")
local daemon = require("agent-workbench.daemon")
local layout = require("agent-workbench.chat.layout")
local notify = require("agent-workbench.ui.notify")
local open = require("agent-workbench.session.open")
local unsent = require("agent-workbench.prompt.unsent")

local M = {}

---@param session AgentWorkbench.Session
function M.retry_now(session)
  daemon.call("sessions.retry", { session = session.id })
end

---@param session AgentWorkbench.Session
---@param wait boolean
local function set_waiting(session, wait)
  daemon.call("sessions.waitForReset", { session = session.id, wait = wait })
end

--- Has the sessions wait for their usage limits to reset, or if all of them are waiting, no longer.
---@param sessions AgentWorkbench.Session[]
function M.toggle_waiting(sessions)
  local wait = vim.iter(sessions):any(function(session)
    return session.recovery.state ~= "waiting"
  end)
  for _, session in ipairs(sessions) do
    set_waiting(session, wait)
  end
end

--- Has another agent take over. Without `agent`, the user picks one.
---@param session AgentWorkbench.Session
---@param on_done fun(successor: AgentWorkbench.Session)
---@param agent? string
---@param model? string
function M.hand_over(session, on_done, agent, model)
  if agent then
    daemon.ask("sessions.handoff", { session = session.id, agent = agent, model = model }, on_done)
    return
  end
  ---@param each { name: string, missing?: string }
  ---@return string
  local function label(each)
    local remark = each.missing and "not installed" or each.name == session.agent and "afresh, for another model"
    return each.name .. (remark and "  (" .. remark .. ")" or "")
  end
  daemon.ask("agents.list", { host = session.host }, function(agents)
    local other = vim.iter(agents):find(function(each)
      return not each.missing and each.name ~= session.agent
    end)
    ---@param each table
    ---@return boolean
    local function is_current(each)
      return each == other
    end
    Menu.select(agents, { prompt = "Hand over to", format_item = label, is_current = is_current }, function(chosen)
      M.hand_over(session, on_done, chosen.name)
    end)
  end)
end

--- Returns a function that shows a session in the place of `chat`, with what was being typed there.
---@param chat AgentWorkbench.Chat
---@return fun(successor: AgentWorkbench.Session)
local function showing_instead_of(chat)
  return function(successor)
    if layout.current_chat() ~= chat then
      notify.session_news("INFO", successor, "was handed over to " .. successor.agent)
      return
    end
    local shown = open.chat_of(successor.id, successor)
    layout.open(shown)
    unsent.move(chat, shown)
  end
end

---@param words? string[] The agent, and perhaps a model.
function M.handoff(words)
  words = words or {}
  if #words > 2 then
    notify.error("Name an agent, and perhaps a model.")
    return
  end
  layout.with_chat(function(chat)
    M.hand_over(chat.session, showing_instead_of(chat), words[1], words[2])
  end)
end

---@param words? string[] With `wait` the session goes on when its usage limit resets, and with `cancel` it no longer does.
function M.retry(words)
  local word = table.concat(words or {}, " ")
  layout.with_chat(function(chat)
    if word == "" then
      M.retry_now(chat.session)
    elseif word == "wait" or word == "cancel" then
      set_waiting(chat.session, word == "wait")
    else
      notify.error(('Cannot use "%s" here. Try: wait, cancel'):format(word))
    end
  end)
end

function M.go_on()
  layout.with_chat(function(chat)
    local session = chat.session --[[@as AgentWorkbench.Session]]
    local recovery = session.recovery
    if not recovery or recovery.state == "failed" then
      M.retry_now(session)
      return
    end
    local is_waiting = recovery.state == "waiting"
    local retry, hand_over = { "Retry now", M.retry_now, session }, { "Hand over to another agent", M.handoff }
    local wait = { is_waiting and "Stop waiting" or "Wait, and go on by itself", M.toggle_waiting, { session } }
    local choices = is_waiting and { retry, hand_over, wait } or { wait, hand_over, retry }
    Menu.confirm(session.agent .. ": " .. recovery.summary, {}, choices)
  end)
end

function M.linked_session()
  layout.with_chat(function(chat)
    local from, to = chat.session.handedFrom, chat.session.handedTo
    ---@param id string
    local function show(id)
      layout.open(open.chat_of(id))
    end
    if from and to then
      local choices =
        { { "Handed over to " .. to.agent, show, to.id }, { "Took over from " .. from.agent, show, from.id } }
      Menu.offer("Open a linked session", {}, choices)
    elseif from or to then
      show((from or to).id)
    else
      notify.info("This session has had no hand-over.")
    end
  end)
end

return M
