-- Shows which turn wrote each line of a file, in a window beside the code that scrolls with it.
local background = require("agent-workbench.core.background")
local blame = require("agent-workbench.session.blame")
local daemon = require("agent-workbench.daemon")
local keys = require("agent-workbench.ui.keys")
local notify = require("agent-workbench.ui.notify")
local text = require("agent-workbench.core.text")
local windows = require("agent-workbench.ui.windows")

local api = vim.api
local M = {}

local WIDTH = 40
local TYPING_PAUSE_MS = 150
local namespace = api.nvim_create_namespace("agent-workbench.blame")

---@class AgentWorkbench.BlameColumn
---@field win integer
---@field buf integer
---@field code_win integer
---@field code_buf integer
---@field ranges AgentWorkbench.BlamedLines[]
---@field close fun()

--- The open columns, each under its own window and under the code's.
---@type table<integer, AgentWorkbench.BlameColumn>
local columns = {}

---@param column AgentWorkbench.BlameColumn
---@return boolean
local function is_intact(column)
  ---@param win integer
  ---@param buf integer
  ---@return boolean
  local function shows(win, buf)
    return api.nvim_win_is_valid(win) and api.nvim_win_get_buf(win) == buf
  end
  return shows(column.win, column.buf) and shows(column.code_win, column.code_buf)
end

--- Gives the column an empty row for each virtual line among the visible code, such as the old text of a hunk.
---@param column AgentWorkbench.BlameColumn
---@param top integer
local function pad(column, top)
  api.nvim_buf_clear_namespace(column.buf, namespace, 0, -1)
  local count = math.min(api.nvim_buf_line_count(column.buf), api.nvim_buf_line_count(column.code_buf))
  for row = top - 1, math.min(count, top + api.nvim_win_get_height(column.code_win)) - 1 do
    local fill = api.nvim_win_text_height(column.code_win, { start_row = row, end_row = row }).fill
    if fill > 0 then
      local empty = vim.fn["repeat"]({ { { "" } } }, fill)
      api.nvim_buf_set_extmark(column.buf, namespace, row, 0, { virt_lines = empty, virt_lines_above = true })
    end
  end
end

--- Brings the other window's scrolling and cursor line to those of `leader`.
---@param column AgentWorkbench.BlameColumn
---@param leader integer
local function follow(column, leader)
  local view = api.nvim_win_call(leader, vim.fn.winsaveview)
  pad(column, view.topline)
  api.nvim_win_call(leader == column.win and column.code_win or column.win, function()
    vim.fn.winrestview({ topline = view.topline, topfill = view.topfill, lnum = view.lnum })
  end)
end

---@param column AgentWorkbench.BlameColumn
---@param ranges AgentWorkbench.BlamedLines[]
local function fill(column, ranges)
  local rows = {}
  for _, range in ipairs(ranges) do
    local label = ""
    if range.session then
      local doubt = range.uncertain and "?" or ""
      label = text.fitted(("%s turn %d%s %s"):format(range.session:sub(1, 8), range.turn, doubt, range.prompt), WIDTH)
    end
    for row = range.start, range["end"] do
      rows[row] = label
    end
  end
  column.ranges = ranges
  windows.fill(column.buf, table.concat(rows, "\n") .. "\n")
  follow(column, column.code_win)
end

--- Returns the function that asks for the blame again, once the buffer has stopped changing.
---@param column AgentWorkbench.BlameColumn
---@return fun()
local function refresher(column)
  local latest = 0
  return function()
    latest = latest + 1
    local own = latest
    background.defer(function()
      if own == latest and is_intact(column) and daemon.is_connected() then
        daemon.call("blame.file", blame.params_of(column.code_buf), function(ranges)
          if ranges and own == latest and is_intact(column) then
            fill(column, ranges)
          end
        end)
      end
    end, TYPING_PAUSE_MS)
  end
end

