-- A chat: the two buffers through which this editor shows one session.
local History = require("agent-workbench.chat.history")
local config = require("agent-workbench.config")
local daemon = require("agent-workbench.daemon")
local notify = require("agent-workbench.notify")
local windows = require("agent-workbench.windows")

--- Looks a session up or creates one.
---@alias AgentWorkbench.Finder fun(callback: AgentWorkbench.Callback)

---@class AgentWorkbench.Chat
---@field history AgentWorkbench.History
---@field prompt integer The prompt buffer.
---@field session? AgentWorkbench.Session Absent until it is found: the windows open without waiting.
---@field unloaded_draft? string What the prompt held when :edit or :bdelete unloaded it.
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

--- Unsent text whose chat has closed.
local left_drafts = {}

---@param text string
function Chat.leave_draft(text)
  left_drafts[#left_drafts + 1] = text:find("%S") and text or nil
end

---@param find AgentWorkbench.Finder
---@return AgentWorkbench.Chat
function Chat.new(find)
  local prompt = windows.buffer("prompt")
  vim.bo[prompt].filetype = "agent-workbench-prompt"
  windows.fill(prompt, table.concat(left_drafts, "\n\n"))
  left_drafts = {}
  local self = setmetatable({ history = History.new(), prompt = prompt, find = find, shown = true }, Chat)
  Chat.all[self.history.buf] = self
  return self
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
---@param callback fun(problem?: string)
function Chat:attach(callback)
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
    end
    for _, each in ipairs(waiting) do
      each(problem or (not self.session and "The chat was closed." or nil))
    end
  end)
end

---@package
function Chat:load()
  local params = { session = self.session.id, showThinking = config.get("show_thinking") }
  daemon.call("history.open", params, function(view, problem)
    if problem then
      notify.error(problem)
      return
    end
    self.history:replace(view.lines)
    self:update(view.session)
    if not self.shown then
      daemon.tell("history.show", { session = view.session.id, shown = false })
    end
  end)
end

---@param session AgentWorkbench.Session
function Chat:update(session)
  self.session = session
  local welcome = {
    { "Agent Workbench", "Heading" },
    { "Ask below. Edits and commands wait for your answer.\nThe session goes on when you leave Neovim.", "Dim" },
  }
  welcome[#welcome + 1] = self.hint and { self.hint, "Note" }
  welcome[#welcome + 1] = session.problem and { session.problem, "Error" }
  self.history:explain(welcome)
  Chat.on_change(self)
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
  if self.session and not self.session.live and not self.session.problem then
    daemon.tell("sessions.warm", { session = self.session.id, launch = daemon.launch() })
  end
end

---@return boolean
function Chat:is_busy()
  return self.session ~= nil and (self.session.status == "working" or self.session.status == "attention")
end

--- Only detaches: the session goes on. A draft waits for the next chat.
function Chat:close()
  if not Chat.all[self.history.buf] then
    return
  end
  Chat.all[self.history.buf] = nil
  self.history:forget()
  if self.session then
    daemon.tell("history.close", { session = self.session.id })
  end
  Chat.leave_draft(vim.api.nvim_buf_is_loaded(self.prompt) and windows.text(self.prompt) or self.unloaded_draft or "")
  for _, buf in ipairs({ self.prompt, self.history.buf }) do
    if vim.api.nvim_buf_is_valid(buf) then
      vim.api.nvim_buf_delete(buf, { force = true })
    end
  end
end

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
