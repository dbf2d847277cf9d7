-- Tells a running daemon about this editor's saves, so that none is taken for the work of an agent's command.
-- It works before any chat was opened, and never starts a daemon. A file with unreviewed hunks makes it stay connected.
local Connection = require("agent-workbench.daemon.connection")

local M = {}

---@param path string
---@param wrote boolean
function M.report(path, wrote)
  local time = (vim.uv.fs_stat(path) or {}).mtime
  local params = { path = path, wrote = wrote, modifiedAt = time and time.sec * 1000 + time.nsec / 1e6 }
  local daemon = package.loaded["agent-workbench.daemon"]
  if daemon and daemon.is_connected() then
    daemon.tell("editor.touched", params)
    return
  end
  Connection.open_if_running(function(connection)
    if connection then
      connection:call("editor.touched", params, function() end)
      connection:call("hunks.among", { paths = { path } }, function(unreviewed)
        connection:close()
        if unreviewed and unreviewed[1] and require("agent-workbench.core.config").get("hunks.show") then
          require("agent-workbench.daemon").connect()
        end
      end)
    end
  end)
end

return M
