-- The plugin's one connection to the daemon. It is made on first use and again when it breaks, and it never blocks.
local Connection = require("agent-workbench.daemon.connection")
local background = require("agent-workbench.core.background")
local config = require("agent-workbench.core.config")
local discovery = require("agent-workbench.daemon.discovery")
local notify = require("agent-workbench.ui.notify")

local M = {}

--- Gets the result of a call, or else the reason why it failed and its error code.
---@alias AgentWorkbench.Callback fun(result: any, problem?: string, code?: integer)

local MAX_CONNECT_ATTEMPTS = 5
--- A call that itself makes the daemon crash must not start daemons for ever.
local MAX_CALL_ATTEMPTS = 3
local RECONNECT_DELAY_MS = 200
local NEXT_DAEMON_POLL_MS = 1000

--- The error code with which a call fails when the daemon is too old to have its method.
M.UNKNOWN_METHOD = Connection.UNKNOWN_METHOD
--- The error code with which a call fails when its host is down or does not answer.
M.HOST_UNREACHABLE = Connection.UNREACHABLE
local TOO_OLD = "The running daemon is too old for this. `awb kill-server` replaces it."

---@class AgentWorkbench.Call
---@field method string
---@field params table
---@field callback AgentWorkbench.Callback
---@field retries? integer How many more times it may be sent if the connection drops before its reply.

---@type AgentWorkbench.Connection?
local connection
--- The token of the connected daemon, and the launch that it holds. A daemon of the first release holds none.
---@type { token: string, launch?: table }
local greeting = { token = "" }
local is_connecting = false
--- This is false after `awb kill-server`, so that the daemon stays down until the user wants something of it.
local should_reconnect = true
--- The calls that wait for the next connection.
---@type AgentWorkbench.Call[]
local waiting = {}
---@type table<string, function[]>
local listeners = vim.defaulttable(function()
  return {}
end)

---@param name string
---@param params? any
local function emit(name, params)
  for _, listener in ipairs(listeners[name]) do
    listener(params)
  end
end

--- Listens to one of the daemon's notifications, or to `connected` or `disconnected`.
---@param name string
---@param listener fun(params: any)
function M.on(name, listener)
  table.insert(listeners[name], listener)
end

--- Like `on`, but the listener does not wait until Neovim can take changes. It must make them through `background.run`.
---@param name string
---@param listener fun(params: any)
function M.on_arrival(name, listener)
  M.on("arrived " .. name, listener)
end

--- Returns how this editor wants agents started: its environment, and its options for pi.
---@return { env: table<string, string>, pi: { command?: string, args?: string[] } }
function M.launch()
  local env, pi = vim.fn.environ(), vim.empty_dict()
  -- The demo must stay on its scripted model, whatever the user's options say.
  if not env.AWB_DEMO_PROMPT then
    local bin, args, agent_dir = config.get("cli.bin"), config.get("cli.args"), config.get("agent_dir")
    pi.command = bin and (bin:find("/") and vim.fn.fnamemodify(bin, ":p") or bin)
    pi.args = args and args[1] and vim.list_slice(args)
    env.PI_CODING_AGENT_DIR = agent_dir and vim.fn.fnamemodify(agent_dir, ":p") or env.PI_CODING_AGENT_DIR
  end
  return { env = env, pi = pi }
end

--- Returns whether the daemon that was last connected is of the first release, which stays while it is busy.
--- Such a daemon needs the launch in each call, would run a repeated prompt twice, and has no paused queue.
---@return boolean
function M.is_first_release()
  return greeting.launch == nil
end

--- Sends a call now if there is a connection, and otherwise once there is one.
---@param call AgentWorkbench.Call
local function send(call)
  if not connection then
    table.insert(waiting, call)
    M.connect()
    return
  end
  local params, launch = call.params, M.launch()
  local is_first_release = M.is_first_release()
  if is_first_release and params.discover ~= false then
    params = vim.tbl_extend("keep", params, { launch = launch })
  elseif not is_first_release and not vim.deep_equal(launch, greeting.launch) then
    greeting.launch = launch
    connection:call("hello", { token = greeting.token, launch = launch, hosts = true }, function() end)
  end
  connection:call(call.method, params, function(result, problem, code)
    if code == Connection.DISCONNECTED and (call.retries or 0) > 0 and not is_first_release then
      call.retries = call.retries - 1
      table.insert(waiting, call)
      M.connect()
    else
      -- When it is a host that lacks the method, the daemon's own message says so.
      local is_too_old = code == M.UNKNOWN_METHOD and not (problem or ""):find("Upgrade awb on")
      call.callback(result, is_too_old and TOO_OLD or problem, code)
    end
  end)
end

