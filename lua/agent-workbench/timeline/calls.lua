-- The Tool Calls pane has a row for each step up to the playhead.
local bar = require("agent-workbench.ui.highlights").bar
local controls = require("agent-workbench.timeline.controls")
local keys = require("agent-workbench.ui.keys")
local paint = require("agent-workbench.ui.paint")
local playhead = require("agent-workbench.timeline.playhead")
local slots = require("agent-workbench.timeline.slots")
local windows = require("agent-workbench.ui.windows")

local api = vim.api
local M = { name = "tool-calls" }

---@return boolean
function M.is_open()
  return slots.window(M.name) ~= nil
end

---@param params table
function M.add_frame_params(params)
  local buf = api.nvim_win_get_buf(assert(slots.window(M.name)))
  local held = vim.b[buf].held
  params.calls = { rows = #paint.lines[buf], revision = held and held.session == params.session and held.revision or 0 }
end

---@param frame { calls?: AgentWorkbench.Splice, playhead?: { session: string, revision: integer } }
function M.draw(frame)
  local win = assert(slots.window(M.name))
  local buf = api.nvim_win_get_buf(win)
  local rows = #paint.lines[buf]
  local splice = frame.calls or { at = 0, remove = rows, lines = {} }
  -- The pane was reopened after this frame was requested, so the frame does not fit it.
  if splice.at + splice.remove ~= rows then
    return
  end
  local follows = win ~= api.nvim_get_current_win() or api.nvim_win_get_cursor(win)[1] >= rows
  vim.b[buf].held = frame.playhead
  if rows == 0 then
    paint.fill(buf, splice.lines)
  elseif splice.remove + #splice.lines > 0 then
    vim.bo[buf].modifiable = true
    paint.splice(buf, splice)
    vim.bo[buf].modifiable = false
  end
  if follows then
    api.nvim_win_set_cursor(win, { api.nvim_buf_line_count(buf), 0 })
    windows.fill_to_cursor(win)
  end
end

function M.open()
  ---@param motion string
  ---@return function
  local function going(motion)
    return function()
      vim.cmd("normal! " .. motion)
    end
  end
  local bindings = vim.list_extend(controls.bindings(), {
    {
      key = { "<CR>", "<LeftRelease>" },
      desc = "Take all views to this step",
      run = function()
        playhead.seek(vim.fn.line("."))
      end,
    },
    { key = "<Home>", desc = "First row", run = going("gg") },
    { key = "<End>", desc = "Last row", run = going("G") },
    keys.action("q", "toggle_tool_calls"),
  })
  local win, buf = slots.open(M.name, bindings)
  vim.bo[buf].undolevels = -1
  windows.set_options(win, { cursorline = true, winbar = " " .. bar("Tool Calls", "Heading") })
end

return M
