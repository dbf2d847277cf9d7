-- Runs a session's check. Its output and result appear in the history.
local daemon = require("agent-workbench.daemon")
local notify = require("agent-workbench.ui.notify")
local turns = require("agent-workbench.session.turns")

local M = {}

---@param session string
---@param words? string `[attempts=N] [COMMAND]`, or `off`.
function M.run(session, words)
  daemon.ask("checks.typed", { session = session, words = words or "" }, function(result)
    if result.message then
      notify.info(result.message)
    end
  end)
end

---@param words? string
function M.check(words)
  turns.with_session(function(session)
    M.run(session, words)
  end)
end

return M
