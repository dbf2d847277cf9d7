-- Opens and sizes the two windows of each layout.
local config = require("agent-workbench.core.config")
local side_windows = require("agent-workbench.ui.side_windows")
local windows = require("agent-workbench.ui.windows")

local M = {}

--- The prompt's window has at least this many rows, counting the state line.
M.MIN_PROMPT_HEIGHT = 4

local MAX_SIDE_SHARE = 0.6

local size = windows.size

--- Returns the places of the float layout's windows, for a prompt and a tray of these heights.
---@param prompt_height integer
---@param tray_height integer
---@return vim.api.keyset.win_config history, vim.api.keyset.win_config prompt, vim.api.keyset.win_config tray
function M.floats(prompt_height, tray_height)
  local rows = vim.o.lines - vim.o.cmdheight
  local width = math.max(1, math.min(size("layout.float.width", vim.o.columns), vim.o.columns - 2))
  local height = size("layout.float.height", rows)
  local between = tray_height > 0 and tray_height + 2 or 0
  local history_height = math.max(1, height - prompt_height - between - 4)
  local row, col = math.floor((rows - height) / 2), math.floor((vim.o.columns - width) / 2) - 1
  local shared =
    { relative = "editor", col = col, width = width, border = config.get("layout.float.border"), zindex = 40 }
  return vim.tbl_extend("error", shared, { row = row, height = history_height }),
    vim.tbl_extend("error", shared, { row = row + history_height + between + 2, height = prompt_height }),
    vim.tbl_extend("error", shared, { row = row + history_height + 2, height = math.max(1, tray_height) })
end

--- Floats, the quickfix list, and the sidebars and drawers of plugins are no place for a file.
---@param win integer
---@return boolean
local function can_show_file(win)
  local options, kind = vim.wo[win], vim.bo[vim.api.nvim_win_get_buf(win)].buftype
  local is_panel = kind ~= "" and (options.winfixwidth or options.winfixheight)
  return vim.fn.win_gettype(win) == "" and not options.winfixbuf and not is_panel
end

--- Returns the current window if it can show a file, else the last one used that can, else a new one.
---@param except? integer[]
---@return integer
function M.editing_window(except)
  local candidates = { vim.api.nvim_get_current_win(), vim.fn.win_getid(vim.fn.winnr("#")) }
  for _, win in ipairs(vim.list_extend(candidates, vim.api.nvim_tabpage_list_wins(0))) do
    local is_taken = win == 0 or vim.tbl_contains(except or {}, win)
    if not is_taken and can_show_file(win) then
      return win
    end
  end
  return vim.api.nvim_open_win(vim.api.nvim_create_buf(true, false), false, { split = "left", win = -1 })
end

---@param kind string
---@param history_buf integer
---@param input integer The buffer for the prompt's window.
---@param home integer The editing window.
---@return integer history_win, integer prompt_win
function M.open(kind, history_buf, input, home)
  if kind == "float" then
    local history, prompt = M.floats(M.MIN_PROMPT_HEIGHT, 0)
    return vim.api.nvim_open_win(history_buf, false, history), vim.api.nvim_open_win(input, false, prompt)
  end
  local history_win = home
  if kind == "side" then
    history_win = side_windows.open(history_buf, "layout.side", MAX_SIDE_SHARE)
  else
    windows.show(home, history_buf)
  end
  local place = { split = "below", win = history_win, height = M.MIN_PROMPT_HEIGHT }
  local prompt_win = vim.api.nvim_open_win(input, false, place)
  vim.wo[prompt_win].winfixheight = true
  return history_win, prompt_win
end

return M
