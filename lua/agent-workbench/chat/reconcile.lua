-- Keeps a chat's windows together and up to date through ordinary window and buffer commands.
local Chat = require("agent-workbench.chat")
local background = require("agent-workbench.core.background")
local appearance = require("agent-workbench.chat.appearance")
local layout = require("agent-workbench.chat.layout")
local placement = require("agent-workbench.chat.placement")
local windows = require("agent-workbench.ui.windows")

local api = vim.api

--- Moves a buffer that the user opened in one of the chat's windows to a window that suits it.
---@param view AgentWorkbench.View
---@param win integer
local function make_room(view, win)
  local buf, place = api.nvim_win_get_buf(win), api.nvim_win_call(win, vim.fn.winsaveview)
  local chat, was_history = view.chat, win == view.history_win
  local other = Chat.all[buf]
  if not was_history and (buf == chat.prompt or chat:worksheet_in(buf)) then
    layout.set_input(view, buf)
    return
  elseif other == chat then
    -- This was :bprevious in the prompt, whose buffer number follows the history's.
    api.nvim_win_set_buf(win, view.input)
    vim.fn.win_execute(view.history_win, "silent! bprevious")
    if not layout.is_intact(view) then
      make_room(view, view.history_win)
    end
    return
  elseif other then
    api.nvim_win_set_buf(win, was_history and chat.history.buf or view.input)
    layout.open(other, view.kind, true)
    api.nvim_set_current_win(assert(layout.current())[was_history and "history_win" or "prompt_win"])
    return
  elseif view.kind == "buffer" and was_history then
    layout.hide(view)
    return
  end
  local home = view.kind == "buffer" and view.history_win
    or placement.editing_window({ view.history_win, view.prompt_win })
  ---@cast home integer
  api.nvim_set_current_win(home)
  windows.show(home, buf)
  vim.fn.winrestview(place)
  api.nvim_win_set_buf(win, was_history and chat.history.buf or view.input)
  if view.kind == "side" then
    appearance.style_windows(view)
  else
    layout.hide(view)
  end
end

--- Returns the window that :vsplit has put beside the prompt, under the history.
---@param view AgentWorkbench.View
---@return integer?
local function window_beside_prompt(view)
  local left = api.nvim_win_get_position(view.history_win)[2]
  local right, row = left + api.nvim_win_get_width(view.history_win), api.nvim_win_get_position(view.prompt_win)[1]
  return vim.iter(api.nvim_tabpage_list_wins(0)):find(function(win)
    local top, column = unpack(api.nvim_win_get_position(win))
    return win ~= view.prompt_win and not windows.is_float(win) and top == row and left <= column and column < right
  end)
end

--- Closes a second window of the prompt, and gives a file that was split off the prompt the screen's full height.
---@param view AgentWorkbench.View
local function undo_prompt_splits(view)
  for _, win in ipairs(api.nvim_tabpage_list_wins(0)) do
    local buf = api.nvim_win_get_buf(win)
    local is_copy = buf == view.input and win ~= view.prompt_win or buf == view.chat.tray and win ~= view.tray_win
    if is_copy and not windows.is_float(win) then
      if win == api.nvim_get_current_win() then
        api.nvim_set_current_win(view.prompt_win)
      end
      windows.close(win)
    end
  end
  local beside = view.kind ~= "float" and window_beside_prompt(view)
  if beside then
    vim.fn.win_execute(beside, api.nvim_win_get_position(view.history_win)[2] == 0 and "wincmd L" or "wincmd H")
  end
end

local function reconcile()
  local view = layout.current()
  if view and layout.is_intact(view) then
    undo_prompt_splits(view)
  end
  if view and view.history_win and not layout.is_intact(view) then
    if not (api.nvim_win_is_valid(view.history_win) and api.nvim_win_is_valid(view.prompt_win)) then
      layout.hide(view)
      if
        view.is_only
        and api.nvim_buf_is_loaded(view.chat.prompt)
        and api.nvim_buf_is_loaded(view.chat.history.buf)
      then
        layout.open(view.chat, "buffer", true)
      end
    elseif api.nvim_buf_is_loaded(view.chat.prompt) and api.nvim_buf_is_loaded(view.chat.history.buf) then
      local has_prompt = api.nvim_win_get_buf(view.prompt_win) == view.input
      make_room(view, has_prompt and view.history_win or view.prompt_win --[[@as integer]])
    end
  end
  -- A history or prompt that was reached alone, as with :bnext or :tab split, gets its other window.
  local entered, shown = Chat.of_buffer(0), layout.current()
  if entered and not windows.is_float(0) then
    if not shown or not layout.is_intact(shown) then
      layout.open(entered, "buffer", true)
    elseif shown.chat ~= entered then
      local alternate = vim.fn.bufnr("#")
      windows.show(0, not Chat.of_buffer(alternate) and alternate or nil)
      layout.open(entered, shown.kind, true)
    end
  end
  for buf, chat in pairs(Chat.all) do
    chat:set_shown(vim.fn.bufwinid(buf) ~= -1)
  end
end

local clock = assert(vim.uv.new_timer())

local function refresh()
  local view = layout.current()
  if view and layout.is_intact(view) then
    appearance.refresh(view)
    appearance.fit(view)
  end
  local worksheet = view and view.chat:worksheet_in(view.input)
  if view and layout.is_intact(view) and (view.chat:is_busy() or worksheet and worksheet:is_running()) then
    clock:start(1000, 0, background.wrap(refresh))
  end
end

function Chat.on_change(chat)
  local view = layout.current()
  if view and view.chat == chat then
    refresh()
  end
end

local group = api.nvim_create_augroup("agent-workbench.layout", {})
api.nvim_create_autocmd({ "BufWinEnter", "WinNew", "WinClosed", "TabEnter" }, {
  group = group,
  callback = background.wrap(function()
    reconcile()
    refresh()
  end),
})
api.nvim_create_autocmd("VimResized", {
  group = group,
  callback = background.wrap(function()
    local view = layout.current()
    if view then
      view.is_sized = false
    end
    refresh()
  end),
})
-- The heights are left as the user set them, until the prompt next changes.
api.nvim_create_autocmd("WinResized", {
  group = group,
  callback = function()
    local view = layout.current()
    if view and layout.is_intact(view) then
      appearance.refresh(view)
    end
  end,
})
api.nvim_create_autocmd("WinClosed", {
  group = group,
  callback = function(event)
    local view, closed, current = layout.current(), tonumber(event.match), api.nvim_get_current_win()
    local own = view and { view.history_win, view.prompt_win } or {}
    if view and vim.g.SessionLoad and vim.tbl_contains(own, closed) then
      -- A session file starts with :only, and builds its own layout from the window that is left.
      vim.wo[current].winfixheight, vim.wo[current].winfixwidth = false, false
      view.history_win, view.prompt_win = nil, nil
    elseif view and closed ~= current and vim.tbl_contains(own, closed) and vim.tbl_contains(own, current) then
      view.is_only = true
    end
  end,
})
api.nvim_create_autocmd("BufWinLeave", {
  group = group,
  callback = function(event)
    local view = layout.current()
    if view and view.chat.history.buf == event.buf then
      layout.remember_place(view.chat, view.history_win or -1)
    end
  end,
})
