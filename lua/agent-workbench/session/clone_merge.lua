-- Merges the work of a session on another machine into a clone on this one, after showing the plan.
local Menu = require("agent-workbench.ui.menu")
local daemon = require("agent-workbench.daemon")
local rewind = require("agent-workbench.session.rewind")

local M = {}

---@class AgentWorkbench.CloneOffer
---@field session AgentWorkbench.Session
---@field folder? string The folder that the user has named. Without one, the daemon tries Neovim's, then the last one.
---@field markers? boolean
---@field on_host fun() Offers the merge into the host's own checkout.
---@field open_conflicts fun(plan: AgentWorkbench.Plan)

---@param offer AgentWorkbench.CloneOffer
local function ask_for_folder(offer)
  vim.ui.input({ prompt = "Clone on this machine: ", completion = "dir" }, function(typed)
    if typed and typed ~= "" then
      M.offer(vim.tbl_extend("force", offer, { folder = typed, markers = false }))
    end
  end)
end

---@param offer AgentWorkbench.CloneOffer
---@param plan? AgentWorkbench.Plan|{ digest: string, canMark: boolean }
---@param problem? string
local function show(offer, plan, problem)
  local session, choices = offer.session, {}
  if plan and plan.canMark then
    choices[1] = { "Merge with conflict markers…", M.offer, vim.tbl_extend("force", offer, { markers = true }) }
  elseif plan and #plan.files > 0 then
    local params =
      { session = session.id, into = plan.root, markers = offer.markers, digest = plan.digest, apply = true }
    local function apply()
      daemon.ask("clone.merge", params, function(done)
        if not done.applied then
          show(offer, done)
        elseif done.leavesConflicts then
          offer.open_conflicts(done)
        else
          rewind.report(done)
        end
      end)
    end
    choices[1] = { plan.leavesConflicts and "Merge, and open the conflicts" or "Merge, as uncommitted changes", apply }
  end
  table.insert(choices, { plan and "Choose another clone…" or "Choose a clone…", ask_for_folder, offer })
  choices[#choices + 1] = session.worktree
    and { ("Merge into the main checkout on %s instead…"):format(session.host), offer.on_host }
  local paragraphs = plan and rewind.paragraphs_of(plan) or { { problem or "", "Warning" } }
  -- A title is cut to the menu's width, and the folder must be seen whole.
  table.insert(paragraphs, 1, { plan and "Writes to " .. plan.root .. " on this machine" or "" })
  Menu.confirm("Merge from " .. session.host, paragraphs, choices)
end

---@param offer AgentWorkbench.CloneOffer
function M.offer(offer)
  local into = offer.folder and vim.fn.fnamemodify(offer.folder, ":p")
  local params = { session = offer.session.id, into = into, cwd = vim.fn.getcwd(), markers = offer.markers }
  daemon.call("clone.merge", params, function(plan, problem)
    show(offer, not problem and plan or nil, problem)
  end)
end

return M
