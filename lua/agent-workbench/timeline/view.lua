-- Agent View shows the latest file that was read or edited up to the playhead, as it was then.
local bar = require("agent-workbench.ui.highlights").bar
local controls = require("agent-workbench.timeline.controls")
local keys = require("agent-workbench.ui.keys")
local playhead = require("agent-workbench.timeline.playhead")
local remote = require("agent-workbench.core.remote")
local remote_files = require("agent-workbench.editor.remote_files")
local windows = require("agent-workbench.ui.windows")

local api = vim.api
local M = {}

local namespace = api.nvim_create_namespace("agent-workbench.agent-view")
local KINDS =
  { read = "as read", file = "after the edit", diff = "the edit's patch", arguments = "the edit's arguments" }
local FILETYPES = { diff = "diff", arguments = "json" }

---@type integer?
local buf
---@type AgentWorkbench.FileView?
local shown

---@return integer?
local function window()
  local win = buf and api.nvim_buf_is_loaded(buf) and vim.fn.bufwinid(buf)
  return win and win > 0 and win or nil
end

---@return boolean
function M.is_open()
  return window() ~= nil
end

---@param params table
function M.add_frame_params(params)
  params.file = true
end

function M.close()
  local old = buf --[[@as integer]]
  -- Deleting a buffer would close its window, and leave only side panes.
  for _, win in ipairs(vim.fn.win_findbuf(old)) do
    local other = api.nvim_win_call(win, function()
      return vim.fn.bufnr("#")
    end)
    local is_usable = other ~= old and vim.fn.buflisted(other) == 1
    windows.show(win, is_usable and other or nil)
  end
  api.nvim_buf_delete(old, { force = true })
end

local function bind()
  keys.bind(
    buf --[[@as integer]],
    vim.list_extend(controls.bindings(), { { key = "q", desc = "Close", run = M.close } }),
    "g?"
  )
end

---@param frame { file?: AgentWorkbench.FileView }
function M.draw(frame)
  local win, file = assert(window()), frame.file
  ---@cast buf integer
  remote_files.mark(buf, playhead.place)
  local title = file
    and bar(remote.label(playhead.place and playhead.place.host, file.path), "Path")
      .. bar("  " .. KINDS[file.kind], "Dim")
      .. bar(file.note and "  " .. file.note or "", "Warning")
  local first = file and file.first or 1
  windows.set_options(win, {
    winbar = " " .. bar("Agent View", "Heading") .. "  %<" .. (title or ""),
    number = file ~= nil and not FILETYPES[file.kind],
    statusline = " g? keys",
    statuscolumn = first > 1 and ("%%=%%{v:virtnum ? '' : v:lnum + %d} "):format(first - 1) or "",
  })
  if file and vim.deep_equal(file, shown) then
    return
  end
  shown = file
  windows.fill(buf, file and file.text or "No file has been read or edited so far.")
  local filetype = file and (FILETYPES[file.kind] or vim.filetype.match({ filename = file.path })) or ""
  if windows.set_filetype(buf, filetype) then
    bind()
  end
  api.nvim_buf_clear_namespace(buf, namespace, 0, -1)
  local last, changed = api.nvim_buf_line_count(buf), file and file.changed or {}
  for _, range in ipairs(changed) do
    local row = math.max(0, math.min(range.start, last) - 1)
    local look = range.count == 0 and { sign_text = "‾", sign_hl_group = "AgentWorkbenchRemoved" }
      or { end_row = row + range.count, hl_group = "AgentWorkbenchChanged", hl_eol = true, strict = false }
    api.nvim_buf_set_extmark(buf, namespace, row, 0, look)
  end
  local line = math.max(1, math.min(changed[1] and changed[1].start or 1, last))
  api.nvim_win_call(win, function()
    vim.fn.winrestview({ lnum = line, col = 0, topline = math.max(1, line - math.floor(vim.fn.winheight(0) / 3)) })
  end)
end

function M.open()
  if not (buf and api.nvim_buf_is_loaded(buf)) then
    buf, shown = windows.buffer("agent view"), nil
    windows.rename(buf, "agent view")
    vim.bo[buf].buflisted, vim.bo[buf].modifiable, vim.b[buf].agent_workbench = true, false, "agent-view"
    bind()
  end
  local chat = require("agent-workbench.chat.layout").current()
  local taken = chat and { chat.prompt_win or 0, chat.kind ~= "buffer" and chat.history_win or 0 } or {}
  local win = window()
    or chat and chat.kind == "buffer" and chat.history_win
    or require("agent-workbench.chat.placement").editing_window(taken)
  windows.show(win, buf)
  windows.stop_insert()
  api.nvim_set_current_win(win)
  M.draw({ file = shown })
end

return M
