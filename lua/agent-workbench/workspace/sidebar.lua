-- Shows a column that lists workspaces with their sessions and buffers. It follows the user from tab to tab.
local Chat = require("agent-workbench.chat")
local Menu = require("agent-workbench.ui.menu")
local actions = require("agent-workbench.core.actions")
local background = require("agent-workbench.core.background")
local config = require("agent-workbench.core.config")
local keys = require("agent-workbench.ui.keys")
local layout = require("agent-workbench.chat.layout")
local notify = require("agent-workbench.ui.notify")
local paint = require("agent-workbench.ui.paint")
local remote = require("agent-workbench.core.remote")
local side_windows = require("agent-workbench.ui.side_windows")
local text = require("agent-workbench.core.text")
local windows = require("agent-workbench.ui.windows")
local workspace = require("agent-workbench.workspace")

local api = vim.api
local M = {}

local MAX_SHARE = 1 / 3

---@class AgentWorkbench.SidebarLine: AgentWorkbench.Line
---@field tab integer
---@field buf? integer A file, or a chat's history.

---@type { buf?: integer, win?: integer, preview?: integer }
local shown = {}
---@type table<integer, boolean>
local folded = {}

---@param win? integer
---@return boolean
local function is_open(win)
  return win ~= nil and api.nvim_win_is_valid(win)
end

---@param buf integer
---@return [string, string?][]
local function file_pieces(buf)
  local name = api.nvim_buf_get_name(buf):match("[^/]*/*$")
  local has_icons, icons = pcall(require, "nvim-web-devicons")
  local icon = has_icons and icons.get_icon(name, name:match("%.(%w+)$"), { default = true }) or " "
  return {
    { "   " .. icon .. " ", "Dim" },
    { text.on_host(remote.split(api.nvim_buf_get_name(buf)), name ~= "" and name or "[No Name]") },
    { vim.bo[buf].modified and " +" or "", "Warning" },
  }
end

local function draw()
  if not is_open(shown.win) then
    return
  end
  local lines = {}
  for _, each in ipairs(workspace.workspace_list()) do
    ---@param pieces [string, string?][]
    ---@param buf? integer
    local function add(pieces, buf)
      table.insert(lines, vim.tbl_extend("error", paint.styled(pieces), { tab = each.tab, buf = buf }))
    end
    local mark = text.MARKS[each.status]
    add({
      { folded[each.tab] and "▸ " or "▾ ", "Dim" },
      { each.index .. " " .. each.name, each.current and "Heading" or nil },
      { each.status ~= "idle" and " " .. mark[1] or "", mark[2] },
    })
    for _, chat in ipairs(not folded[each.tab] and workspace.chats_of(each.tab) or {}) do
      local own = text.MARKS[text.status_of(chat.session)]
      add({ { "   " .. own[1] .. " ", own[2] }, { text.title_of(chat.session), "Tool" } }, chat.history.buf)
    end
    for _, buf in ipairs(not folded[each.tab] and each.buffers or {}) do
      if vim.bo[buf].modified or api.nvim_buf_get_name(buf) ~= "" then
        add(file_pieces(buf), buf)
      end
    end
  end
  if not vim.deep_equal(lines, paint.lines[shown.buf]) then
    paint.fill(shown.buf, lines)
  end
end

---@return AgentWorkbench.SidebarLine
local function under_cursor()
  return paint.lines[shown.buf][vim.fn.line(".")] --[[@as AgentWorkbench.SidebarLine]]
end

---@return boolean was_open
local function close_preview()
  local was_open = is_open(shown.preview)
  if was_open then
    api.nvim_win_close(shown.preview, true)
  end
  return was_open
end

--- Opens or closes a float with the session's own history buffer, which is therefore live.
local function preview()
  local chat = Chat.all[under_cursor().buf]
  if close_preview() or not chat then
    return
  end
  local own_width = api.nvim_win_get_width(shown.win) + 1
  local place =
    windows.centred(math.min(100, vim.o.columns - own_width - 2), vim.o.lines - 6, text.title_of(chat.session))
  place.col = config.get("workspace_sidebar.position") == "left" and own_width
    or vim.o.columns - own_width - place.width - 2
  place.focusable = false
  shown.preview = api.nvim_open_win(chat.history.buf, false, place)
  windows.set_options(shown.preview, windows.PLAIN)
  windows.set_options(
    shown.preview,
    { conceallevel = 2, concealcursor = "nc", statusline = "", winbar = "", smoothscroll = true }
  )
  windows.scroll_to_end(shown.preview)
end

