-- The plugin's one link to the daemon: made on first use, and made again when it breaks. Nothing here blocks.
local Connection = require("agent-workbench.daemon.connection")
local config = require("agent-workbench.core.config")
local discovery = require("agent-workbench.daemon.discovery")
local notify = require("agent-workbench.ui.notify")

local M = {}

--- Gets the result of a call, or else the reason why it failed.
---@alias AgentWorkbench.Callback fun(result: any, problem?: string)

local MAX_ATTEMPTS = 5
local RECONNECT_DELAY_MS = 200
local SUCCESSOR_POLL_MS = 1000

---@type AgentWorkbench.Connection?
local connection
local connecting = false
--- False after `awb kill-server`: the daemon stays down until the user wants something of it.
local should_reconnect = true
---@type { method: string, params: table, callback: AgentWorkbench.Callback }[]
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

--- Besides the daemon's notifications there are `connected` and `disconnected`.
---@param name string
---@param listener fun(params: any)
function M.on(name, listener)
  table.insert(listeners[name], listener)
end

-- A long rewind or merge says how far it has got, on the command line and not in the history of messages.
M.on("work.progress", function(progress)
  vim.api.nvim_echo({ { (progress.text or ""):sub(1, vim.v.echospace) } }, false, {})
end)

---@param problem? string
local function finish_connecting(problem)
  local calls = waiting
  waiting, connecting = {}, false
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
      connection:call(call.method, call.params, call.callback)
    else
      call.callback(nil, problem)
    end
  end
end

--- Joins the next daemon that anyone starts.
---@param token string Of the one that was stopped.
local function await_successor(token)
  local found = discovery.read()
  if found and found.token ~= token then
    M.connect()
  elseif not connection then
    vim.defer_fn(function()
      await_successor(token)
    end, SUCCESSOR_POLL_MS)
  end
end

---@param greeted AgentWorkbench.Connection
---@param token string
local function adopt(greeted, token)
  connection, should_reconnect = greeted, true
  greeted.on_notification = emit
  function greeted.on_close()
    connection = nil
    emit("disconnected")
    if should_reconnect then
      vim.defer_fn(M.connect, RECONNECT_DELAY_MS)
    else
      await_successor(token)
    end
  end
  finish_connecting()
end

---@param attempt integer
local function try(attempt)
  local function start_and_retry()
    if attempt == MAX_ATTEMPTS then
      finish_connecting("The daemon started but cannot be reached. Run :checkhealth agent-workbench.")
      return
    end
    discovery.start(function(problem)
      if problem then
        finish_connecting(problem)
        return
      end
      try(attempt + 1)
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
    opened:call(
      "hello",
      { token = found.token, build = discovery.build(), client = "Neovim " .. vim.fn.getpid() },
      function(greeting)
        if not greeting or greeting.daemon == "leaving" then
          opened:close()
          start_and_retry()
          return
        end
        if greeting.daemon == "outdated" then
          notify.warn("The daemon is outdated, but busy. `awb kill-server` replaces it.")
        end
        adopt(opened, found.token)
      end
    )
  end)
end

function M.connect()
  if not connection and not connecting and vim.v.exiting == vim.NIL then
    connecting = true
    local unbuilt = require("agent-workbench.daemon.build").problem()
    if unbuilt then
      vim.schedule(function()
        finish_connecting(unbuilt)
      end)
    else
      try(1)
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

--- With no callback, a failure is shown to the user.
---@param method string
---@param params table
---@param callback? AgentWorkbench.Callback
function M.call(method, params, callback)
  if connection then
    connection:call(method, params, callback or report_problem)
    return
  end
  table.insert(waiting, { method = method, params = params, callback = callback or report_problem })
  M.connect()
end

--- As `call`, but `act` gets only a success. A failure is shown to the user.
---@param method string
---@param params table
---@param act fun(result: any)
function M.ask(method, params, act)
  M.call(method, params, function(result, problem)
    if problem then
      notify.error(problem)
    else
      act(result)
    end
  end)
end

--- For what matters only to the daemon that runs now: starts none, and ignores failure.
---@param method string
---@param params table
function M.tell(method, params)
  if connection then
    connection:call(method, params, function() end)
  end
end

--- How this editor wants agents started.
---@return { env: table<string, string>, pi: { command?: string, args?: string[] } }
function M.launch()
  local env, pi = vim.fn.environ(), vim.empty_dict()
  -- The demo must stay on its scripted model, whatever the user's options say.
  if not env.AWB_DEMO_PROMPT then
    local bin, args, agent_dir = config.get("cli.bin"), config.get("cli.args"), config.get("agent_dir")
    pi.command = bin and (bin:find("/") and vim.fn.fnamemodify(bin, ":p") or bin)
    pi.args = args and args[1] and args
    env.PI_CODING_AGENT_DIR = agent_dir and vim.fn.fnamemodify(agent_dir, ":p") or env.PI_CODING_AGENT_DIR
  end
  return { env = env, pi = pi }
end

M.on("daemon.stopping", function(stopping)
  should_reconnect = stopping.replaced
end)

return M
