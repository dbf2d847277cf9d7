-- Shows a proposed plan as Markdown in one window. The user changes it and comments on it as on a proposed edit.
local DiffTab = require("agent-workbench.ui.diff_tab")
local Proposal = require("agent-workbench.requests.proposal")
local bar = require("agent-workbench.ui.highlights").bar
local config = require("agent-workbench.core.config")
local daemon = require("agent-workbench.daemon")
local keys = require("agent-workbench.ui.keys")
local windows = require("agent-workbench.ui.windows")

---@class AgentWorkbench.ProposedPlan: AgentWorkbench.Proposal
---@field private presets? AgentWorkbench.Menu
local Plan = setmetatable({}, Proposal)
Plan.__index = Plan

--- The user's options must not fold or conceal a part of what they approve.
local WINDOW_OPTIONS = {
  wrap = true,
  linebreak = true,
  breakindent = true,
  breakindentopt = "list:-1",
  smoothscroll = true,
  foldenable = false,
  conceallevel = 0,
  diff = false,
  signcolumn = "yes",
  fillchars = "eob: ",
}

local DESCRIPTIONS = {
  accept = "Approve the plan with your changes and notes, and choose its preset",
  accept_session = "Approve the plan, and let its edits land without asking",
  reject = "Keep planning with your changes and notes; with none, the turn ends",
  reject_with_note = "Keep planning, and tell the agent what to change",
  list_notes = "List your notes on the plan",
}

---@param request AgentWorkbench.Request
---@return AgentWorkbench.Proposal
function Plan.new(request)
  return setmetatable({ request = request }, Plan):with_sides("plan.md")
end

---@private
function Plan:choose_preset()
  daemon.ask("sessions.get", { session = self.request.session }, function(session)
    if self.disposed or self.presets and self.presets:is_open() then
      return
    end
    local consent = require("agent-workbench.session.consent")
    self.presets = consent.offer_presets("Carry the plan out under the preset", session.preset, function(preset)
      self:answer({ allow = true, preset = preset })
    end)
  end)
end

---@protected
---@return table<string, fun()>, table<string, string>
function Plan:commands()
  local runs = Proposal.commands(self)
  runs.accept_project, runs.expand_context, runs.shrink_context = nil, nil, nil
  function runs.accept()
    self:choose_preset()
  end
  function runs.accept_session()
    self:answer({ allow = true, preset = "accept-edits" })
  end
  return runs, DESCRIPTIONS
end

---@protected
---@return AgentWorkbench.DiffTab
function Plan:create_tab()
  local tab = DiffTab.open(nil, self.sides.bufs.after)
  windows.set_options(tab.right, WINDOW_OPTIONS)
  return tab
end

---@protected
---@return string size, string hints, string status
function Plan:wording()
  ---@param name string
  ---@param words string
  ---@param style? string
  ---@return string
  local function hint(name, words, style)
    return bar(keys.label(config.get("diff.keys." .. name)) .. " " .. words, style)
  end
  local hints =
    { hint("accept", "approve", "Success"), hint("reject", "keep planning", "Warning"), hint("edit_note", "comment") }
  return "", table.concat(hints, "  "), "Plan: change it as you like %m%=line %l of %L "
end

function Plan:dispose()
  if self.presets then
    self.presets:close()
  end
  Proposal.dispose(self)
end

return Plan