--- Keeps the column in step with the code, and closes it when either window closes or shows something else.
---@param column AgentWorkbench.BlameColumn
---@param group integer
local function watch(column, group)
  ---@param win? integer
  local function lead(win)
    if win and columns[win] == column and is_intact(column) then
      follow(column, win)
    end
  end
  api.nvim_create_autocmd({ "CursorMoved", "CursorMovedI" }, {
    group = group,
    callback = function()
      lead(api.nvim_get_current_win())
    end,
  })
  api.nvim_create_autocmd("WinScrolled", {
    group = group,
    callback = function()
      -- The mouse can scroll a window that the cursor is not in.
      lead(vim.iter({ api.nvim_get_current_win(), column.code_win, column.win }):find(function(win)
        return columns[win] == column and vim.v.event[tostring(win)] ~= nil
      end))
    end,
  })
  api.nvim_create_autocmd({ "TextChanged", "TextChangedI", "BufReadPost", "FileChangedShellPost" }, {
    group = group,
    buffer = column.code_buf,
    callback = refresher(column),
  })
  api.nvim_create_autocmd({ "WinClosed", "BufWinEnter" }, {
    group = group,
    callback = background.wrap(function()
      if not is_intact(column) then
        column.close()
      end
    end),
  })
end

---@param column AgentWorkbench.BlameColumn
local function bind_keys(column)
  ---@param act fun(found: AgentWorkbench.Blame)
  ---@return fun()
  local function on_line(act)
    return function()
      local line = vim.fn.line(".")
      local range = vim.iter(column.ranges):find(function(each)
        return each["end"] >= line
      end)
      if range and range.session then
        act(range)
      else
        notify.info("No agent turn wrote this line.")
      end
    end
  end
  ---@param found AgentWorkbench.Blame
  local function open(found)
    -- The chat may take the place of the current window's buffer, and this window is too narrow for it.
    api.nvim_set_current_win(column.code_win)
    blame.open_turn(found)
  end
  keys.bind(column.buf, {
    { key = "<CR>", desc = "Open the turn that wrote this line", run = on_line(open) },
    { key = "K", desc = "Show that turn's prompt and time", run = on_line(blame.show) },
    { key = "q", desc = "Close", run = column.close },
  })
end

---@param code_win integer
---@param ranges AgentWorkbench.BlamedLines[]
local function open(code_win, ranges)
  local code_buf, buf = api.nvim_win_get_buf(code_win), windows.buffer("blame")
  vim.bo[buf].bufhidden, vim.bo[buf].modifiable, vim.bo[buf].filetype = "wipe", false, "agent-workbench-blame"
  local restore = windows.override_options(code_win, { wrap = false, foldenable = false })
  local width = math.min(WIDTH, math.floor(api.nvim_win_get_width(code_win) / 2))
  local is_focused = api.nvim_get_current_win() == code_win and api.nvim_get_mode().mode == "n"
  local win = api.nvim_open_win(buf, is_focused, { split = "left", win = code_win, width = width })
  windows.set_options(
    win,
    vim.tbl_extend("force", windows.PLAIN, {
      wrap = false,
      cursorline = true,
      winfixwidth = true,
      winfixbuf = true,
      diff = false,
      scrollbind = false,
      cursorbind = false,
      scrolloff = api.nvim_get_option_value("scrolloff", { win = code_win }),
      winbar = vim.wo[code_win].winbar ~= "" and " " or "",
      statusline = " <CR> turn · K prompt · q close",
    })
  )
  vim.fn.matchadd("AgentWorkbenchDim", [[^\S\+ turn \d\+]], 0, -1, { window = win })

  local group = api.nvim_create_augroup("agent-workbench.blame." .. buf, {})
  local function close()
    if columns[win] then
      columns[win], columns[code_win] = nil, nil
      api.nvim_del_augroup_by_id(group)
      if api.nvim_get_current_win() == win then
        vim.fn.win_gotoid(code_win)
      end
      if api.nvim_win_is_valid(win) then
        windows.close(win)
      end
      restore()
    end
  end
  local column = { win = win, buf = buf, code_win = code_win, code_buf = code_buf, ranges = ranges, close = close }
  columns[win], columns[code_win] = column, column
  fill(column, ranges)
  bind_keys(column)
  watch(column, group)
end

function M.blame_file()
  local win, buf = api.nvim_get_current_win(), api.nvim_get_current_buf()
  if columns[win] then
    columns[win].close()
  elseif windows.is_float(win) then
    notify.info("A floating window has no room beside it. Use :AgentWorkbenchBlame for one line.")
  elseif blame.is_in_file() then
    daemon.ask("blame.file", blame.params_of(buf), function(ranges)
      if api.nvim_win_is_valid(win) and api.nvim_win_get_buf(win) == buf and not columns[win] then
        open(win, ranges)
      end
    end)
  end
end

return M
