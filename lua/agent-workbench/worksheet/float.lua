-- Shows the worksheet's terminal in a float, for programs that take the screen or read single keys.
local background = require("agent-workbench.core.background")
local daemon = require("agent-workbench.daemon")
local keys = require("agent-workbench.ui.keys")
local notify = require("agent-workbench.ui.notify")
local windows = require("agent-workbench.ui.windows")

local api = vim.api
local M = {}

---@alias AgentWorkbench.TerminalFloat { win: integer, buf: integer, terminal: string, group: integer }

--- The Neovim channel that draws each of the daemon's terminals.
---@type table<string, integer>
local channels = {}

---@param worksheet AgentWorkbench.Worksheet
---@return vim.api.keyset.win_config
local function place(worksheet)
  local session = worksheet.chat.session or {}
  local title = session.unreachable and ("✗ %s is unreachable, so keys are ignored"):format(session.host)
    or "Terminal" .. (session.host and " on " .. session.host or "")
  local config = windows.centred(vim.o.columns, vim.o.lines, title)
  config.footer, config.zindex = " <C-g>p back, leaving it running · <C-g>c interrupt ", 50
  return config
end

---@param win integer
---@return { columns: integer, rows: integer }
local function size_of(win)
  return {
    columns = math.min(math.max(2, api.nvim_win_get_width(win)), 1000),
    rows = math.min(api.nvim_win_get_height(win), 1000),
  }
end

---@param worksheet AgentWorkbench.Worksheet
function M.close(worksheet)
  local float = worksheet.float
  if not float then
    return
  end
  worksheet.float, channels[float.terminal] = nil, nil
  worksheet.is_float_dismissed = worksheet.info and worksheet.info.fullScreen
  api.nvim_del_augroup_by_id(float.group)
  daemon.tell("terminal.detach", { terminal = float.terminal })
  if not worksheet.is_float_dismissed then
    daemon.tell("terminal.resize", { terminal = float.terminal, size = worksheet:size() })
  end
  local had_focus = api.nvim_get_current_win() == float.win
  pcall(api.nvim_win_close, float.win, true)
  local wipe = background.wrap(function()
    pcall(api.nvim_buf_delete, float.buf, { force = true })
  end)
  -- Neovim 0.12 crashes if the buffer goes before Terminal mode has ended.
  if api.nvim_get_mode().mode == "t" then
    api.nvim_create_autocmd("ModeChanged", { pattern = "t:*", once = true, callback = wipe })
  else
    wipe()
  end
  local home = vim.fn.bufwinid(worksheet.sheet.buf)
  if had_focus and home ~= -1 then
    api.nvim_set_current_win(home)
    windows.append()
  end
end

---@param worksheet AgentWorkbench.Worksheet
---@param float AgentWorkbench.TerminalFloat
local function watch_window(worksheet, float)
  local function close()
    if worksheet.float == float then
      M.close(worksheet)
    end
  end
  local function resize()
    api.nvim_win_set_config(float.win, place(worksheet))
    daemon.tell("terminal.resize", { terminal = float.terminal, size = size_of(float.win) })
  end
  -- The float closes when the cursor goes to a window that it would cover.
  local function give_way()
    local is_beside = api.nvim_win_is_valid(float.win)
      and api.nvim_win_get_tabpage(float.win) == api.nvim_get_current_tabpage()
    if is_beside and (not windows.is_float(0) or require("agent-workbench.chat").of_buffer(0)) then
      close()
    end
  end
  api.nvim_create_autocmd("VimResized", { group = float.group, callback = resize })
  api.nvim_create_autocmd("WinEnter", { group = float.group, callback = background.wrap(give_way) })
  api.nvim_create_autocmd(
    "WinClosed",
    { group = float.group, pattern = tostring(float.win), callback = background.wrap(close) }
  )
end

---@param worksheet AgentWorkbench.Worksheet
function M.open(worksheet)
  local terminal = worksheet:is_running() and worksheet.info.terminal
  if not terminal then
    notify.info("No command is running.")
    return
  end
  M.close(worksheet)
  local buf = api.nvim_create_buf(false, true)
  local win = api.nvim_open_win(buf, true, place(worksheet))
  windows.set_options(win, { winbar = "", statusline = "", winhighlight = windows.PLAIN.winhighlight })
  channels[terminal] = api.nvim_open_term(buf, {
    force_crlf = false,
    on_input = function(_, _, _, data)
      -- Otherwise only some of what is typed might reach the program, once the host is back.
      if not worksheet.chat.session.unreachable then
        daemon.tell("terminal.write", { terminal = terminal, data = data })
      end
    end,
  })
  vim.bo[buf].filetype = "agent-workbench-terminal"
  vim.wo[win].winfixbuf = true
  worksheet.float =
    { win = win, buf = buf, terminal = terminal, group = api.nvim_create_augroup("agent-workbench.float" .. win, {}) }
  watch_window(worksheet, worksheet.float)
  daemon.call("terminal.attach", { terminal = terminal, size = size_of(win) })

  local function leave()
    M.close(worksheet)
  end
  local function interrupt()
    worksheet:press("interrupt")
  end
  local function quit()
    interrupt()
    leave()
  end
  keys.bind(buf, {
    { key = "<C-g>p", modes = { "t", "n" }, desc = "Back to the worksheet, leaving it running", run = leave },
    { key = "<C-g>c", modes = { "t", "n" }, desc = "Interrupt", run = interrupt },
    { key = "q", desc = "Interrupt, and go back", run = quit },
  }, "g?")
  windows.enter_terminal()
end

--- Opens the float for a full-screen program if the user is in the worksheet, and closes it when the program ends.
---@param worksheet AgentWorkbench.Worksheet
---@param before? AgentWorkbench.WorksheetInfo
function M.follow(worksheet, before)
  local info = worksheet.info
  if not info or before and (info.runningSince ~= before.runningSince or before.fullScreen and not info.fullScreen) then
    M.close(worksheet)
    worksheet.is_float_dismissed = false
  end
  local mode = api.nvim_get_mode().mode
  local is_here = api.nvim_get_current_buf() == worksheet.sheet.buf and (mode == "n" or mode:find("^i"))
  if info and info.fullScreen and is_here and not worksheet.float and not worksheet.is_float_dismissed then
    M.open(worksheet)
  end
end

daemon.on("session.changed", function(session)
  local chat = session.host and require("agent-workbench.chat").of_session(session.id)
  local worksheet = chat and chat.worksheet
  if worksheet and worksheet.float and api.nvim_win_is_valid(worksheet.float.win) then
    api.nvim_win_set_config(worksheet.float.win, place(worksheet))
  end
end)

daemon.on("terminal.output", function(output)
  if channels[output.terminal] then
    pcall(api.nvim_chan_send, channels[output.terminal], output.data)
  end
end)

return M
