-- Counts the sessions that wait, have failed, work or are unread. It has a connection of its own, which never starts a daemon.
local Connection = require("agent-workbench.daemon.connection")
local background = require("agent-workbench.core.background")

local M = {}

local NEXT_DAEMON_POLL_MS = 2000

---@type AgentWorkbench.Counts
local NONE = { waiting = 0, failed = 0, working = 0, unread = 0, text = "" }
local counts = NONE
local is_following = false

--- Calls back with the running daemon's counts and the open connection, or with nothing if no daemon gives any.
---@param follow boolean
---@param callback fun(counted?: AgentWorkbench.Counts, connection?: AgentWorkbench.Connection)
local function ask(follow, callback)
  Connection.open_if_running(function(connection)
    if not connection then
      return callback()
    end
    connection:call("overview.count", { follow = follow }, function(counted)
      if not (counted and follow) then
        connection:close()
      end
      callback(counted, counted and connection)
    end)
  end)
end

---@param counted AgentWorkbench.Counts
local function update(counted)
  if counted.text ~= counts.text then
    counts = counted
    require("agent-workbench.core.events").emit("CountsChanged", counted)
    vim.cmd("redrawstatus! | redrawtabline")
  end
end

local function follow()
  local function wait_for_next_daemon()
    update(NONE)
    background.defer(follow, NEXT_DAEMON_POLL_MS)
  end
  ask(true, function(counted, connection)
    if not (counted and connection) then
      return wait_for_next_daemon()
    end
    connection.on_close = wait_for_next_daemon
    function connection.on_notification(_, changed)
      update(changed)
    end
    update(counted)
  end)
end

--- Returns the last counts at once. The first call begins to follow them.
---@return AgentWorkbench.Counts
function M.overview_counts()
  if not is_following then
    is_following = true
    background.schedule(follow)
  end
  return vim.deepcopy(counts)
end

---@return string
function M.overview_status()
  return M.overview_counts().text
end

--- Says how many sessions wait for an answer, apart from those whose chat was opened meanwhile.
function M.mention_waiting()
  if not vim.api.nvim_list_uis()[1] then
    return
  end
  ask(false, function(counted)
    local waiting = counted and counted.waiting or 0
    local Chat = package.loaded["agent-workbench.chat"]
    for _, chat in pairs(Chat and Chat.all or {}) do
      waiting = waiting - ((chat:is_attaching() or chat.session and chat.session.status == "attention") and 1 or 0)
    end
    if waiting > 0 and vim.bo.filetype ~= "agent-workbench-filter" then
      local who = waiting == 1 and "1 session needs" or waiting .. " sessions need"
      require("agent-workbench.ui.notify").news("WARN", who .. " you: :AgentWorkbenchSessions")
    end
  end)
end

return M
