-- Opens and hides the chat, and chooses the session that it shows.
local Chat = require("agent-workbench.chat")
local Menu = require("agent-workbench.ui.menu")
local background = require("agent-workbench.core.background")
local bindings = require("agent-workbench.session.bindings")
local config = require("agent-workbench.core.config")
local daemon = require("agent-workbench.daemon")
local layout = require("agent-workbench.chat.layout")
local notify = require("agent-workbench.ui.notify")
local remote = require("agent-workbench.core.remote")
local text = require("agent-workbench.core.text")
local unsent = require("agent-workbench.prompt.unsent")
local workspace = require("agent-workbench.workspace")

require("agent-workbench.chat.reconcile")

local M = {}

---@class AgentWorkbench.OpenOptions
---@field layout? "buffer"|"side"|"float"
---@field agent? string For a new session.
---@field worktree? boolean A new session gets a git worktree of its own.
---@field from? string The worktree starts from this branch, tag or commit.
---@field branch? string The name of the worktree's new branch.
---@field withchanges? boolean The worktree gets a copy of the uncommitted work.
---@field noworktree? boolean A new session works in this directory, even if the tab's session is in a worktree.
---@field noproject? boolean A new session gets an empty folder instead of this directory.
---@field name? string For a new session.
---@field draft? string Text to start the prompt with.
---@field stay? boolean The cursor stays where it is.
---@field cwd? string A new session works there instead of in this directory.
---@field dir? string The same as `cwd`, as the user typed it.
---@field host? string A new session runs on that machine, where `cwd` then is.
---@field nohost? boolean A new session runs on this machine, even if the tab's session does not.
---@field replaces? string The idle session whose place the new one takes.

---@param options? AgentWorkbench.OpenOptions
---@return string?
local function layout_of(options)
  local kind = options and options.layout
  if kind and not vim.tbl_contains({ "buffer", "side", "float" }, kind) then
    notify.error(('There is no layout "%s". Use layout=buffer, side or float.'):format(kind))
    return nil
  end
  return kind
end

--- Lists the sessions of a directory, apart from those that were never used.
---@param callback AgentWorkbench.Callback
---@param place? AgentWorkbench.Place By default it is the current directory.
function M.list_sessions(callback, place)
  daemon.call("sessions.list", place or { cwd = vim.fn.getcwd() }, function(sessions, problem)
    callback(sessions and vim.tbl_filter(function(session)
      return session.title ~= "" or session.name ~= nil or #session.queue > 0
    end, sessions), problem)
  end)
end

---@param options AgentWorkbench.OpenOptions
---@return boolean
local function wants_worktree(options)
  return (options.worktree or options.from or options.branch or options.withchanges) and true or false
end

--- Returns the method that makes a new session with these options, and its parameters.
---@param options AgentWorkbench.OpenOptions
---@return string, table
local function creation_of(options)
  local params = { agent = options.agent or config.get("agent"), host = options.host }
  params.cwd = not options.noproject and (options.cwd or vim.fn.getcwd()) or nil
  if options.replaces then
    return "sessions.replace", { session = options.replaces }
  elseif wants_worktree(options) then
    params.from, params.branch, params.withChanges = options.from, options.branch, options.withchanges
    params.wait = false
    return "worktree.create", params
  end
  return "sessions.create", params
end

