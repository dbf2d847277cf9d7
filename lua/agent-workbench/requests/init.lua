-- The pending requests, and when each is put in front of the user.
local Chat = require("agent-workbench.chat")
local config = require("agent-workbench.core.config")
local daemon = require("agent-workbench.daemon")
local layout = require("agent-workbench.chat.layout")
local notify = require("agent-workbench.ui.notify")
local prompt = require("agent-workbench.prompt")

local M = {}

--- Someone who has just sent a prompt may be about to type the next.
local SETTLE_MS = 1000

--- What shows a request. Closing its window leaves the request pending.
---@class AgentWorkbench.Surface
---@field show fun(self: AgentWorkbench.Surface)
---@field update fun(self: AgentWorkbench.Surface, request: AgentWorkbench.Request)
---@field dispose fun(self: AgentWorkbench.Surface)

--- Oldest first. A request has a surface once it has been opened.
---@type { request: AgentWorkbench.Request, surface?: AgentWorkbench.Surface }[]
local pending = {}

---@param entry { request: AgentWorkbench.Request, surface?: AgentWorkbench.Surface }
local function open(entry)
  local request = entry.request
  local Surface = request.buffer == "edit" and require("agent-workbench.requests.preview")
    or request.kind == "edit" and require("agent-workbench.requests.proposal")
    or request.form == "editor" and require("agent-workbench.requests.reply")
    or require("agent-workbench.requests.choice")
  entry.surface = entry.surface or Surface.new(entry.request)
  entry.surface:show()
end

---@param session? string
---@return { request: AgentWorkbench.Request, surface?: AgentWorkbench.Surface }?
local function first_of(session)
  return vim.iter(pending):find(function(entry)
    return entry.request.session == session
  end)
end

--- Opens the session's next request if the user is only waiting in its prompt, and has not put it off.
---@return boolean opened
function M.offer()
  local view = layout.current()
  local chat = view and view.chat
  local entry = chat and chat.session and first_of(chat.session.id)
  if not chat or not entry or entry.surface or not config.get("attention.auto_open_on_prompt_focus") then
    return false
  end
  local mode = vim.api.nvim_get_mode().mode
  local buf = vim.api.nvim_get_current_buf()
  local worksheet = chat:worksheet_in(buf)
  local is_idle = buf == chat.prompt and prompt.is_empty(chat) or worksheet ~= nil and worksheet:is_unattended()
  local is_waiting = is_idle and (mode == "i" or mode == "n")
  if is_waiting then
    open(entry)
  end
  return is_waiting
end

--- Other sessions are their own editors' business, unless the request is about a buffer of this one.
---@param request AgentWorkbench.Request
---@param chat? AgentWorkbench.Chat
local function announce(request, chat)
  if request.buffer and require("agent-workbench.editor.buffers").find(request.path) then
    local news = request.buffer == "merge" and "has a conflict:" or "has a proposal:"
    notify.about("WARN", { title = vim.fs.basename(request.path) or "" }, news .. " :AgentWorkbenchAttention")
  elseif chat then
    notify.about("WARN", chat.session, "needs :AgentWorkbenchAttention")
  end
end

---@param request AgentWorkbench.Request
local function add(request)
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
    vim.defer_fn(present, wait)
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

--- This tab's session comes first; then any session's.
function M.attention()
  local function open_next()
    local view = layout.current()
    local entry = view and view.chat.session and first_of(view.chat.session.id) or pending[1]
    if not entry then
      notify.info("No request is pending.")
      return
    end
    local chat = Chat.of_session(entry.request.session)
    if view and view.chat == chat or entry.request.buffer or entry.surface and entry.request.kind == "edit" then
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
      vim.schedule(M.offer)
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