--- Sends the calls that have waited, or fails them with `problem` if there is no connection.
---@param problem? string
local function finish_connecting(problem)
  local calls = waiting
  waiting, is_connecting = {}, false
  if connection then
    require("agent-workbench.core.events").emit("Connected")
    M.call("daemon.watch", {})
    if config.get("debug") then
      M.call("daemon.debug", { enabled = true })
    end
    emit("connected")
  elseif #calls == 0 then
    notify.error(problem or "")
  end
  for _, call in ipairs(calls) do
    if connection then
      send(call)
    else
      call.callback(nil, problem)
    end
  end
end

--- Connects once somebody else has started another daemon.
---@param token string The token of the daemon that was stopped.
local function wait_for_next_daemon(token)
  local found = discovery.read()
  if found and found.token ~= token then
    M.connect()
  elseif not connection then
    background.defer(function()
      wait_for_next_daemon(token)
    end, NEXT_DAEMON_POLL_MS)
  end
end

---@param name string
---@param params any
local function on_arrival(name, params)
  emit("arrived " .. name, params)
end

local function on_close()
  connection = nil
  emit("disconnected")
  if should_reconnect or #waiting > 0 then
    background.defer(M.connect, RECONNECT_DELAY_MS)
  else
    wait_for_next_daemon(greeting.token)
  end
end

--- Connects to the running daemon and says hello. If that fails, it starts a daemon and tries again.
---@param attempt integer
local function try_to_connect(attempt)
  local function start_and_retry()
    if attempt == MAX_CONNECT_ATTEMPTS then
      finish_connecting("The daemon started but cannot be reached. Run :checkhealth agent-workbench.")
      return
    end
    discovery.start(function(problem)
      if problem then
        finish_connecting(problem)
        return
      end
      try_to_connect(attempt + 1)
    end)
  end

  local found = discovery.read()
  if not found then
    start_and_retry()
    return
  end
  Connection.open(found.socket, function(opened)
    if not opened then
      start_and_retry()
      return
    end
    local hello = {
      token = found.token,
      build = discovery.build(),
      client = "Neovim " .. vim.fn.getpid(),
      launch = M.launch(),
      hosts = true,
    }
    opened:call("hello", hello, function(reply)
      if not reply or reply.daemon == "leaving" then
        opened:close()
        start_and_retry()
        return
      end
      if reply.daemon == "outdated" then
        notify.warn("The daemon is outdated, but busy. `awb kill-server` replaces it.")
      end
      connection, should_reconnect = opened, true
      greeting = { token = found.token, launch = reply.keepsLaunch and hello.launch or nil }
      opened.on_arrival, opened.on_notification, opened.on_close = on_arrival, emit, on_close
      finish_connecting()
    end)
  end)
end

function M.connect()
  if not connection and not is_connecting and vim.v.exiting == vim.NIL then
    is_connecting = true
    local build_problem = require("agent-workbench.daemon.build").problem()
    if build_problem then
      background.schedule(function()
        finish_connecting(build_problem)
      end)
    else
      try_to_connect(1)
    end
  end
end

---@return boolean
function M.is_connected()
  return connection ~= nil
end

---@type AgentWorkbench.Callback
local function report_problem(_, problem)
  if problem then
    notify.error(problem)
  end
end

--- Calls a method, starting a daemon if none runs. With no callback, a failure is shown to the user.
--- The parameters never need a `launch`, because this module gives it to the daemon.
---@param method string
---@param params table
---@param callback? AgentWorkbench.Callback
function M.call(method, params, callback)
  send({ method = method, params = params, callback = callback or report_problem })
end

--- Like `call`, but if the connection drops before the reply, the call is sent again on the next connection.
--- Use it only for a call that does no harm when it arrives twice.
---@param method string
---@param params table
---@param callback? AgentWorkbench.Callback
function M.call_with_retry(method, params, callback)
  send({ method = method, params = params, callback = callback or report_problem, retries = MAX_CALL_ATTEMPTS - 1 })
end

--- Like `call`, but `on_success` gets only a result. A failure is shown to the user.
---@param method string
---@param params table
---@param on_success fun(result: any)
function M.ask(method, params, on_success)
  M.call(method, params, function(result, problem)
    if problem then
      notify.error(problem)
    else
      on_success(result)
    end
  end)
end

--- Calls a method only if a daemon is connected now, and ignores a failure.
---@param method string
---@param params table
function M.tell(method, params)
  if connection then
    M.call(method, params, function() end)
  end
end

M.on("daemon.stopping", function(stopping)
  should_reconnect = stopping.replaced
end)

-- A long rewind or merge shows its progress on the command line, and not in the history of messages.
M.on("work.progress", function(progress)
  vim.api.nvim_echo({ { (progress.text or ""):sub(1, vim.v.echospace) } }, false, {})
end)

return M
