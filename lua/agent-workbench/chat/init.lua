-- A chat is the history and prompt buffers through which this editor shows one session.
local History = require("agent-workbench.chat.history")
local Signal = require("agent-workbench.core.signal")
local background = require("agent-workbench.core.background")
local config = require("agent-workbench.core.config")
local daemon = require("agent-workbench.daemon")
local drafts = require("agent-workbench.chat.drafts")
local events = require("agent-workbench.core.events")
local remote = require("agent-workbench.core.remote")
local remote_files = require("agent-workbench.editor.remote_files")
local text = require("agent-workbench.core.text")
local welcome = require("agent-workbench.chat.welcome")
local widgets = require("agent-workbench.chat.widgets")
local notify = require("agent-workbench.ui.notify")
local paint = require("agent-workbench.ui.paint")
local windows = require("agent-workbench.ui.windows")

--- Looks a session up or creates one.
---@alias AgentWorkbench.Finder fun(callback: AgentWorkbench.Callback)

--- A queued prompt that is being edited in the prompt.
---@class AgentWorkbench.QueueEdit
---@field id string
---@field kind string
---@field original AgentWorkbench.Draft
---@field covered AgentWorkbench.Draft What the prompt held before, and holds again once the edit ends.

---@class AgentWorkbench.Chat
---@field history AgentWorkbench.History
---@field prompt integer The prompt buffer.
---@field session? AgentWorkbench.Session Absent until it is found: the windows open without waiting.
---@field has_failed? boolean The last try to find or create the session failed. Sending a prompt tries again.
---@field wanted? string The id of the session that the chat was made for, which is known before the session is found.
---@field host? string The machine that the session runs on, if it is another. It may be known before the session is found.
---@field unloaded_draft? string What the prompt held when :edit or :bdelete unloaded it.
---@field cwd string The workspace's directory when the chat was made.
---@field draft_scope string Where its drafts are kept: under `cwd`, or under a name for its host and project.
---@field package has_adopted? boolean
---@field attachments AgentWorkbench.Attachment[]
---@field attaching? integer How many images the daemon is still preparing.
---@field sending AgentWorkbench.Draft[] The prompts that the daemon has not acknowledged yet.
---@field unsent AgentWorkbench.Draft[] The prompts that neither the prompt nor the queue could take. The tray lists them.
---@field editing? AgentWorkbench.QueueEdit
---@field warned_about? string The text that the daemon has warned about. Sending it again overrides the warning.
---@field prompt_keys AgentWorkbench.Binding[] Set by the prompt, and listed by /help.
---@field private restored? AgentWorkbench.Draft The draft that was last put in the prompt.
---@field notice? { message: string, style: string, over: string } Shown until `typed()` is no longer `over`.
---@field sent_at? integer
---@field files string[] What the session changed, kept at hand for `changed_files()`.
---@field tray? integer The buffer that lists widgets, the queue and attachments.
---@field fill_tray fun(width: integer): integer, string[] Set by the prompt. It updates the tray, and returns its height and key hints.
---@field worksheet? AgentWorkbench.Worksheet
---@field blocks table<string, boolean> The widgets that `on_widget` has turned into blocks.
---@field place? table Where the history was being read when it was hidden.
---@field recall? { entries: string[], index: integer } Entry 0 is what was being typed.
---@field shows_details boolean
---@field commands? { name: string, description?: string, source: string }[]
---@field hint? string It is shown while there is no history.
---@field load_problem? string Why the agent has not sent the turns of a session that began in its own terminal.
---@field private find AgentWorkbench.Finder
---@field private waiting? fun(problem?: string)[]
---@field private shown boolean
---@field private is_loaded? boolean It is false while the history could not be fetched.
---@field private width? integer The width for which the daemon lays the history out.
local Chat = {}
Chat.__index = Chat

local BUSY = { working = true, attention = true }
local SLOW_SEND_MS = 500

