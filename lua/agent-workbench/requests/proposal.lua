-- A proposed edit as a two-way diff, and the answers to it.
local DiffTab = require("agent-workbench.ui.diff_tab")
local Sides = require("agent-workbench.requests.sides")
local bar = require("agent-workbench.ui.highlights").bar
local config = require("agent-workbench.core.config")
local daemon = require("agent-workbench.daemon")
local keys = require("agent-workbench.ui.keys")
local notes = require("agent-workbench.requests.notes")
local notify = require("agent-workbench.ui.notify")
local windows = require("agent-workbench.ui.windows")

---@class AgentWorkbench.Proposal: AgentWorkbench.Surface
---@field private request AgentWorkbench.Request
---@field private sides AgentWorkbench.Sides
---@field private tab? AgentWorkbench.DiffTab
---@field private disposed? boolean
---@field private answering? boolean
---@field private sent? string The text that went with the last answer.
local Proposal = {}
Proposal.__index = Proposal

---@param request AgentWorkbench.Request
---@return AgentWorkbench.Proposal
function Proposal.new(request)
  local self = setmetatable({ request = request }, Proposal)
  self.sides = Sides.new(request.path or "", function(buf)
    keys.bind(buf, self:bindings())
  end, function()
    self:save()
  end)
  return self
end

--- Saving keeps the user's version in the daemon. It is not an answer.
---@package
function Proposal:save()
  local held, text = self.sides.held, self.sides:text()
  local buf = self.sides.bufs.after --[[@as integer]]
  vim.bo[buf].modified = false
  if self.answering or text == held.after then
    return
  end
  daemon.call("requests.revise", { request = self.request.id, text = text, basis = held.basis }, function(_, problem)
    if not problem then
      held.after = text
    elseif not self.disposed and vim.api.nvim_buf_is_loaded(buf) then
      vim.bo[buf].modified = true
      notify.error(problem)
      self:load(function() end)
    end
  end)
end

---@private
---@param answer table
function Proposal:answer(answer)
  if self.answering then
    return
  end
  local sides = self.sides
  self.answering, self.sent = true, sides:text()
  local params =
    { request = self.request.id, text = self.sent, basis = sides.held.basis, lineNotes = sides:line_notes() }
  daemon.call("requests.answer", vim.tbl_extend("error", answer, params), function(_, problem)
    if problem and not self.disposed then
      self.answering = false
      notify.error(problem)
    end
  end)
end

---@package
---@return AgentWorkbench.Binding[]
function Proposal:bindings()
  local runs = {
    accept = function()
      self:answer({ allow = true })
    end,
    accept_session = function()
      self:answer({ allow = true, scope = "session" })
    end,
    accept_project = function()
      self:answer({ allow = true, scope = "project" })
    end,
    reject = function()
      self:answer({ allow = false })
    end,
    reject_with_note = function()
      vim.ui.input({ prompt = "Note for the agent: " }, function(note)
        if note and not self.disposed then
          self:answer({ allow = false, note = note })
        end
      end)
    end,
    edit_note = notes.edit,
    delete_note = notes.delete,
    list_notes = function()
      notes.pick({ self.sides.bufs.before, self.sides.bufs.after })
    end,
    expand_context = function()
      self.tab:step_context(1)
    end,
    shrink_context = function()
      self.tab:step_context(-1)
    end,
  }
  local bindings = {}
  for _, option in ipairs(require("agent-workbench.core.options")) do
    local name = option.name:match("^diff%.keys%.(.*)")
    local modes = name == "edit_note" and { "n", "x" } or "n"
    bindings[#bindings + 1] = name
      and { key = config.get(option.name), modes = modes, desc = option.desc, run = runs[name] }
  end
  return bindings
end

---@package
---@param on_loaded fun()
function Proposal:load(on_loaded)
  daemon.call("requests.proposal", { request = self.request.id }, function(held, problem)
    if self.disposed then
      return
    elseif problem then
      notify.error(problem)
      return
    end
    self.sides:load(held, self.sent)
    vim.bo[self.sides.bufs.after].modifiable = not self.request.fixed
    on_loaded()
  end)
end

function Proposal:show()
  self:load(function()
    if not self:is_shown() then
      self.tab = DiffTab.open(self.sides.bufs.before, self.sides.bufs.after)
    end
    vim.api.nvim_set_current_win(self.tab.right)
    self:label()
  end)
end

---@return boolean
function Proposal:is_shown()
  return self.tab ~= nil and self.tab:is_open()
end

---@param request AgentWorkbench.Request
function Proposal:update(request)
  self.request = request
  -- This comes ahead of the refusal itself, and whoever reads it may answer again at once.
  self.answering = self.answering and not request.problem
  if self:is_shown() then
    self:label()
    -- After a conflict, both sides have changed.
    self:load(function() end)
  end
end

---@private
function Proposal:label()
  local request = self.request
  local accept, reject = keys.label(config.get("diff.keys.accept")), keys.label(config.get("diff.keys.reject"))
  local trouble = request.problem or request.warning
  windows.set_options(self.tab.left, {
    winbar = " " .. (trouble and bar(trouble, "Error") or bar(request.title)) .. "%<",
    statusline = " %<" .. bar(request.title),
  })
  windows.set_options(self.tab.right, {
    winbar = " " .. bar(accept .. " accept", "Success") .. "  " .. bar(reject .. " reject", "Error") .. "  ? keys%<",
    statusline = request.fixed and " Proposal: this agent cannot take a changed one%<"
      or " Proposal: change it as you like %m%<",
  })
end

function Proposal:dispose()
  self.disposed = true
  if self.tab then
    self.tab:close()
  end
  self.sides:release(self.sent)
end

return Proposal
