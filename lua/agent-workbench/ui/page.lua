-- A float in the middle of the screen with text to read. It closes when the cursor leaves it.
local background = require("agent-workbench.core.background")
local focus = require("agent-workbench.ui.focus")
local keys = require("agent-workbench.ui.keys")
local paint = require("agent-workbench.ui.paint")
local windows = require("agent-workbench.ui.windows")

local api = vim.api
local M = {}

local MAX_WIDTH = 100

--- Opens the float. Returns a function that replaces its lines and footer, or returns false once it has closed, and a
--- function that closes it.
---@param name string Also names the filetype.
---@param title string
---@param lines AgentWorkbench.Line[]
---@param indent integer A wrapped line goes on this much further to the right.
---@param bindings? AgentWorkbench.Binding[]
---@return fun(lines: AgentWorkbench.Line[], footer?: string): boolean
---@return fun()
function M.open(name, title, lines, indent, bindings)
  local go_back, buf = focus.leave(), paint.buffer(name, {})
  local win = api.nvim_open_win(buf, true, windows.centred(MAX_WIDTH, 1, title))
  windows.set_options(win, windows.PLAIN)
  windows.set_options(win, { winbar = "", statusline = "", breakindentopt = "shift:" .. indent })
  windows.set_options(win, { conceallevel = 2, concealcursor = "nc" })
  ---@param shown AgentWorkbench.Line[]
  ---@param footer? string
  ---@return boolean
  local function show(shown, footer)
    if api.nvim_win_is_valid(win) then
      paint.fill(buf, shown)
      local place = windows.centred(MAX_WIDTH, api.nvim_win_text_height(win, {}).all, title)
      place.footer, place.zindex, place.style = (" j k scroll · %s "):format(footer or "q close"), 60, nil
      api.nvim_win_set_config(win, place)
    end
    return api.nvim_win_is_valid(win)
  end
  local function close()
    pcall(api.nvim_win_close, win, true)
  end
  local function close_and_go_back()
    close()
    go_back()
  end
  keys.bind(buf, { { key = { "q", "<Esc>" }, desc = "Close", run = close_and_go_back }, unpack(bindings or {}) })
  api.nvim_create_autocmd("WinLeave", { buffer = buf, callback = background.wrap(close) })
  show(lines)
  return show, close_and_go_back
end

return M