--- Opens a chat at once, so that what is typed meanwhile goes to its prompt, and finds its session after.
---@param options? AgentWorkbench.OpenOptions
---@param choose? fun(sessions: AgentWorkbench.Session[]): AgentWorkbench.Session? With none chosen, a new one starts.
---@return AgentWorkbench.Chat
function M.start(options, choose)
  local method, params = creation_of(options or {})
  ---@type AgentWorkbench.Chat
  local chat

  ---@param callback AgentWorkbench.Callback
  local function create_now(callback)
    daemon.call(method, params, function(session, problem)
      callback(session, problem)
      if not (options and options.stay) then
        chat:warm()
      end
      if session and options and options.name then
        daemon.call("sessions.rename", { session = session.id, name = options.name })
      end
    end)
  end

  --- A daemon that is too old to list hosts would ignore `host`, and start the session on this machine.
  ---@param callback AgentWorkbench.Callback
  local function create(callback)
    if not params.host then
      create_now(callback)
      return
    end
    daemon.call("hosts.list", {}, function(_, problem)
      if problem then
        callback(nil, problem)
      else
        create_now(callback)
      end
    end)
  end

  ---@param existing AgentWorkbench.Chat
  local function switch_to_existing(existing)
    unsent.move(chat, existing)
    layout.open(existing)
    layout.dismiss(chat)
  end

  local has_failed = false
  chat = Chat.new(not choose and create or function(callback)
    M.list_sessions(function(sessions, problem)
      -- After a failure the chat has stood as a new session, and a prompt typed there is meant for one.
      local chosen = sessions and choose and not has_failed and choose(sessions) or nil
      has_failed = problem ~= nil
      local existing = chosen and Chat.of_session(chosen.id)
      if existing then
        callback(nil, "That session is open already; send the prompt again.")
        switch_to_existing(existing)
        return
      elseif chosen or problem then
        callback(chosen, problem)
        return
      end
      chat.hint = sessions[1] and (":AgentWorkbenchContinue returns to “%s”."):format(text.title_of(sessions[1]))
      create(callback)
    end)
  end, { host = options and options.host })
  bindings.install(chat)
  chat:attach()
  if options and options.draft then
    unsent.give_back(chat, { text = options.draft, attachments = {} })
  end
  layout.open(chat, layout_of(options), options and options.stay)
  return chat
end

---@param options? AgentWorkbench.OpenOptions
function M.show(options)
  local view = layout.current()
  if view then
    layout.open(view.chat, layout_of(options))
    return
  end
  local kept = workspace.chat_in(vim.fn.getcwd())
  if kept then
    layout.open(kept, layout_of(options))
    return
  end
  -- Work that went on while Neovim was away comes first.
  M.start(options, function(sessions)
    local waiting = vim.tbl_filter(function(session)
      local is_news = session.status == "attention"
        or session.capabilities.prompts and (session.status == "working" or session == sessions[1] and session.unread)
      return is_news and not Chat.of_session(session.id)
    end, sessions)
    return vim.iter(waiting):find(function(session)
      return not session.shown
    end) or waiting[1]
  end)
end

---@return boolean
function M.is_visible()
  return layout.is_intact(layout.current())
end

---@return string?
function M.layout()
  local view = layout.current()
  return view and view.kind
end

---@param options? AgentWorkbench.OpenOptions
function M.toggle(options)
  local view = layout.current()
  if view and M.is_visible() and (options and options.layout or view.kind) == view.kind then
    layout.hide(view)
  else
    M.show(options)
  end
end

function M.toggle_chat()
  M.toggle()
end

function M.toggle_layout()
  local default = config.get("layout.default")
  M.show({ layout = M.layout() ~= "float" and "float" or default ~= "float" and default or "buffer" })
end

--- From a worktree's chat, the new session shares that worktree. From a chat on a host, it runs beside that session.
---@param options? AgentWorkbench.OpenOptions
function M.new_session(options)
  options = vim.deepcopy(options or {})
  local chat, is_shared = layout.current_chat(), not (options.noworktree or wants_worktree(options))
  local beside = chat and chat.host and not options.nohost and not options.host and chat.session
  options.host = beside and beside.host or options.host
  if options.dir then
    options.cwd = options.host and options.dir or vim.fn.fnamemodify(options.dir, ":p")
  elseif beside then
    local is_usable = is_shared and beside.roots[1] and beside.roots[1].available
    options.cwd = is_usable and beside.cwd or remote.project_of(beside)
  elseif not options.host then
    options.cwd = options.cwd or is_shared and layout.worktree_directory() or nil
  end
  if options.host and not (options.cwd or options.noproject) then
    require("agent-workbench.session.hosts").choose_folder(options.host, function(place)
      M.start(vim.tbl_extend("force", options, place))
    end)
  else
    M.start(options)
  end
