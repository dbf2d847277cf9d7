-- Keeps the pending requests, and decides when each is put in front of the user.
local Chat = require("agent-workbench.chat")
local Guard = require("agent-workbench.requests.guard")
local KeyRest = require("agent-workbench.ui.key_rest")
local background = require("agent-workbench.core.background")
local config = require("agent-workbench.core.config")
local daemon = require("agent-workbench.daemon")
local layout = require("agent-workbench.chat.layout")
local notify = require("agent-workbench.ui.notify")
local prompt = require("agent-workbench.prompt")

local M = {}

--- Someone who has just sent a prompt may be about to type the next.
local SETTLE_MS = 1000

--- A surface shows one request. Closing its window leaves the request pending.
---@class AgentWorkbench.Surface
---@field show fun(self: AgentWorkbench.Surface, guard?: AgentWorkbench.Guard) With a guard, it opens by itself.
---@field update fun(self: AgentWorkbench.Surface, request: AgentWorkbench.Request)
---@field dispose fun(self: AgentWorkbench.Surface)

---@class AgentWorkbench.PendingRequest
---@field request AgentWorkbench.Request
---@field surface? AgentWorkbench.Surface It is made when the request is first opened.

--- The oldest comes first.
---@type AgentWorkbench.PendingRequest[]
local pending = {}

--- When a request that was on the screen last closed, or the user last pressed a key too soon after that.
local answered_at = -math.huge

---@return number
local function time_until_next_may_open()
  return answered_at + KeyRest.DELAY_MS - vim.uv.now()
end

---@param request AgentWorkbench.Request
---@return boolean
local function opens_in_tab(request)
  return request.kind == "plan" or request.kind == "edit" and request.buffer ~= "edit"
end

---@param entry AgentWorkbench.PendingRequest
---@param guard? AgentWorkbench.Guard
local function open(entry, guard)
  local request = entry.request
  local Surface = request.buffer == "edit" and require("agent-workbench.requests.preview")
    or request.kind == "edit" and require("agent-workbench.requests.proposal")
    or request.kind == "plan" and require("agent-workbench.requests.plan")
    or request.questions and require("agent-workbench.requests.questions")
    or request.form == "editor" and require("agent-workbench.requests.reply")
    or require("agent-workbench.requests.choice")
  entry.surface = entry.surface or Surface.new(entry.request)
  entry.surface:show(guard)
end

---@param session? string
---@return AgentWorkbench.PendingRequest?
local function first_of(session)
  return vim.iter(pending):find(function(entry)
    return entry.request.session == session
  end)
end

---@param chat AgentWorkbench.Chat
---@return boolean
local function is_waiting_in_prompt(chat)
  local mode, buf = vim.api.nvim_get_mode().mode, vim.api.nvim_get_current_buf()
  local worksheet = chat:worksheet_in(buf)
  local is_empty = buf == chat.prompt and prompt.is_empty(chat) or worksheet ~= nil and worksheet:is_user_idle()
  return is_empty and (mode == "i" or mode == "n")
end

--- Opens the session's next request if the user is only waiting in its prompt, and has not put it off.
---@return boolean is_taken_care_of False if the user has to be told of the request.
function M.offer()
  local view = layout.current()
  local chat = view and view.chat
  local entry = chat and chat.session and first_of(chat.session.id)
  if not chat or not entry or entry.surface or not config.get("attention.auto_open_on_prompt_focus") then
    return false
  elseif not is_waiting_in_prompt(chat) then
    return false
  end
  -- A menu takes <C-c> from its first moment, so it stays closed until a second press of the last answer has passed.
  local wait = opens_in_tab(entry.request) and 0 or time_until_next_may_open()
  if wait > 0 then
    background.defer(M.offer, wait)
  else
    local function is_waiting()
      return is_waiting_in_prompt(chat)
    end
    open(entry, Guard.new(is_waiting, time_until_next_may_open() > 0))
  end
  return true
end

--- Tells the user of a request, but only if its session has a chat here or it is about one of this editor's buffers.
---@param request AgentWorkbench.Request
---@param chat? AgentWorkbench.Chat
local function announce(request, chat)
  if request.buffer and require("agent-workbench.editor.buffers").find(request.path) then
    local news = request.buffer == "merge" and "has a conflict:" or "has a proposal:"
    notify.session_news("WARN", { title = vim.fs.basename(request.path) or "" }, news .. " :AgentWorkbenchAttention")
  elseif chat then
    notify.session_news("WARN", chat.session, "needs :AgentWorkbenchAttention")
  end
