-- Shows the prompt in a large window of its own.
local background = require("agent-workbench.core.background")
local layout = require("agent-workbench.chat.layout")
local windows = require("agent-workbench.ui.windows")

local api = vim.api
local M = {}

---@type integer?
local win

--- Closes the large prompt, and returns whether it was open.
---@return boolean
function M.close()
  local open, view = win, layout.current()
  win = nil
  if not open or not api.nvim_win_is_valid(open) then
    return false
  end
  local cursor, had_focus = api.nvim_win_get_cursor(open), api.nvim_get_current_win() == open
  api.nvim_win_close(open, true)
  if had_focus and view and layout.is_intact(view) then
    api.nvim_set_current_win(view.prompt_win)
    pcall(api.nvim_win_set_cursor, 0, cursor)
  end
  return true
end

function M.toggle_zen()
  if M.close() then
    return
  elseif vim.bo.filetype ~= "agent-workbench-prompt" then
    require("agent-workbench.chat.navigation").focus_chat_prompt()
  end
  local place = windows.centred(windows.size("zen.prompt.width", vim.o.columns), vim.o.lines - 4, "Prompt")
  place.footer, place.zindex = " <CR> send · <C-j> new line · <C-g>z back ", 45
  win = api.nvim_open_win(0, true, place)
  windows.set_options(win, windows.PLAIN)
  windows.set_options(win, { winbar = "", statusline = "", winfixbuf = true })
  api.nvim_create_autocmd("WinLeave", { buffer = 0, once = true, callback = background.wrap(M.close) })
end

return M
