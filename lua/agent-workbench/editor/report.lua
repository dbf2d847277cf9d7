-- Sends this editor's state to the daemon, which shows it to agents and needs it to merge a changed file.
local buffers = require("agent-workbench.editor.buffers")
local daemon = require("agent-workbench.daemon")
local notify = require("agent-workbench.ui.notify")
local state = require("agent-workbench.editor.state")

local M = {}

local DEBOUNCE_MS = 150

local debounce = assert(vim.uv.new_timer())

function M.now()
  if daemon.is_connected() then
    daemon.tell("editor.report", { state = state.snapshot() })
  end
end

function M.soon()
  if not debounce:is_active() then
    debounce:start(DEBOUNCE_MS, 0, vim.schedule_wrap(M.now))
  end
end

--- Asks the daemon to merge the file on disk into a buffer that has unsaved text.
---@param buf integer
---@param session? string The session that changed the file.
function M.request_merge(buf, session)
  M.now()
  daemon.call("editor.merge", { path = buffers.path(buf), session = session }, function(_, problem)
    if problem then
      notify.warn(problem)
    end
  end)
end

return M