--- Every open chat, by its history buffer.
---@type table<integer, AgentWorkbench.Chat>
Chat.all = {}

--- reconcile.lua sets this. It updates the windows of a chat whose state has changed.
---@type fun(chat: AgentWorkbench.Chat)
Chat.on_change = function() end

--- Fires with a chat once it has found its session.
Chat.attached = Signal.new()

--- Fires when a chat has come onto the screen, has left it, or has closed.
Chat.visibility_changed = Signal.new()

---@param find AgentWorkbench.Finder
---@param machine? { host?: string } Where the session runs, if that is known already.
---@return AgentWorkbench.Chat
function Chat.new(find, machine)
  local history = History.new()
  local prompt, cwd = windows.buffer("prompt"), vim.fn.getcwd()
  vim.bo[prompt].filetype = "agent-workbench-prompt"
  local self = setmetatable({ history = history, prompt = prompt, cwd = cwd, find = find, shown = true }, Chat)
  self.attachments, self.sending, self.unsent, self.files, self.blocks = {}, {}, {}, {}, {}
  self.host = machine and machine.host
  self.draft_scope = self.host and drafts.scope_on(self.host) or cwd
  if machine then
    self:adopt_drafts()
  end
  self.shows_details = config.get("expand_startup_details")
  Chat.all[self.history.buf] = self
  return self
end

--- Takes the drafts that a closed chat left in this one's scope. The first goes into the prompt, if that is empty.
---@package
function Chat:adopt_drafts()
  local has_company = vim.iter(pairs(Chat.all)):any(function(_, other)
    return other ~= self and other.has_adopted and other.draft_scope == self.draft_scope
  end)
  local adopted = drafts.adopt(self.draft_scope, self.prompt, not has_company)
  if adopted[1] and vim.api.nvim_buf_is_loaded(self.prompt) and drafts.is_blank(self:draft()) then
    local draft = table.remove(adopted, 1)
    self.restored, self.attachments = draft, vim.list_slice(draft.attachments)
    self.notice = draft.text ~= "" and { message = "An unsent draft was restored.", style = "Note", over = draft.text }
      or nil
    windows.fill(self.prompt, draft.text)
    if vim.api.nvim_get_current_buf() == self.prompt then
      vim.fn.cursor(vim.fn.line("$"), vim.v.maxcol)
    end
  end
  self.has_adopted = true
  vim.list_extend(self.unsent, adopted)
end

--- Keeps the drafts with the session's project from now on, so that they never turn up in a chat on another machine.
---@package
function Chat:settle_drafts()
  local before = self.draft_scope
  self.draft_scope = self.host and drafts.scope_on(self.host, remote.project_of(self.session)) or self.cwd
  if self.draft_scope == before and self.has_adopted then
    return
  end
  self:adopt_drafts()
  self:edited()
  if self.draft_scope ~= before then
    -- The old file goes only once the new one is written.
    drafts.save_now()
    drafts.release(before, self.prompt, {})
  end
end

--- Returns the chat that a history, prompt, tray or worksheet buffer belongs to.
---@param buf integer
---@return AgentWorkbench.Chat?
function Chat.of_buffer(buf)
  buf = buf == 0 and vim.api.nvim_get_current_buf() or buf
  for history, chat in pairs(Chat.all) do
    if buf == history or buf == chat.prompt or buf == chat.tray or chat:worksheet_in(buf) then
      return chat
    end
  end
end

---@param id string
---@return AgentWorkbench.Chat?
function Chat.of_session(id)
  for _, chat in pairs(Chat.all) do
    if chat.session and chat.session.id == id then
      return chat
    end
  end
end