---@param line AgentWorkbench.SidebarLine
local function enter(line)
  close_preview()
  api.nvim_set_current_tabpage(line.tab)
  if Chat.all[line.buf] then
    layout.open(Chat.all[line.buf])
  elseif line.buf then
    require("agent-workbench.chat.files").show_buffer(line.buf)
  end
end

---@param line AgentWorkbench.SidebarLine
local function remove(line)
  if Chat.all[line.buf] then
    layout.dismiss(Chat.all[line.buf])
  elseif line.buf and vim.bo[line.buf].modified then
    notify.warn("It has unsaved changes, so it stays.")
  elseif line.buf then
    for _, win in ipairs(vim.fn.win_findbuf(line.buf)) do
      windows.show(win)
    end
    api.nvim_buf_delete(line.buf, {})
  elseif #workspace.workspace_list() == 1 then
    notify.warn("It is the last workspace, so it stays.")
  else
    vim.cmd("hide tabclose " .. api.nvim_tabpage_get_number(line.tab))
  end
end

---@param is_folded boolean
local function fold(is_folded)
  local line = under_cursor()
  folded[line.tab] = is_folded
  while under_cursor().buf and is_folded do
    vim.cmd("normal! k")
  end
  draw()
end

local function close()
  close_preview()
  local win = shown.win
  shown.win = nil
  pcall(api.nvim_win_close, win, true)
end

---@type [string, string, fun(line: AgentWorkbench.SidebarLine)][]
local KEYS = {
  { "<CR>", "Open", enter },
  { "p", "Preview this session, live", preview },
  {
    "h",
    "Fold",
    function()
      fold(true)
    end,
  },
  {
    "l",
    "Unfold",
    function()
      fold(false)
    end,
  },
  {
    "d",
    "Close this, after asking",
    function(line)
      local effect = Chat.all[line.buf] and "The session goes on."
        or not line.buf and "Its buffers and sessions move to another."
        or ""
      Menu.confirm("Close this?", { { vim.trim(line.text), "Bold" }, { effect } }, { { "Close it", remove, line } })
    end,
  },
  {
    "a",
    "New session in this workspace",
    function(line)
      api.nvim_set_current_tabpage(line.tab)
      actions.run("new_session")
    end,
  },
  {
    "A",
    "New workspace",
    function()
      workspace.new_workspace()
    end,
  },
  { "q", "Close the sidebar", close },
}

local function create_buffer()
  shown.buf = paint.buffer("sidebar", {})
  vim.bo[shown.buf].bufhidden = "hide"
  local bindings = vim.tbl_map(function(entry)
    local function run()
      entry[3](under_cursor())
    end
    return { key = entry[1], desc = entry[2], run = run }
  end, KEYS)
  keys.bind(shown.buf, bindings)
  api.nvim_create_autocmd({ "CursorMoved", "WinLeave" }, {
    buffer = shown.buf,
    nested = true,
    callback = function(event)
      local has_moved = is_open(shown.preview) and api.nvim_win_get_buf(shown.preview) ~= under_cursor().buf
      if (has_moved or event.event == "WinLeave") and close_preview() and has_moved then
        preview()
      end
    end,
  })
end

---@param focused boolean
local function open(focused)
  if not (shown.buf and api.nvim_buf_is_loaded(shown.buf)) then
    create_buffer()
  end
  shown.win = side_windows.open(shown.buf, "workspace_sidebar", MAX_SHARE)
  if focused then
    api.nvim_set_current_win(shown.win)
  end
  windows.set_options(shown.win, windows.PLAIN)
  local own = { wrap = false, cursorline = true, winfixwidth = true, winfixbuf = true, winbar = "" }
  windows.set_options(shown.win, vim.tbl_extend("error", own, { statusline = " Workspaces · ? keys%<" }))
  draw()
end

function M.workspace_sidebar()
  if is_open(shown.win) then
    close()
  else
    windows.stop_insert()
    open(true)
  end
end

local is_due = false

local function update()
  is_due = false
  local has_moved = is_open(shown.win) and api.nvim_win_get_tabpage(shown.win) ~= api.nvim_get_current_tabpage()
  if has_moved and not vim.t.agent_workbench_panel then
    close()
    open(false)
  end
  draw()
end

local function update_soon()
  if shown.win and not is_due then
    is_due = true
    background.schedule(update)
  end
end

local group = api.nvim_create_augroup("agent-workbench.sidebar", {})
local EVENTS =
  { "TabEnter", "TabClosed", "BufAdd", "BufDelete", "BufWipeout", "BufWinEnter", "BufModifiedSet", "DirChanged" }
api.nvim_create_autocmd(EVENTS, { group = group, callback = update_soon })
api.nvim_create_autocmd("User", { group = group, pattern = "AgentWorkbenchSession*", callback = update_soon })

return M
