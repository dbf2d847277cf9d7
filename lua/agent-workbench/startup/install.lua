-- Defines the commands, the <Plug> maps, and the few autocommands that are needed before any of them has run.
local actions = require("agent-workbench.core.actions")

local api = vim.api
local MENTION_DELAY_MS = 50
local group = api.nvim_create_augroup("agent-workbench", {})

---@param action AgentWorkbench.Action
---@param name string
---@param desc string
local function define(action, name, desc)
  ---@param typed string
  ---@param line string
  ---@return string[]
  local function complete(typed, line)
    if vim.list_contains(action.takes or {}, "host") and (typed:find("^host=") or typed:find("^dir=")) then
      return require("agent-workbench.session.hosts").complete(typed, line)
    end
    return require("agent-workbench.ui.arguments").complete(action, typed)
  end
  api.nvim_create_user_command(name, function(call)
    require("agent-workbench.ui.arguments").run(action, call)
  end, {
    desc = desc,
    range = action.range,
    bang = action.bang,
    bar = not action.text or action.complete ~= nil,
    nargs = (action.takes or action.text) and "*" or 0,
    complete = (action.takes or action.words) and complete or action.complete,
  })
end

for _, action in ipairs(actions.list) do
  if action.command then
    define(action, "AgentWorkbench" .. action.command, action.desc)
  end
  local plug = actions.plug(action)
  if plug then
    local run = ("<Cmd>lua require('agent-workbench').%s()<CR>"):format(action.name)
    api.nvim_set_keymap("", plug, run, { noremap = true, desc = action.desc })
  end
end

--- Defines the :Pi commands. Call it once all plugins have loaded, so that one which owns such a name keeps it.
local function define_aliases()
  for _, action in ipairs(actions.list) do
    if action.command and vim.fn.exists(":Pi" .. action.command) ~= 2 then
      define(action, "Pi" .. action.command, "Deprecated: use :AgentWorkbench" .. action.command)
    end
  end
end

local function after_start()
  define_aliases()
  -- This waits until the first screen has been drawn, and so adds nothing to Neovim's start.
  vim.defer_fn(function()
    require("agent-workbench.overview.count").mention_waiting()
  end, MENTION_DELAY_MS)
end

if vim.v.vim_did_enter == 1 then
  after_start()
else
  api.nvim_create_autocmd("VimEnter", { group = group, callback = after_start })
end

api.nvim_create_autocmd({ "BufWritePost", "BufReadPost" }, {
  group = group,
  callback = function(event)
    if vim.bo[event.buf].buftype == "" then
      require("agent-workbench.editor.saves").report(event.match, event.event == "BufWritePost")
    end
  end,
})

api.nvim_create_autocmd("BufReadCmd", {
  group = group,
  pattern = "awb://*",
  nested = true,
  callback = function(event)
    require("agent-workbench.editor.remote_files").on_read(event.buf)
  end,
})

-- Agents can use this editor, and requests about its buffers are announced, even while no chat is open.
api.nvim_create_autocmd("User", {
  group = group,
  pattern = "AgentWorkbenchConnected",
  nested = true,
  callback = function()
    require("agent-workbench.editor")
    require("agent-workbench.requests")
    require("agent-workbench.hunks.count")
    require("agent-workbench.overview.presence")
  end,
})

-- The focus may be lost before the plugin has connected.
api.nvim_create_autocmd({ "FocusGained", "FocusLost" }, {
  group = group,
  callback = function(event)
    vim.g.agent_workbench_unfocused = event.event == "FocusLost"
  end,
})

api.nvim_create_autocmd("BufFilePre", {
  group = group,
  callback = function()
    if vim.g.SessionLoad then
      require("agent-workbench.startup.restore").make_way()
    end
  end,
})

api.nvim_create_autocmd("SessionLoadPost", {
  group = group,
  callback = function()
    require("agent-workbench.startup.restore").after_session()
  end,
})
