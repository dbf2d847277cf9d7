-- The Tool Info pane shows the latest call up to the playhead that is neither a command nor about a file.
local controls = require("agent-workbench.timeline.controls")
local keys = require("agent-workbench.ui.keys")
local paint = require("agent-workbench.ui.paint")
local playhead = require("agent-workbench.timeline.playhead")
local remote_files = require("agent-workbench.editor.remote_files")
local slots = require("agent-workbench.timeline.slots")
local windows = require("agent-workbench.ui.windows")

local M = { name = "tool-info" }

---@return boolean
function M.is_open()
  return slots.window(M.name) ~= nil
end

---@param params table
function M.add_frame_params(params)
  params.info = true
end

---@param frame { info?: AgentWorkbench.Line[] }
function M.draw(frame)
  local win = assert(slots.window(M.name))
  local buf = vim.api.nvim_win_get_buf(win)
  remote_files.mark(buf, playhead.place)
  local lines = frame.info or { paint.styled({ { "No search, fetch or other tool so far.", "Dim" } }) }
  windows.set_options(win, { winbar = controls.winbar("Tool Info", "info") })
  if not vim.deep_equal(lines, paint.lines[buf]) then
    paint.fill(buf, lines)
    vim.api.nvim_win_set_cursor(win, { 1, 0 })
  end
end

function M.open()
  local own = {
    keys.action("<Left>", "tool_info_previous"),
    keys.action("<Right>", "tool_info_next"),
    keys.action("q", "toggle_tool_info"),
  }
  slots.open(M.name, vim.list_extend(controls.bindings("info"), own))
  M.draw({})
end

return M
