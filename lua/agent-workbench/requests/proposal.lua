-- Shows a proposed edit as a two-way diff, and sends the user's answer.
local Chat = require("agent-workbench.chat")
local DiffTab = require("agent-workbench.ui.diff_tab")
local Sides = require("agent-workbench.requests.sides")
local bar = require("agent-workbench.ui.highlights").bar
local config = require("agent-workbench.core.config")
local daemon = require("agent-workbench.daemon")
local drafts = require("agent-workbench.chat.drafts")
local heading = require("agent-workbench.requests.heading")
local hunks = require("agent-workbench.ui.hunks")
local keys = require("agent-workbench.ui.keys")
local notes = require("agent-workbench.requests.notes")
local notify = require("agent-workbench.ui.notify")
local paint = require("agent-workbench.ui.paint")
local remote_files = require("agent-workbench.editor.remote_files")
local unsent = require("agent-workbench.prompt.unsent")
local windows = require("agent-workbench.ui.windows")

---@class AgentWorkbench.Proposal: AgentWorkbench.Surface
---@field protected request AgentWorkbench.Request
---@field protected sides AgentWorkbench.Sides
---@field protected tab? AgentWorkbench.DiffTab
---@field private guard? AgentWorkbench.Guard
---@field protected disposed? boolean
---@field private answering? boolean
---@field private note? string The note that was last typed, which is offered again if its answer failed.
---@field private sent? string The text that went with the last answer.
local Proposal = {}
Proposal.__index = Proposal

local FIXED = "Only the agent can apply this patch, as when one deletes or moves a file, so you cannot change it."

---@param request AgentWorkbench.Request
---@return AgentWorkbench.Proposal
function Proposal.new(request)
  return setmetatable({ request = request }, Proposal):with_sides(request.path or "")
end

---@protected
---@param path string The name that gives the text its filetype.
---@return AgentWorkbench.Proposal
function Proposal:with_sides(path)
  self.sides = Sides.new(path, function(buf)
    local chat = Chat.of_session(self.request.session)
    remote_files.mark(buf, { host = self.request.host, cwd = chat and chat.session.cwd or vim.fs.dirname(path) })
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
      self:reload()
    end
  end)
end

--- Gives the user back, as a prompt, the notes that no answer has taken to the agent.
---@package
---@param line_notes? table[]
function Proposal:give_back_notes(line_notes)
  if not line_notes then
    return
  end
  local lines = { ("Notes on “%s”:"):format(self.request.title) }
  for _, note in ipairs(line_notes) do
    local place = note.first == note.last and "Line " .. note.first or ("Lines %d-%d"):format(note.first, note.last)
    table.insert(lines, ("%s of the %s: %s"):format(place, note.side == "after" and "proposal" or "file", note.text))
  end
  local draft, reason =
    { text = table.concat(lines, "\n"), attachments = {} }, "The request closed before your notes were sent."
  local chat = Chat.of_session(self.request.session)
  if chat then
    unsent.give_back(chat, draft, reason, notify.warn)
  else
    local host = self.request.host
    drafts.leave(host and drafts.scope_on(host) or vim.fn.getcwd(), draft)
    notify.warn(("%s The next chat that you open%s has them."):format(reason, host and " on " .. host or ""))
  end
end

---@protected
---@param answer table
function Proposal:answer(answer)
  if self.answering then
    return
  end
  local sides = self.sides
  self.answering, self.sent = true, sides:text()
  local params =
    { request = self.request.id, text = self.sent, basis = sides.held.basis, lineNotes = sides:line_notes() }
  daemon.call("requests.answer", vim.tbl_extend("error", answer, params), function(_, problem, code)
    if problem and not self.disposed then
      self.answering = false
      -- A text that never reached its host is still only in the buffer.
      self.sent = code ~= daemon.HOST_UNREACHABLE and self.sent or nil
      notify.error(problem)
    elseif problem then
      if self.request.host then
        sides:show_unused(params.text)
      end
      self:give_back_notes(params.lineNotes)
    end
  end)
end

--- Returns what each of the options `diff.keys.NAME` does, by name, and any descriptions that replace the options' own.
---@protected
---@return table<string, fun()>, table<string, string>
function Proposal:commands()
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
      vim.ui.input({ prompt = "Note for the agent: ", default = self.note }, function(note)
        self.note = note or self.note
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
  return runs, {}
end

---@package
---@return AgentWorkbench.Binding[]
function Proposal:bindings()
  local bindings, runs, descriptions = {}, self:commands()
  for _, option in ipairs(require("agent-workbench.core.options")) do
    local name = option.name:match("^diff%.keys%.(.*)")
    local modes = name == "edit_note" and { "n", "x" } or "n"
    local binding = runs[name]
      and { key = config.get(option.name), modes = modes, desc = descriptions[name] or option.desc }
    if binding then
      function binding.run()
        if not self.guard or self.guard:takes_answer(keys.all_of({ binding })) then
          runs[name]()
        end
      end
      table.insert(bindings, binding)
    end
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
    on_loaded()
  end)