end

---@param request AgentWorkbench.Request
local function add(request)
  -- A host's request is never about a buffer of this editor, whichever path it names.
  request.buffer = not request.host and request.buffer or nil
  for _, entry in ipairs(pending) do
    if entry.request.id == request.id then
      entry.request = request
      if entry.surface then
        entry.surface:update(request)
      end
      return
    end
  end
  local entry = { request = request }
  table.insert(pending, entry)
  local chat = Chat.of_session(request.session)
  local function present()
    if vim.tbl_contains(pending, entry) and not entry.surface and not M.offer() then
      announce(request, chat)
    end
  end
  local wait = (chat and chat.sent_at or -SETTLE_MS) + SETTLE_MS - vim.uv.now()
  if wait > 0 then
    background.defer(present, wait)
  else
    present()
  end
  require("agent-workbench.core.events").emit("AttentionRequested", request)
end

---@param id string
local function remove(id)
  for index, entry in ipairs(pending) do
    if entry.request.id == id then
      table.remove(pending, index)
      if entry.surface then
        answered_at = vim.uv.now()
        entry.surface:dispose()
      end
      return
    end
  end
end

---@param on_synced? fun()
local function sync(on_synced)
  daemon.ask("requests.list", {}, function(requests)
    for _, request in ipairs(requests) do
      add(request)
    end
    if on_synced then
      on_synced()
    end
  end)
end

--- Opens this tab's oldest request, or else any session's.
---@param options? { from_prompt?: boolean } It is from the prompt when <CR> was pressed in an empty one.
function M.attention(options)
  -- That key also answers a request, so right after an answer it is a second press, or key repeat.
  if options and options.from_prompt and time_until_next_may_open() > 0 then
    answered_at = vim.uv.now()
    return
  end
  local function open_next()
    local view = layout.current()
    local entry = view and view.chat.session and first_of(view.chat.session.id) or pending[1]
    if not entry then
      notify.info("No request is pending.")
      return
    end
    local chat = Chat.of_session(entry.request.session)
    if view and view.chat == chat or entry.request.buffer or entry.surface and opens_in_tab(entry.request) then
      open(entry)
      return
    end
    -- A request makes sense only beside its conversation.
    daemon.ask("sessions.get", { session = entry.request.session }, function(session)
      require("agent-workbench.session.open").switch_to(session)
      if vim.tbl_contains(pending, entry) then
        open(entry)
      end
    end)
  end
  if daemon.is_connected() then
    open_next()
  else
    sync(open_next)
  end
end

---@param id? string
---@return AgentWorkbench.Request?
function M.find(id)
  local found = vim.iter(pending):find(function(entry)
    return entry.request.id == id
  end)
  return found and found.request
end

--- Opens one request where the user is, without its conversation.
---@param id string
function M.open_request(id)
  for _, entry in ipairs(pending) do
    if entry.request.id == id then
      open(entry)
      return
    end
  end
  notify.info("That request is no longer pending.")
end

---@param tab? integer
---@return integer
function M.attention_count(tab)
  local chats = require("agent-workbench.workspace").chats_of(tab or 0)
  return #vim.tbl_filter(function(entry)
    return vim.tbl_contains(chats, Chat.of_session(entry.request.session))
  end, pending)
end

---@param tab? integer
---@return boolean
function M.has_attention(tab)
  return M.attention_count(tab) > 0
end

---@return integer
function M.attention_total()
  return #pending
end

---@return { total_count: integer, current_count: integer, tabs: { tab: integer, count: integer }[] }
function M.attention_state()
  local tabs = vim.tbl_map(function(tab)
    return { tab = tab, count = M.attention_count(tab) }
  end, vim.api.nvim_list_tabpages())
  return { total_count = #pending, current_count = M.attention_count(), tabs = tabs }
end

Chat.attached:listen(M.offer)
vim.api.nvim_create_autocmd("BufEnter", {
  group = vim.api.nvim_create_augroup("agent-workbench.requests", {}),
  callback = function()
    if pending[1] then
      background.schedule(M.offer)
    end
  end,
})

daemon.on("request.opened", add)
daemon.on("request.closed", function(closed)
  remove(closed.id)
end)
daemon.on("connected", function()
  sync()
end)
daemon.on("disconnected", function()
  while pending[1] do
    remove(pending[1].request.id)
  end
end)

return M
