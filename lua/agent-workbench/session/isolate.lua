-- Moves this tab's session and its changes into a new worktree, after a preview.
local rewind = require("agent-workbench.session.rewind")
local turns = require("agent-workbench.session.turns")

local M = {}

---@param options? { branch?: string, withchanges?: boolean }
function M.isolate(options)
  options = options or {}
  turns.with_session(function(session)
    local params = { session = session, branch = options.branch, withChanges = options.withchanges }
    rewind.offer("worktree.isolate", params, function(plan)
      if plan.remedy == "with-changes" then
        return { { "Move, with a copy of the other uncommitted work", { withChanges = true } } }
      end
      return #plan.conflicts == 0 and { { "Move the session and these changes", {} } } or {}
    end)
  end)
end

return M
