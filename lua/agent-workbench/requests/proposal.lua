-- A proposed edit as a two-way diff: the file on the left, and on the right the proposal, which the user may change.
local DiffTab = require("agent-workbench.requests.diff_tab")
local bar = require("agent-workbench.highlights").bar
local config = require("agent-workbench.config")
local daemon = require("agent-workbench.daemon")
local keys = require("agent-workbench.keys")
local notes = require("agent-workbench.requests.notes")
local notify = require("agent-workbench.notify")
local windows = require("agent-workbench.windows")

---@class AgentWorkbench.Proposal: AgentWorkbench.Surface
---@field private request AgentWorkbench.Request
---@field private bufs? { before: integer, after: integer }
---@field private texts { before?: string, after: string } As the daemon holds them.
---@field private tab? AgentWorkbench.DiffTab
---@field private loading? boolean
---@field private disposed? boolean
---@field private answered? string The text that went with an answer which is under way or carried out.
local Proposal = {}
Proposal.__index = Proposal

---@param request AgentWorkbench.Request
---@return AgentWorkbench.Proposal
function Proposal.new(request)
  return setmetatable({ request = request }, Proposal)
end

---@param buf integer
---@param text string
local function fill(buf, text)
  local modifiable, undolevels = vim.bo[buf].modifiable, vim.bo[buf].undolevels
  -- Without undo, or one `u` too many would empty the proposal.
  vim.bo[buf].modifiable, vim.bo[buf].undolevels = true, -1
  vim.api.nvim_buf_set_lines(buf, 0, -1, false, vim.split((text:gsub("\n$", "")), "\n"))
  vim.bo[buf].modifiable, vim.bo[buf].undolevels, vim.bo[buf].modified = modifiable, undolevels, false
end

--- What the right side holds now.
---@private
---@return string
function Proposal:text()
  local text, held = windows.text(self.bufs.after), self.texts.after
  if text == held:gsub("\n$", "") then
    return held
  end
  return text .. (text ~= "" and (held == "" or vim.endswith(held, "\n")) and "\n" or "")
end

--- Saving keeps the user's version in the daemon. It is not an answer.
---@private
function Proposal:save()
  local buf, text = self.bufs.after, self:text()
  vim.bo[buf].modified = false
  if self.answered or text == self.texts.after then
    return
  end
  daemon.call("requests.revise", { request = self.request.id, text = text }, function(_, problem)
    if not problem then
      self.texts.after = text
    elseif not self.disposed and vim.api.nvim_buf_is_loaded(buf) then
      vim.bo[buf].modified = true
      notify.error(problem)
    end
  end)
end

---@private
---@param answer table
function Proposal:answer(answer)
  if self.answered then
    return
  end
  local line_notes = {}
  for _, side in ipairs({ "before", "after" }) do
    for _, note in ipairs(notes.list(self.bufs[side])) do
      table.insert(line_notes, { side = side, first = note.first, last = note.last, text = note.text })
    end
  end
  self.answered = self:text()
  local params = { request = self.request.id, text = self.answered, lineNotes = line_notes[1] and line_notes }
  daemon.call("requests.answer", vim.tbl_extend("error", answer, params), function(_, problem)
    if problem then
      self.answered = nil
      notify.error(problem)
    end
  end)
end