--- Calls back once the chat has its session, or with the reason why it has none.
---@param callback? fun(problem?: string)
function Chat:attach(callback)
  callback = callback or function() end
  if self.session then
    callback()
    return
  elseif self.waiting then
    table.insert(self.waiting, callback)
    return
  end
  self.waiting, self.has_failed = { callback }, nil
  self.find(function(session, problem)
    local waiting = self.waiting or {}
    self.waiting = nil
    if problem then
      self.has_failed = true
      self.history:show_placeholder({ { problem, "Error" } })
      Chat.on_change(self)
    elseif Chat.all[self.history.buf] then
      self.session, self.host = session, session.host
      self:settle_drafts()
      self:load()
      Chat.attached:emit(self)
    end
    for _, each in ipairs(waiting) do
      each(problem or (not self.session and "The chat was closed." or nil))
    end
  end)
end

--- Returns whether the chat is still waiting for its session.
---@return boolean
function Chat:is_attaching()
  return self.waiting ~= nil
end

---@return boolean
function Chat:is_open()
  return Chat.all[self.history.buf] ~= nil
end

--- Returns the width that the history should fit. Another plugin that draws the answers needs them as plain Markdown.
---@private
---@return integer?
function Chat:wanted_width()
  return not paint.drawn_by_plugin[self.history.buf] and (self.history:text_width() or self.width or vim.o.columns)
    or nil
end

--- Has the daemon lay the history out again if its window's width has changed.
---@package
function Chat:fit_width()
  local width = self:wanted_width()
  if self.session and width ~= self.width then
    self.width = width
    daemon.tell("history.resize", { session = self.session.id, width = width })
  end
end

---@package
function Chat:load()
  self.width = self:wanted_width()
  local params = { session = self.session.id, showThinking = config.get("show_thinking"), width = self.width }
  if self.host then
    welcome.show_absent(self)
    Chat.on_change(self)
  end
  self.is_loaded = nil
  daemon.call("history.open", params, function(view, problem, code)
    self.is_loaded = view ~= nil
    if not view then
      if code == daemon.HOST_UNREACHABLE then
        welcome.show_absent(self, problem)
        -- The session that the chat was opened with may be from just before the host went.
        daemon.call("sessions.get", { session = params.session }, function(session)
          if session and session.unreachable and self:is_open() then
            self:update(session)
          end
        end)
      else
        notify.error(problem or "")
      end
      return
    end
    self.history:replace(view.lines)
    self.load_problem = nil
    self:update(view.session)
    if view.session.unloaded then
      self:load_turns()
    end
    self:list_files()
    if not self.shown then
      daemon.tell("history.show", { session = view.session.id, shown = false })
    end
  end)
end

--- Has the agent send the turns of a session that began in its own terminal.
---@package
function Chat:load_turns()
  daemon.call("sessions.load", { session = self.session.id }, function(_, problem)
    if problem and self:is_open() then
      self.load_problem = "The session's turns could not be loaded. " .. problem
      welcome.show(self)
    end
  end)
end

---@package
function Chat:list_files()
  daemon.call("sessions.files", { session = self.session.id }, function(files)
    self.files = files or self.files
  end)
end

---@param session AgentWorkbench.Session
function Chat:update(session)
  local before = self.session or session
  self.session = session
  remote_files.remember(session)
  for _, buf in ipairs({ self.history.buf, self.prompt }) do
    remote_files.mark(buf, session)
  end
  if self.is_loaded == false and not session.unreachable then
    self:load()
  end
  if vim.api.nvim_buf_is_loaded(self.history.buf) then
    windows.rename(self.history.buf, session.id .. "/" .. text.fitted(text.title_of(session), 30):gsub("/", " "))
  end
  welcome.show(self)
  widgets.update(self, before.widgets)
  Chat.on_change(self)
  events.emit("SessionChanged", session)
  if before.turnStartedAt and before.turnStartedAt ~= session.turnStartedAt then
    -- Listeners of the event must find all of the turn in the buffer.
    self.history:flush()
    events.emit("TurnEnded", session)
  end
  -- A check or another attempt may follow a turn, so this waits until the session has settled.
  local has_settled = BUSY[before.status] and not BUSY[session.status]
  if has_settled and session.unread and config.get("attention.notify_on_completion") then
    local outcome = session.lastTurn and session.lastTurn.outcome or "completed"
    notify.session_news(outcome == "completed" and "INFO" or "WARN", session, "ended its turn: " .. outcome)
  end
  if session.turnStartedAt and session.turnStartedAt ~= before.turnStartedAt then
    events.emit("TurnStarted", session)
  end