end

---@package
function Proposal:reload()
  self:load(function()
    self:label()
  end)
end

---@protected
---@return AgentWorkbench.DiffTab
function Proposal:create_tab()
  local tab = DiffTab.open(self.sides.bufs.before, self.sides.bufs.after)
  tab:keep_changes_visible()
  return tab
end

---@package
---@param guard? AgentWorkbench.Guard
function Proposal:open_tab(guard)
  local tab = self:create_tab()
  self.tab, self.guard = tab, guard
  function tab.arrange()
    self:label()
  end
  local function close()
    tab:close()
  end
  if guard then
    local answer_keys = keys.all_of(self:bindings())
    guard:protect({ buf = self.sides.bufs.after, close = close, on_changed = tab.arrange, answer_keys = answer_keys })
  end
end

---@param guard? AgentWorkbench.Guard
function Proposal:show(guard)
  self:load(function()
    if not self:is_shown() then
      if guard and not guard:may_open() then
        return
      end
      self:open_tab(guard)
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
  -- The update arrives before the answer's own error, and the user may answer again as soon as they see it.
  self.answering = self.answering and not request.problem
  if self:is_shown() then
    self:label()
    -- After a conflict, both sides have changed.
    self:reload()
  end
end

--- Returns words such as "+3 -1 in 2 places", so that a change that is scrolled out of sight is not missed.
---@param held { before?: string, after: string }
---@return string
local function size_of(held)
  local all, added, removed = hunks.whole({ before = held.before or "", after = held.after }), 0, 0
  for _, hunk in ipairs(all) do
    added, removed = added + hunk.after.count, removed + hunk.before.count
  end
  return ("+%d -%d%s"):format(added, removed, #all > 1 and (" in %d places"):format(#all) or "")
end

--- Returns the words that follow the title, the hints for the keys, and the status line of the proposal's window.
---@protected
---@return string size, string hints, string status
function Proposal:wording()
  local accept, reject = keys.label(config.get("diff.keys.accept")), keys.label(config.get("diff.keys.reject"))
  return " · " .. size_of(self.sides.held),
    bar(accept .. " accept", "Success") .. "  " .. bar(reject .. " reject", "Error"),
    self.request.fixed and "Patch: accept or reject it as it is" or "Proposal: change it as you like %m"
end

--- Brings the header, the bars and the tab's name up to date. The keys are named only once they work.
---@package
function Proposal:label()
  if not self:is_shown() then
    return
  end
  local request, is_armed = self.request, not self.guard or self.guard:is_armed()
  vim.bo[self.sides.bufs.after].modifiable = is_armed and not request.fixed
  local title = request.title .. heading.place(request)
  local session, last_words = heading.origin(request, vim.o.columns - 2)
  local size, hints, status = self:wording()
  local lines = { paint.styled({ { " " .. title, "Heading" }, { size } }) }
  for _, paragraph in ipairs({
    { session, "Dim" },
    { last_words },
    { request.problem or request.warning or "", "Error" },
    { request.fixed and FIXED or "", "Note" },
    heading.call_details(request),
  }) do
    for row in vim.gsplit(paragraph[1], "\n", { trimempty = true }) do
      table.insert(lines, paint.styled({ { " " .. row, paragraph[2] } }))
    end
  end
  self.tab:set_header(title, lines)
  if self.tab.left then
    windows.set_options(self.tab.left, {
      winbar = self.sides.held.before and " Now%<" or " No such file yet%<",
      statusline = " %<" .. bar(request.title),
    })
  end
  local more = self.guard and self.guard:needs_escape() and "  <Esc> move, edit" or "  ? keys"
  windows.set_options(self.tab.right, {
    winbar = " " .. (is_armed and hints .. more or bar("What you type still goes to the prompt", "Dim")) .. "%<",
    statusline = " " .. status .. "%<",
  })
end

function Proposal:dispose()
  self.disposed = true
  local unsent_notes = not self.answering and self.sides:line_notes() or nil
  if self.tab then
    self.tab:close()
  end
  self.sides:release(self.sent)
  self:give_back_notes(unsent_notes)
end

return Proposal