---@private
---@return AgentWorkbench.Binding[]
function Proposal:bindings()
  local runs = {
    accept = function()
      self:answer({ allow = true })
    end,
    accept_session = function()
      self:answer({ allow = true, scope = "session" })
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
      notes.pick({ self.bufs.before, self.bufs.after })
    end,
    expand_context = function()
      self.tab:step_context(1)
    end,
    shrink_context = function()
      self.tab:step_context(-1)
    end,
  }
  local bindings = {}
  for _, option in ipairs(require("agent-workbench.options")) do
    local name = option.name:match("^diff%.keys%.(.*)")
    local modes = name == "edit_note" and { "n", "x" } or "n"
    bindings[#bindings + 1] = name
      and { key = config.get(option.name), modes = modes, desc = option.desc, run = runs[name] }
  end
  return bindings
end

---@private
function Proposal:create_buffers()
  local path = self.request.path --[[@as string]]
  local name = vim.fs.basename(path)
  self.bufs = { before = windows.buffer("before/" .. name, false), after = windows.buffer("proposed/" .. name, false) }
  vim.bo[self.bufs.before].modifiable = false
  vim.bo[self.bufs.after].buftype = "acwrite"
  for side, buf in pairs(self.bufs) do
    local function read()
      fill(buf, self.texts[side] or "")
    end
    read()
    vim.api.nvim_create_autocmd("BufReadCmd", { buffer = buf, callback = read })
    vim.bo[buf].filetype = vim.filetype.match({ filename = path, buf = buf }) or ""
    keys.bind(buf, self:bindings())
  end
  vim.api.nvim_create_autocmd("BufWriteCmd", {
    buffer = self.bufs.after,
    callback = function(write)
      if write.match == vim.api.nvim_buf_get_name(write.buf) then
        self:save()
      else
        notify.error("A proposal cannot be written to a file. Accept it, or yank its text.")
      end
    end,
  })
end

---@private
---@return boolean
function Proposal:has_buffers()
  return self.bufs ~= nil
    and vim.api.nvim_buf_is_loaded(self.bufs.before)
    and vim.api.nvim_buf_is_loaded(self.bufs.after)
end

function Proposal:show()
  if self:is_shown() then
    vim.api.nvim_set_current_win(self.tab.right)
    return
  elseif self:has_buffers() then
    self.tab = DiffTab.open(self.bufs.before, self.bufs.after)
    self:update(self.request)
    return
  elseif self.loading then
    return
  end
  self.loading = true
  daemon.call("requests.proposal", { request = self.request.id }, function(proposal, problem)
    self.loading = false
    if self.disposed then
      return
    elseif problem then
      notify.error(problem)
      return
    end
    self:release_buffers()
    self.texts = proposal
    self:create_buffers()
    self:show()
  end)
end

---@return boolean
function Proposal:is_shown()
  return self.tab ~= nil and self.tab:is_open()
end

---@param request AgentWorkbench.Request
function Proposal:update(request)
  self.request = request
  if not self:is_shown() then
    return
  end
  local accept, reject = keys.label(config.get("diff.keys.accept")), keys.label(config.get("diff.keys.reject"))
  local trouble = request.problem or request.warning
  windows.set_options(self.tab.left, {
    winbar = " " .. (trouble and bar(trouble, "Error") or bar(request.title)) .. "%<",
    statusline = " %<" .. bar(request.title),
  })
  windows.set_options(self.tab.right, {
    winbar = " " .. bar(accept .. " accept", "Success") .. "  " .. bar(reject .. " reject", "Error") .. "  ? keys%<",
    statusline = " Proposal: change it as you like %m%<",
  })
end

--- Changes that the daemon does not hold stay behind, in a listed buffer.
---@private
function Proposal:release_buffers()
  local after = self.bufs and self.bufs.after
  local text = after and vim.api.nvim_buf_is_loaded(after) and self:text()
  if after and text and text ~= self.texts.after and text ~= self.answered then
    local kept = vim.api.nvim_create_buf(true, false)
    vim.api.nvim_buf_set_lines(kept, 0, -1, false, vim.api.nvim_buf_get_lines(after, 0, -1, false))
    notify.warn(("The request closed. Your changes are in :buffer %d"):format(kept))
  end
  for _, buf in pairs(self.bufs or {}) do
    if vim.api.nvim_buf_is_valid(buf) then
      vim.api.nvim_buf_delete(buf, { force = true })
    end
  end
end

function Proposal:dispose()
  self.disposed = true
  if self.tab then
    self.tab:close()
  end
  self:release_buffers()
end

return Proposal