end

--- Returns what the prompt holds. A draft that came back and has not been changed still has its id.
---@return AgentWorkbench.Draft
function Chat:draft()
  local typed = vim.api.nvim_buf_is_loaded(self.prompt) and windows.text(self.prompt) or self.unloaded_draft or ""
  local draft = { text = typed, attachments = vim.list_slice(self.attachments) }
  draft.id = self.restored and drafts.are_equal(draft, self.restored) and self.restored.id or nil
  return draft
end

--- Replaces the prompt's text and images.
---@param draft AgentWorkbench.Draft
function Chat:show_draft(draft)
  self.restored, self.attachments = draft, vim.list_slice(draft.attachments)
  self:set_text(draft.text)
  if vim.api.nvim_get_current_buf() == self.prompt then
    vim.fn.cursor(vim.fn.line("$"), vim.v.maxcol)
  end
end

--- Returns the queued prompt that is being edited as a draft of the same kind, or nothing if it is unchanged.
---@return AgentWorkbench.Draft?
function Chat:edited_queue_item()
  local draft, edit = self:draft(), self.editing
  if edit and not drafts.are_equal(draft, edit.original) then
    return edit.kind == "message" and drafts.as_message(draft) or draft
  end
end

--- Tells the daemon that a queued prompt is no longer being edited here, so that the queue can go on.
---@param id string
function Chat:release_queue_item(id)
  daemon.tell("queue.endEdit", { session = self.session.id, item = id })
end

