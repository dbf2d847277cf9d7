-- Places the timeline's windows: a sidebar on the left, a drawer beside it, and the scrubber under both.
local keys = require("agent-workbench.ui.keys")
local paint = require("agent-workbench.ui.paint")
local windows = require("agent-workbench.ui.windows")

local api = vim.api
local M = {}

--- These are the filetypes of other plugins' file trees and terminals.
local EXPLORERS = { "neo-tree", "NvimTree", "snacks_layout_box", "netrw", "nerdtree" }
local TERMINALS = { "snacks_terminal", "toggleterm" }

---@param filetypes string[]
---@param fits? fun(win: integer): boolean
---@return integer?
local function window_of(filetypes, fits)
  return vim.iter(api.nvim_tabpage_list_wins(0)):find(function(win)
    local is_named = vim.list_contains(filetypes, vim.bo[api.nvim_win_get_buf(win)].filetype)
    return is_named and not windows.is_float(win) and (not fits or fits(win))
  end)
end

--- Returns the window of a pane in this tab.
---@param name string
---@return integer?
function M.window(name)
  return window_of({ "agent-workbench-" .. name })
end

---@return integer?
function M.explorer()
  return window_of(EXPLORERS, function(win)
    return api.nvim_win_get_position(win)[2] < vim.o.columns / 2 and api.nvim_win_get_width(win) < vim.o.columns / 2
  end)
end

---@return integer?
function M.other_terminal()
  return window_of(TERMINALS)
end

---@return integer
function M.drawer_height()
  return windows.size("timeline.drawer_height", vim.o.lines)
end

---@param win? integer
function M.close(win)
  if win then
    windows.close(win)
  end
end

M.NAMES = { "tool-calls", "terminal", "tool-info", "scrubber" }

--- Returns this tab's windows that are neither floats nor panes of the timeline.
---@return integer[]
function M.others()
  local own = vim.iter(M.NAMES):map(M.window):totable()
  return vim.tbl_filter(function(win)
    return not windows.is_float(win) and not vim.list_contains(own, win)
  end, api.nvim_tabpage_list_wins(0))
end

function M.close_all()
  for _, name in ipairs(M.NAMES) do
    M.close(M.window(name))
  end
end

--- Moves each window back to its edge, and gives it its size.
---@param is_new_screen? boolean The screen was resized, so the drawer's present height is not the user's choice.
function M.arrange(is_new_screen)
  local drawer, sidebar, scrubber =
    M.window("terminal") or M.window("tool-info"), M.window("tool-calls"), M.window("scrubber")
  if #M.others() == 0 then
    vim.cmd("topleft new")
  end
  local height = is_new_screen and M.drawer_height()
    or drawer
      and math.min(api.nvim_win_get_height(drawer), math.max(M.drawer_height(), math.floor(vim.o.lines * 0.4)))
  if sidebar then
    vim.fn.win_execute(sidebar, "noautocmd wincmd H")
  end
  if scrubber then
    vim.fn.win_execute(scrubber, "noautocmd wincmd J | resize 1")
  end
  if sidebar then
    api.nvim_win_set_width(
      sidebar,
      math.min(windows.size("timeline.sidebar_width", vim.o.columns), math.floor(vim.o.columns / 3))
    )
  end
  if drawer and height then
    api.nvim_win_set_height(drawer, height)
  end
  if scrubber then
    api.nvim_win_set_height(scrubber, 1)
  end
end

--- Opens a window for a new buffer of styled lines, and leaves the cursor where it is.
---@param name "terminal"|"tool-info"|"tool-calls"|"scrubber"
---@param bindings AgentWorkbench.Binding[]
---@return integer win, integer buf
function M.open(name, bindings)
  local is_drawer = name == "terminal" or name == "tool-info"
  if is_drawer then
    M.close(M.window("terminal") or M.window("tool-info"))
    M.close(M.other_terminal())
  end
  local buf = paint.buffer(name, {})
  keys.bind(buf, bindings)
  local height = is_drawer and M.drawer_height() or 1
  local place = name == "tool-calls" and { split = "left", win = -1 } or { split = "below", win = -1, height = height }
  local win = api.nvim_open_win(buf, false, place)
  windows.set_options(win, windows.PLAIN)
  windows.set_options(win, {
    diff = false,
    winbar = "",
    statusline = " ? keys",
    wrap = is_drawer,
    linebreak = false,
    breakindent = false,
    winfixbuf = true,
    [name == "tool-calls" and "winfixwidth" or "winfixheight"] = true,
  })
  M.arrange()
  return win, buf
end

return M