end

function M.select_agent()
  daemon.ask("agents.list", { host = layout.current_place().host }, function(agents)
    ---@param agent { name: string, missing?: string }
    ---@return string
    local function label(agent)
      return agent.name .. (agent.missing and "  (not installed)" or "")
    end
    local view = layout.current()
    local current = view and view.chat.session and view.chat.session.agent or config.get("agent")
    ---@param agent { name: string }
    ---@return boolean
    local function is_current(agent)
      return agent.name == current
    end
    Menu.select(agents, { prompt = "New session with", format_item = label, is_current = is_current }, function(agent)
      if agent.missing then
        notify.error(agent.missing)
      else
        M.new_session({ agent = agent.name })
      end
    end)
  end)
end

---@param options? AgentWorkbench.OpenOptions
function M.continue_session(options)
  M.start(options, function(sessions)
    return sessions[1] or notify.info("No earlier session here, so this one is new.")
  end)
end

--- Returns this editor's chat for a session, and makes one if there is none.
---@param id string
---@param session? AgentWorkbench.Session If the caller has it, the chat need not wait for a host to say what it is.
---@return AgentWorkbench.Chat
function M.chat_of(id, session)
  local known = Chat.of_session(id)
    or vim.iter(vim.tbl_values(Chat.all)):find(function(chat)
      return chat.wanted == id
    end)
  if known then
    return known
  end
  local chat = Chat.new(function(callback)
    if session and session.host then
      background.wrap(callback)(session)
    else
      daemon.call("sessions.get", { session = id }, callback)
    end
  end, session)
  chat.wanted = id
  bindings.install(chat)
  chat:attach()
  return chat
end

--- Shows a session in its own workspace, which is made when there is none. One on a host has none, and shows here.
---@param session AgentWorkbench.Session
---@return AgentWorkbench.Chat
function M.switch_to(session)
  local chat = Chat.of_session(session.id)
  workspace.enter(chat, not session.host and remote.project_of(session) or nil)
  chat = M.chat_of(session.id, session)
  layout.open(chat)
  return chat
end

--- Shows a session, with the cursor on `turn`.
---@param id string
---@param turn? integer
function M.open_turn(id, turn)
  local chat = M.chat_of(id)
  layout.open(chat)
  require("agent-workbench.chat.navigation").focus_chat_history()
  chat:attach(function(problem)
    if problem then
      return
    end
    chat:set_shown(true)
    turn = turn or chat.session.turns
    daemon.call("history.reveal", { session = id, turn = turn }, function()
      local row = vim.api.nvim_get_current_buf() == chat.history.buf and chat.history:row_of_turn(turn)
      if row then
        vim.fn.winrestview({ lnum = row, col = 0, topline = row, skipcol = 0 })
      end
    end)
  end)
end

--- Gives the tab a session of its new directory after :cd or :tcd.
--- A busy session, or one on a host, is left where it is. An idle one stays among the tab's buffers, unless it was never used.
local function follow_directory()
  local view, cwd = layout.current(), vim.fn.getcwd(-1, 0)
  if vim.v.event.changed_window or not view or view.chat.host or view.chat.cwd == cwd or vim.fn.getcwd() ~= cwd then
    return
  elseif view.chat.session and view.chat:is_busy() then
    background.wrap(notify.session_news)("INFO", view.chat.session, "is busy, so it stays")
  elseif layout.is_intact(view) then
    local was_in_chat = Chat.of_buffer(0) ~= nil
    local old = view.chat
    background.schedule(function()
      local kept = workspace.chat_in(cwd)
      if kept then
        layout.open(kept, nil, not was_in_chat)
      else
        M.start({ stay = not was_in_chat })
      end
      if old.session and old.session.title == "" and not old.session.name then
        layout.dismiss(old)
      end
    end)
  else
    layout.forget()
  end
end

vim.api.nvim_create_autocmd("DirChanged", {
  group = vim.api.nvim_create_augroup("agent-workbench.directory", {}),
  pattern = { "global", "tabpage" },
  callback = follow_directory,
})

return M
