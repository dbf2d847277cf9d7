-- Keeps track of which chat each tab shows, and opens and hides its windows.
local Chat = require("agent-workbench.chat")
local appearance = require("agent-workbench.chat.appearance")
local config = require("agent-workbench.core.config")
local daemon = require("agent-workbench.daemon")
local buffers = require("agent-workbench.ui.tab_buffers")
local notify = require("agent-workbench.ui.notify")
local placement = require("agent-workbench.chat.placement")
local remote = require("agent-workbench.core.remote")
local windows = require("agent-workbench.ui.windows")

local api = vim.api
local M = {}

---@class AgentWorkbench.View
---@field chat AgentWorkbench.Chat
---@field kind string
---@field history_win? integer Both windows are absent while the chat is hidden.
---@field prompt_win? integer
---@field input integer What the prompt's window shows: the prompt or the worksheet.
---@field is_sized? boolean The worksheet has had its height, which is now the user's to change.
---@field tray_win? integer
---@field is_only? boolean :only was used in one of its windows.
---@field covered? integer The buffer that the history took the place of.

--- The chat of each tab page, whether it is shown or hidden.
---@type table<integer, AgentWorkbench.View>
local views = {}

---@return AgentWorkbench.View?
function M.current()
  return views[api.nvim_get_current_tabpage()]
end

---@param view? AgentWorkbench.View
---@return boolean
function M.is_intact(view)
  return view ~= nil
    and view.history_win ~= nil
    and api.nvim_win_is_valid(view.history_win)
    and api.nvim_win_is_valid(view.prompt_win)
    and api.nvim_win_get_buf(view.history_win) == view.chat.history.buf
    and api.nvim_win_get_buf(view.prompt_win) == view.input
end

--- Remembers where the history was being read. A window at the end remembers nothing, so it follows new output.
---@param chat AgentWorkbench.Chat
---@param win integer
function M.remember_place(chat, win)
  if api.nvim_win_is_valid(win) and api.nvim_win_get_buf(win) == chat.history.buf then
    local place = api.nvim_win_call(win, vim.fn.winsaveview)
    chat.place = place.lnum < api.nvim_buf_line_count(chat.history.buf) and place or nil
  end
end

---@param view AgentWorkbench.View
function M.hide(view)
  M.remember_place(view.chat, view.history_win or -1)
  local history_win, prompt_win, covered = view.history_win, view.prompt_win, view.covered
  view.history_win, view.prompt_win = nil, nil
  local restore_heights = windows.save_fixed_heights()
  if view.tray_win then
    pcall(api.nvim_win_close, view.tray_win, true)
  end
  for _, win in ipairs({ prompt_win, history_win }) do
    local buf = api.nvim_win_is_valid(win) and api.nvim_win_get_buf(win)
    if buf == view.input or buf == view.chat.history.buf then
      if win == api.nvim_get_current_win() then
        windows.stop_insert()
      end
      local stays = view.kind == "buffer" and win == history_win
      if stays or not pcall(api.nvim_win_close, win, true) then
        local usable = covered
          and api.nvim_buf_is_valid(covered)
          and buffers.is_listed(covered)
          and not Chat.all[covered]
        vim.wo[win].winfixheight, vim.wo[win].winfixwidth = false, false
        windows.show(win, usable and covered or nil)
      end
    end
  end
  restore_heights()
end

