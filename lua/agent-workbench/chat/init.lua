-- A chat: the two buffers through which this editor shows one session.
local History = require("agent-workbench.chat.history")
local Signal = require("agent-workbench.core.signal")
local config = require("agent-workbench.core.config")
local daemon = require("agent-workbench.daemon")
local drafts = require("agent-workbench.chat.drafts")
local events = require("agent-workbench.core.events")
local text = require("agent-workbench.core.text")
local welcome = require("agent-workbench.chat.welcome")
local widgets = require("agent-workbench.chat.widgets")
local notify = require("agent-workbench.ui.notify")
local windows = require("agent-workbench.ui.windows")

--- Looks a session up or creates one.
---@alias AgentWorkbench.Finder fun(callback: AgentWorkbench.Callback)

---@class AgentWorkbench.Chat
---@field history AgentWorkbench.History
---@field prompt integer The prompt buffer.
---@field session? AgentWorkbench.Session Absent until it is found: the windows open without waiting.
---@field unloaded_draft? string What the prompt held when :edit or :bdelete unloaded it.
---@field cwd string The workspace's directory when the chat was made.
---@field attachments AgentWorkbench.Attachment[]
---@field attaching? integer How many images the daemon is still preparing.
---@field sending { text: string, attachments?: AgentWorkbench.Attachment[] }[] Not yet acknowledged.
---@field notice? { message: string, style: string, over: string } Shown until `typed()` is no longer `over`.
---@field sent_at? integer
---@field files string[] What the session changed, kept at hand for `changed_files()`.
---@field tray? integer The buffer that lists widgets, the queue and attachments.
---@field fill_tray fun(width: integer): integer Set by the prompt. It updates the tray, and returns its number of rows.
---@field worksheet? AgentWorkbench.Worksheet
---@field blocks table<string, boolean> The widgets that `on_widget` has turned into blocks.
---@field place? table Where the history was being read when it was hidden.
---@field recall? { entries: string[], index: integer } Entry 0 is what was being typed.
---@field shows_details boolean
---@field commands? { name: string, description?: string, source: string }[]
---@field hint? string Said while there is no history.
---@field private find AgentWorkbench.Finder
---@field private waiting? fun(problem?: string)[]
---@field private shown boolean
local Chat = {}
Chat.__index = Chat

--- By history buffer.
---@type table<integer, AgentWorkbench.Chat>
Chat.all = {}

--- Set by whoever shows chats.
---@type fun(chat: AgentWorkbench.Chat)
Chat.on_change = function() end

--- Fires with a chat once it has found its session.
Chat.attached = Signal.new()

---@param find AgentWorkbench.Finder
---@return AgentWorkbench.Chat
function Chat.new(find)
  local history = History.new()
  local prompt, cwd = windows.buffer("prompt"), vim.fn.getcwd()
  vim.bo[prompt].filetype = "agent-workbench-prompt"
  local self = setmetatable({ history = history, prompt = prompt, cwd = cwd, find = find, shown = true }, Chat)
  local has_company = vim.iter(pairs(Chat.all)):any(function(_, other)
    return other.cwd == cwd
  end)
  local draft = drafts.adopt(cwd, prompt, not has_company)
  self.notice = draft.text ~= "" and { message = "An unsent draft was restored.", style = "Note", over = draft.text }
    or nil
  windows.fill(prompt, draft.text)
  self.attachments, self.sending, self.files, self.blocks = draft.attachments, {}, {}, {}
  self.shows_details = config.get("expand_startup_details")
  Chat.all[self.history.buf] = self
  return self
end

--- The chat that a history, prompt, tray or worksheet belongs to.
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
  self.waiting = { callback }
  self.find(function(session, problem)
    local waiting = self.waiting or {}
    self.waiting = nil
    if problem then
      self.history:explain({ { problem, "Error" } })
    elseif Chat.all[self.history.buf] then
      self.session = session
      self:load()
      Chat.attached:emit(self)
    end
    for _, each in ipairs(waiting) do
      each(problem or (not self.session and "The chat was closed." or nil))
    end
  end)
end

