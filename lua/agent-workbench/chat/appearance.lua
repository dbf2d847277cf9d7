-- Sets how a chat's windows look: their options, sizes, title, state line and key hints.
local bar = require("agent-workbench.ui.highlights").bar
local config = require("agent-workbench.core.config")
local placement = require("agent-workbench.chat.placement")
local state_line = require("agent-workbench.chat.state_line")
local text = require("agent-workbench.core.text")
local windows = require("agent-workbench.ui.windows")

local M = {}

local MAX_PROMPT_HEIGHT = 12
local MAX_TRAY_HEIGHT = 6
local WORKSHEET_SHARE = 0.65

---@param view AgentWorkbench.View
function M.style_windows(view)
  windows.set_options(view.prompt_win, windows.PLAIN)
  windows.set_options(view.history_win, windows.PLAIN)
  windows.set_options(view.history_win, { conceallevel = 2, concealcursor = "nc", scrolloff = 0, smoothscroll = true })
  windows.set_options(view.history_win, { breakindentopt = "list:-1", showbreak = "NONE" })
  local worksheet = view.chat:worksheet_in(view.input)
  if worksheet then
    worksheet:style_window(view.prompt_win)
  end
  M.refresh(view)
  require("agent-workbench.chat.engine").attach(view.chat.history.buf)
end

--- Returns the height for the prompt's window. A prompt is as high as its text, and a worksheet gets a fixed share.
---@param view AgentWorkbench.View
---@return integer
local function input_height(view)
  local height = vim.api.nvim_win_get_height(view.prompt_win)
  if view.input == view.chat.prompt then
    height = vim.api.nvim_win_text_height(view.prompt_win, {}).all + 1
    height = math.min(height, MAX_PROMPT_HEIGHT, math.floor(vim.o.lines / 3))
  elseif view.kind == "float" then
    height = math.floor(WORKSHEET_SHARE * windows.size("layout.float.height", vim.o.lines))
  elseif not view.is_sized then
    height = math.floor(WORKSHEET_SHARE * (height + vim.api.nvim_win_get_height(view.history_win)))
    view.is_sized = true
  end
  return math.max(placement.MIN_PROMPT_HEIGHT, height)
end

--- Sizes the prompt, and opens, sizes or closes the tray over it.
---@param view AgentWorkbench.View
function M.fit(view)
  local api, chat = vim.api, view.chat
  local height = input_height(view)
  local width = api.nvim_win_get_width(view.prompt_win)
  local all_rows, hints = chat.fill_tray(width)
  local rows = math.min(all_rows, MAX_TRAY_HEIGHT, math.floor(vim.o.lines / 6))
  local history, prompt, tray = placement.floats(height, rows)
  local has_tray = view.tray_win ~= nil and api.nvim_win_is_valid(view.tray_win)
  if has_tray and rows == 0 then
    local had_focus = api.nvim_get_current_win() == view.tray_win
    api.nvim_win_close(view.tray_win, true)
    if had_focus then
      api.nvim_set_current_win(view.prompt_win)
    end
  elseif not has_tray and rows > 0 then
    local place = view.kind == "float" and tray or { split = "below", win = view.history_win, height = rows }
    view.tray_win = api.nvim_open_win(chat.tray, false, place)
    windows.set_options(view.tray_win, windows.PLAIN)
    windows.set_options(view.tray_win, { wrap = false, winfixheight = true, winfixbuf = true, winbar = "" })
  end
  if rows > 0 then
    hints = all_rows > rows and { all_rows - rows .. " more", unpack(hints) } or hints
    local fitted = text.hints(hints, width - 2)
    tray.footer = view.kind == "float" and fitted ~= "" and " " .. fitted .. " " or ""
    windows.set_options(view.tray_win, { statusline = view.kind == "float" and "" or " " .. bar(fitted) })
  end
  for win, place in pairs({
    [view.history_win] = history,
    [view.prompt_win] = prompt,
    [rows > 0 and view.tray_win or -1] = tray,
  }) do
    if win ~= -1 and view.kind == "float" then
      api.nvim_win_set_config(win, place)
    elseif win ~= -1 and win ~= view.history_win and api.nvim_win_get_height(win) ~= place.height then
      api.nvim_win_set_height(win, place.height)
    end
  end
end

---@param view AgentWorkbench.View
function M.refresh(view)
  local session = view.chat.session
  local title = text.title_of(session)
  local can_abort = view.chat:is_busy() and config.get("abort.enabled")
  local hints = view.chat.editing and "<CR> save in the queue · <C-c> cancel"
    or can_abort and "<CR> steer · <A-CR> queue · <Esc><Esc> abort"
    or "<CR> send · <C-j> new line · @ files · / commands"
  local worksheet = view.chat:worksheet_in(view.input)
  if worksheet then
    hints = worksheet:refresh_window(view.prompt_win)
  else
    local width = vim.api.nvim_win_get_width(view.prompt_win)
    windows.set_options(view.prompt_win, { winbar = state_line.render(view.chat, width) })
  end
  local room = vim.api.nvim_win_get_width(view.prompt_win) - 2
  title, hints = text.fitted(title, room), text.hints(vim.split(hints, " · "), room)
  if view.kind == "float" then
    -- A float with a 'statusline' of its own would show it.
    windows.set_options(view.history_win, { statusline = "" })
    windows.set_options(view.prompt_win, { statusline = "" })
    vim.api.nvim_win_set_config(view.history_win, { title = " " .. title .. " " })
    vim.api.nvim_win_set_config(view.prompt_win, { footer = " " .. hints .. " " })
  else
    windows.set_options(view.history_win, { statusline = " " .. bar(title) .. "%<" })
    windows.set_options(view.prompt_win, { statusline = " " .. bar(hints) .. "%<" })
  end
end

return M