--- Returns every prompt that would be lost with this editor. The one that belongs in the prompt comes first.
---@return AgentWorkbench.Draft[]
function Chat:all_drafts()
  local all = {}
  all[#all + 1] = self.recall and self.recall.index > 0 and { text = self.recall.entries[0], attachments = {} } or nil
  all[#all + 1] = self.editing and self.editing.covered or self:draft()
  all[#all + 1] = self:edited_queue_item()
  return vim.tbl_filter(function(draft)
    return not drafts.is_blank(draft)
  end, vim.list_extend(vim.list_extend(all, self.sending), self.unsent))
end

--- Call this after changing the prompt's text or attachments. It saves the draft and updates the windows.
function Chat:edited()
  if not Chat.all[self.history.buf] then
    return
  end
  drafts.save_soon(self.draft_scope, self.prompt, function()
    return self:all_drafts()
  end)
  Chat.on_change(self)
end

--- Returns all text in the prompt and the worksheet's input, so that a change to either can be noticed.
---@return string
function Chat:typed()
  return windows.text(self.prompt) .. (self.worksheet and self.worksheet.sheet:input() or "")
end

--- Returns the worksheet if `buf` is its buffer.
---@param buf integer
---@return AgentWorkbench.Worksheet?
function Chat:worksheet_in(buf)
  return self.worksheet and self.worksheet.sheet.buf == buf and self.worksheet or nil
end

--- Shows a message over the prompt until the user types on. On the command line, "-- INSERT --" would replace it.
---@param message string
---@param style string
function Chat:show_notice(message, style)
  self.notice = { message = message, style = style, over = self:typed() }
  Chat.on_change(self)
end

--- Replaces the prompt's text in a way that the user can undo.
---@param typed string
function Chat:set_text(typed)
  vim.api.nvim_buf_set_lines(self.prompt, 0, -1, false, vim.split(typed, "\n"))
  self:edited()
end

--- Tells the daemon whether a window shows the chat. It sends no lines for a hidden one.
---@param shown boolean
function Chat:set_shown(shown)
  local is_change = shown ~= self.shown
  self.shown = shown
  if is_change and self.session then
    daemon.tell("history.show", { session = self.session.id, shown = shown })
    Chat.visibility_changed:emit()
  end
end

---@return boolean
function Chat:is_shown()
  return self.shown
end

--- Shows the end of the history in every window that has it, and in the next one that will.
function Chat:scroll_to_end()
  self.place = nil
  for _, win in ipairs(vim.fn.win_findbuf(self.history.buf)) do
    windows.scroll_to_end(win)
  end
end

--- Starts the agent, so that it is ready when the prompt is.
function Chat:warm()
  local session = self.session
  if session and session.capabilities.prompts and not (session.live or session.problem or session.unreachable) then
    daemon.tell("sessions.warm", { session = session.id })
  end
end

--- Returns whether what is being sent has been on its way to a host for long enough to show that.
---@return boolean
function Chat:is_waiting_for_host()
  return self.host ~= nil and vim.uv.now() - (self.sent_at or 0) >= SLOW_SEND_MS
end

---@return boolean
function Chat:is_busy()
  return #self.sending > 0
    or self.session ~= nil and (self.session.status == "working" or self.session.status == "attention")
end

--- Deletes the chat's buffers. The session goes on, and a draft waits for the next chat.
function Chat:close()
  if not Chat.all[self.history.buf] then
    return
  end
  Chat.all[self.history.buf] = nil
  self.history:forget()
  if self.worksheet then
    self.worksheet:close()
  end
  if self.editing then
    self:release_queue_item(self.editing.id)
  end
  if self.session then
    daemon.tell("history.close", { session = self.session.id })
  end
  drafts.release(self.draft_scope, self.prompt, self:all_drafts())
  for _, buf in ipairs({ self.prompt, self.history.buf, self.tray }) do
    if vim.api.nvim_buf_is_valid(buf) then
      vim.api.nvim_buf_delete(buf, { force = true })
    end
  end
  Chat.visibility_changed:emit()
  events.emit("SessionClosed", self.session)
end

function notify.show_inline(message, style)
  local is_typing = vim.fn.mode() == "i" and windows.is_in_input()
  local is_short = #message < 2 * vim.fn.winwidth(0) and not message:find("\n")
  local chat = is_typing and is_short and Chat.of_buffer(0)
  if chat then
    chat:show_notice(message, style)
  end
  return chat and true or false
end

require("agent-workbench.daemon.build").succeeded:listen(function()
  for _, chat in pairs(Chat.all) do
    chat:attach()
  end
end)

vim.api.nvim_create_autocmd({ "WinResized", "VimResized", "BufWinEnter", "TabEnter" }, {
  group = vim.api.nvim_create_augroup("agent-workbench.width", {}),
  callback = background.wrap(function()
    for _, chat in pairs(Chat.all) do
      chat:fit_width()
    end
  end),
})

-- Neovim reports no change of text while keys are waiting, so the last ones before :quit may not have been saved.
vim.api.nvim_create_autocmd("VimLeavePre", {
  group = vim.api.nvim_create_augroup("agent-workbench.drafts", {}),
  callback = function()
    for _, chat in pairs(Chat.all) do
      drafts.save_soon(chat.draft_scope, chat.prompt, function()
        return chat:all_drafts()
      end)
    end
    drafts.save_now()
  end,
})

daemon.on("history.changed", function(changed)
  local chat = Chat.of_session(changed.session)
  if chat then
    chat.history:apply(changed.splices)
  end
end)

daemon.on("session.changed", function(session)
  local chat = Chat.of_session(session.id)
  if chat then
    chat:update(session)
  end
end)

daemon.on("files.changed", function(changed)
  local chat = changed.session and Chat.of_session(changed.session)
  if chat then
    chat:list_files()
  end
end)

daemon.on("connected", function()
  for _, chat in pairs(Chat.all) do
    if chat.session then
      chat:load()
    end
  end
end)

daemon.on("disconnected", function()
  for _, chat in pairs(Chat.all) do
    Chat.on_change(chat)
  end
end)

return Chat