---@package
function Chat:load()
  local params = { session = self.session.id, showThinking = config.get("show_thinking") }
  daemon.ask("history.open", params, function(view)
    self.history:replace(view.lines)
    self:update(view.session)
    self:list_files()
    if not self.shown then
      daemon.tell("history.show", { session = view.session.id, shown = false })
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
  if vim.api.nvim_buf_is_loaded(self.history.buf) then
    windows.rename(self.history.buf, session.id .. "/" .. text.fitted(text.title_of(session), 30):gsub("/", " "))
  end
  welcome.show(self)
  widgets.follow(self, before.widgets)
  Chat.on_change(self)
  events.emit("SessionChanged", session)
  if before.turnStartedAt and before.turnStartedAt ~= session.turnStartedAt then
    -- Whoever hears of the end finds all of the turn in the buffer.
    self.history:flush()
    events.emit("TurnEnded", session)
    if session.unread and not session.turnStartedAt and config.get("attention.notify_on_completion") then
      local outcome = session.lastTurn and session.lastTurn.outcome or "completed"
      notify.about(outcome == "completed" and "INFO" or "WARN", session, "ended its turn: " .. outcome)
    end
  end
  if session.turnStartedAt and session.turnStartedAt ~= before.turnStartedAt then
    events.emit("TurnStarted", session)
  end
end

--- All that would be lost with the editor: also what the daemon has yet to take, and what a recalled prompt covers.
---@return AgentWorkbench.Draft
function Chat:draft()
  local texts, attachments = {}, vim.list_slice(self.attachments)
  for _, sent in ipairs(self.sending) do
    table.insert(texts, sent.text)
    vim.list_extend(attachments, sent.attachments or {})
  end
  texts[#texts + 1] = self.recall and self.recall.index > 0 and self.recall.entries[0] or nil
  texts[#texts + 1] = vim.api.nvim_buf_is_loaded(self.prompt) and windows.text(self.prompt) or self.unloaded_draft
  texts = vim.tbl_filter(function(each)
    return each:find("%S") ~= nil
  end, texts)
  return { text = table.concat(texts, "\n\n"):gsub("^[!/]", texts[2] and " %0" or "%0"), attachments = attachments }
end

--- The prompt's text or attachments have changed.
function Chat:edited()
  if not Chat.all[self.history.buf] then
    return
  end
  drafts.save_soon(self.cwd, self.prompt, function()
    return self:draft()
  end)
  Chat.on_change(self)
end

--- Changes whenever the user writes anything in this chat.
---@return string
function Chat:typed()
  return windows.text(self.prompt) .. (self.worksheet and self.worksheet.sheet:input() or "")
end

--- The worksheet, if `buf` is its buffer.
---@param buf integer
---@return AgentWorkbench.Worksheet?
function Chat:worksheet_in(buf)
  return self.worksheet and self.worksheet.sheet.buf == buf and self.worksheet or nil
end

--- A message in the command line would not outlast Insert mode's own.
---@param message string
---@param style string
function Chat:tell(message, style)
  self.notice = { message = message, style = style, over = self:typed() }
  Chat.on_change(self)
end

--- Can be undone.
---@param typed string
function Chat:set_text(typed)
  vim.api.nvim_buf_set_lines(self.prompt, 0, -1, false, vim.split(typed, "\n"))
  self:edited()
end

--- The daemon sends nothing for a chat that no window shows.
---@param shown boolean
function Chat:set_shown(shown)
  if shown ~= self.shown and self.session then
    daemon.tell("history.show", { session = self.session.id, shown = shown })
  end
  self.shown = shown
end

--- Starts the agent, so that it is ready when the prompt is.
function Chat:warm()
  if self.session and self.session.capabilities.prompts and not self.session.live and not self.session.problem then
    daemon.tell("sessions.warm", { session = self.session.id, launch = daemon.launch() })
  end
end

---@return boolean
function Chat:is_busy()
  return #self.sending > 0
    or self.session ~= nil and (self.session.status == "working" or self.session.status == "attention")
end

--- Only detaches: the session goes on. A draft waits for the next chat.
function Chat:close()
  if not Chat.all[self.history.buf] then
    return
  end
  Chat.all[self.history.buf] = nil
  self.history:forget()
  if self.worksheet then
    self.worksheet:close()
  end
  if self.session then
    daemon.tell("history.close", { session = self.session.id })
  end
  drafts.release(self.cwd, self.prompt, self:draft())
  for _, buf in ipairs({ self.prompt, self.history.buf, self.tray }) do
    if vim.api.nvim_buf_is_valid(buf) then
      vim.api.nvim_buf_delete(buf, { force = true })
    end
  end
  events.emit("SessionClosed", self.session)
end

function notify.show_inline(message, style)
  local is_typing = vim.fn.mode() == "i" and windows.is_in_input()
  local is_short = #message < 2 * vim.fn.winwidth(0) and not message:find("\n")
  local chat = is_typing and is_short and Chat.of_buffer(0)
  if chat then
    chat:tell(message, style)
  end
  return chat and true or false
end

require("agent-workbench.daemon.build").succeeded:listen(function()
  for _, chat in pairs(Chat.all) do
    chat:attach()
  end
end)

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