--- Shows `chat` in this tab, with the cursor in its prompt unless `stay`.
---@param chat AgentWorkbench.Chat
---@param kind? string
---@param stay? boolean
function M.open(chat, kind, stay)
  local view = M.current()
  kind = kind or view and view.kind or config.get("layout.default")
  if not (view and M.is_intact(view) and view.chat == chat and view.kind == kind) then
    if view then
      M.hide(view)
    end
    local home = placement.editing_window()
    local covered = api.nvim_win_get_buf(home)
    view = {
      chat = chat,
      kind = kind,
      input = view and view.chat == chat and view.input or chat.prompt,
      covered = (Chat.all[covered] or Chat.of_buffer(covered) == chat) and vim.fn.bufnr("#") or covered,
    }
    view.history_win, view.prompt_win = placement.open(kind, chat.history.buf, view.input, home)
    views[api.nvim_get_current_tabpage()] = view
    appearance.style_windows(view)
    appearance.fit(view)
    buffers.add(chat.history.buf)
    local place = chat.place
    if place then
      api.nvim_win_call(view.history_win, function()
        vim.fn.winrestview(place)
      end)
    else
      windows.scroll_to_end(view.history_win)
    end
  end
  if not stay then
    api.nvim_set_current_win(view.prompt_win)
    windows.append()
  end
end

--- Puts the prompt or the worksheet in the prompt's window.
---@param view AgentWorkbench.View
---@param input integer
function M.set_input(view, input)
  local is_change = view.input ~= input
  view.input, view.is_sized = input, view.is_sized and not is_change
  if is_change and view.prompt_win and api.nvim_win_is_valid(view.prompt_win) then
    api.nvim_win_set_buf(view.prompt_win, input)
    if M.is_intact(view) then
      appearance.style_windows(view)
      appearance.fit(view)
      windows.scroll_to_end(view.prompt_win)
    end
  end
end

--- Puts the prompt back in every window that shows the buffer `input`.
---@param input integer
function M.restore_prompt(input)
  for _, view in pairs(views) do
    if view.input == input then
      M.set_input(view, view.chat.prompt)
    end
  end
end

--- Takes `chat` out of every tab, and closes it.
---@param chat AgentWorkbench.Chat
function M.dismiss(chat)
  for tab, view in pairs(views) do
    if view.chat == chat then
      M.hide(view)
      views[tab] = nil
    end
  end
  chat:close()
end

--- Detaches this tab from its chat, so that the next chat opened here is a new one.
function M.forget()
  views[api.nvim_get_current_tabpage()] = nil
end

--- Returns this tab's chat. A diff counts as the tab that it was opened from.
---@return AgentWorkbench.Chat?
function M.current_chat()
  local view = M.current() or views[vim.t.agent_workbench_origin]
  return view and view.chat
end

--- Returns where this tab's session works, if that is in a worktree which still exists on this machine.
---@return string?
function M.worktree_directory()
  local chat = M.current_chat()
  local session = chat and chat.session
  return session and not session.host and session.worktree and session.roots[1].available and session.cwd or nil
end

--- Returns where this tab's work is: in its session's folder on a host, in its worktree, or in the current directory.
---@return AgentWorkbench.Place
function M.current_place()
  local chat = M.current_chat()
  local session = chat and chat.session
  return session and session.host and { host = session.host, cwd = session.cwd }
    or { cwd = M.worktree_directory() or vim.fn.getcwd() }
end

--- Returns the current directory, or beside a session on a host the directory that its work belongs to.
---@return AgentWorkbench.Place
function M.current_project()
  local chat = M.current_chat()
  local session = chat and chat.session
  return session and session.host and { host = session.host, cwd = remote.project_of(session) or session.cwd }
    or { cwd = vim.fn.getcwd() }
end

--- Runs `act` on this tab's chat, once that has its session.
---@param act fun(chat: AgentWorkbench.Chat)
function M.with_chat(act)
  local chat = M.current_chat()
  if not chat then
    notify.info("This tab has no session. :AgentWorkbench opens one.")
    return
  end
  chat:attach(function(problem)
    if problem then
      notify.error(problem)
    else
      act(chat)
    end
  end)
end

daemon.on("session.deleted", function(deleted)
  local chat = Chat.of_session(deleted.session)
  if chat then
    M.dismiss(chat)
    notify.info("The chat's session was deleted.")
  end
end)

require("agent-workbench.editor.state").covered_buffer = function()
  local view = M.current()
  return view and view.covered
end

return M
