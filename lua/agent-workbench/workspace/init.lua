-- A workspace is a tab with its own directory, buffers and sessions.
local Chat = require("agent-workbench.chat")
local Menu = require("agent-workbench.ui.menu")
local actions = require("agent-workbench.core.actions")
local buffers = require("agent-workbench.ui.tab_buffers")
local config = require("agent-workbench.core.config")
local notify = require("agent-workbench.ui.notify")
local text = require("agent-workbench.core.text")
local windows = require("agent-workbench.ui.windows")

local api = vim.api
local M = {}

--- A workspace shows the first of these statuses that any of its sessions has.
local STATUSES = { "attention", "working", "unread" }

---@class AgentWorkbench.Workspace
---@field tab integer
---@field index integer
---@field cwd string
---@field name string
---@field current boolean
---@field sessions integer
---@field status string
---@field buffers integer[] Its buffers, without those of chats.

---@param tab integer
---@return AgentWorkbench.Chat[]
function M.chats_of(tab)
  return vim
    .iter(buffers.of(tab))
    :map(function(buf)
      return Chat.all[buf]
    end)
    :totable()
end

--- Returns this tab's newest chat for a directory.
---@param cwd string
---@return AgentWorkbench.Chat?
function M.chat_in(cwd)
  return vim.iter(M.chats_of(0)):rfind(function(chat)
    return chat.cwd == cwd
  end)
end

---@return AgentWorkbench.Workspace[]
function M.workspace_list()
  local list = {}
  for index, tab in ipairs(api.nvim_list_tabpages()) do
    local cwd = vim.fn.getcwd(-1, index)
    local statuses = vim.tbl_map(function(chat)
      return text.status_of(chat.session)
    end, M.chats_of(tab))
    list[#list + 1] = not vim.t[tab].agent_workbench_panel
        and {
          tab = tab,
          index = index,
          cwd = cwd,
          name = cwd == "/" and cwd or vim.fs.basename(cwd),
          current = tab == api.nvim_get_current_tabpage(),
          sessions = #statuses,
          status = vim.iter(STATUSES):find(function(status)
            return vim.tbl_contains(statuses, status)
          end) or "idle",
          buffers = vim.tbl_filter(function(buf)
            return not Chat.all[buf]
          end, buffers.of(tab)),
        }
      or nil
  end
  return list
end

---@param directory string
local function open_tab(directory)
  windows.stop_insert()
  vim.cmd("$tabnew")
  vim.cmd.tcd({ vim.fn.fnameescape(directory) })
  -- bufferline.nvim labels a tab with this.
  vim.t.name = vim.fs.basename(vim.fn.getcwd())
end

--- Goes to the workspace that has `chat`, else to that of `directory`, which is made if need be.
---@param chat? AgentWorkbench.Chat
---@param directory? string
function M.enter(chat, directory)
  local list = M.workspace_list()
  table.sort(list, function(a, b)
    return (a.current and 0 or a.index) < (b.current and 0 or b.index)
  end)
  local found = vim.iter(list):find(function(each)
    return vim.tbl_contains(M.chats_of(each.tab), chat)
  end) or vim.iter(list):find(function(each)
    return not directory or vim.uv.fs_realpath(each.cwd) == directory or vim.fn.isdirectory(directory) == 0
  end)
  if found then
    api.nvim_set_current_tabpage(found.tab)
  else
    open_tab(directory or ".")
  end
end

---@param directory? string
function M.new_workspace(directory)
  if not directory then
    vim.ui.input({ prompt = "Directory: ", default = vim.fn.getcwd() .. "/", completion = "dir" }, function(typed)
      if typed and typed ~= "" then
        M.new_workspace(typed)
      end
    end)
    return
  end
  local path = vim.fn.fnamemodify(directory, ":p")
  if vim.fn.isdirectory(path) == 0 then
    notify.error(directory .. " is not a directory.")
    return
  end
  open_tab(path)
  if config.get("auto_start_session") then
    actions.run("show")
  end
end

---@param question string
---@param list AgentWorkbench.Workspace[]
---@param act fun(tab: integer)
local function pick(question, list, act)
  ---@param each AgentWorkbench.Workspace
  ---@return string
  local function describe(each)
    local sessions = each.sessions > 0 and ("  %s %d"):format(text.MARKS[each.status][1], each.sessions) or ""
    return ("%s  %s%s"):format(each.name, vim.fn.fnamemodify(each.cwd, ":~"), sessions)
  end
  ---@param each AgentWorkbench.Workspace
  ---@return boolean
  local function is_current(each)
    return each.current
  end
  Menu.select(list, { prompt = question, format_item = describe, is_current = is_current }, function(picked)
    act(picked.tab)
  end)
end

function M.workspaces()
  pick("Workspace", M.workspace_list(), api.nvim_set_current_tabpage)
end

---@param number? string|integer The tab's number.
function M.move_buffer(number)
  local buf = api.nvim_get_current_buf()
  local others = vim.tbl_filter(function(each)
    return not each.current and (not number or each.index == tonumber(number))
  end, M.workspace_list())
  ---@param tab integer
  local function move(tab)
    local instead = vim.iter(buffers.of(0)):rfind(function(other)
      return other ~= buf and not Chat.all[other] and api.nvim_buf_is_loaded(other)
    end) or api.nvim_create_buf(true, false)
    for _, win in ipairs(api.nvim_tabpage_list_wins(0)) do
      if api.nvim_win_get_buf(win) == buf then
        windows.show(win, instead)
      end
    end
    buffers.move(buf, tab)
  end
  if vim.b[buf].agent_workbench or not vim.bo[buf].buflisted then
    notify.error("Only an ordinary buffer can be moved.")
  elseif #others == 0 then
    notify.error(number and ("There is no other workspace %s."):format(number) or "There is no other workspace.")
  elseif number then
    move(others[1].tab)
  else
    pick("Move the buffer to", others, move)
  end
end

--- Workspaces show their bar from the first use of the plugin on.
if config.get("workspace_bar.enabled") and vim.o.tabline == "" then
  vim.o.tabline = "%!v:lua.require'agent-workbench.core.actions'.run('workspace_tabline')"
  api.nvim_create_autocmd("User", {
    pattern = { "AgentWorkbenchSessionChanged", "AgentWorkbenchSessionClosed" },
    command = "redrawtabline",
  })
end

return M
