-- JSON-RPC over the daemon's socket. Replies and notifications are handled in order, on the main loop.
local background = require("agent-workbench.core.background")
local discovery = require("agent-workbench.daemon.discovery")

---@class AgentWorkbench.Connection
---@field private pipe uv.uv_pipe_t
---@field private callbacks table<integer, AgentWorkbench.Callback>
---@field private last_id integer
---@field on_arrival? fun(method: string, params: any) Gets each notification at once, even while Neovim is busy.
---@field on_notification? fun(method: string, params: any)
---@field on_close? fun()
local Connection = {}
Connection.__index = Connection

local LOST = "The connection to the daemon was lost."

--- The error codes of src/protocol/errors.ts that callers tell apart.
Connection.UNKNOWN_METHOD, Connection.DISCONNECTED, Connection.UNREACHABLE = -32601, 3, 4

--- Calls back with the connection, or with nothing if no daemon listens at `path`.
---@param path string
---@param on_open fun(connection?: AgentWorkbench.Connection)
function Connection.open(path, on_open)
  local self = setmetatable({ pipe = assert(vim.uv.new_pipe()), callbacks = {}, last_id = 0 }, Connection)
  self.pipe:connect(
    path,
    background.wrap(function(failure)
      if failure then
        self:close()
        on_open(nil)
        return
      end
      self:read()
      on_open(self)
    end)
  )
end

---@package
function Connection:read()
  local pieces = {}
  local receive = vim.schedule_wrap(self.receive)
  self.pipe:read_start(function(_, chunk)
    if not chunk then
      self.pipe:read_stop()
      return background.wrap(self.close)(self)
    end
    for index, piece in ipairs(vim.split(chunk, "\n", { plain = true })) do
      if index > 1 then
        receive(self, table.concat(pieces))
        pieces = {}
      end
      table.insert(pieces, piece)
    end
  end)
end

---@package
---@param line string
function Connection:receive(line)
  local message = vim.json.decode(line, { luanil = { object = true, array = true } })
  if message.method and self.on_arrival then
    self.on_arrival(message.method, message.params)
  end
  background.run(function()
    local callback = self.callbacks[message.id]
    if callback then
      self.callbacks[message.id] = nil
      local failure = message.error or {}
      callback(message.result, failure.message, failure.code)
    elseif message.method and self.on_notification then
      self.on_notification(message.method, message.params)
    end
  end)
end

---@param method string
---@param params table
---@param callback AgentWorkbench.Callback
function Connection:call(method, params, callback)
  if self.pipe:is_closing() then
    callback(nil, LOST, Connection.DISCONNECTED)
    return
  end
  self.last_id = self.last_id + 1
  self.callbacks[self.last_id] = callback
  local message = { jsonrpc = "2.0", id = self.last_id, method = method, params = next(params) and params or nil }
  self.pipe:write(vim.json.encode(message) .. "\n")
end

--- Opens a further connection to the running daemon and greets it, or calls back with nothing. It starts no daemon.
---@param on_open fun(connection?: AgentWorkbench.Connection)
function Connection.open_if_running(on_open)
  local found = discovery.read()
  if not found then
    on_open()
    return
  end
  Connection.open(found.socket, function(connection)
    if connection then
      connection:call("hello", { token = found.token, hosts = true }, function() end)
    end
    on_open(connection)
  end)
end

--- Closes the socket, and fails every call that has no reply yet.
function Connection:close()
  if self.pipe:is_closing() then
    return
  end
  self.pipe:close()
  if self.on_close then
    self.on_close()
  end
  local unanswered = self.callbacks
  self.callbacks = {}
  -- Calls that are made again must keep their order.
  for _, callback in vim.spairs(unanswered) do
    callback(nil, LOST, Connection.DISCONNECTED)
  end
end

return Connection
