-- The Agent Terminal pane shows what the commands up to the playhead printed.
local ansi = require("agent-workbench.ui.ansi")
local controls = require("agent-workbench.timeline.controls")
local keys = require("agent-workbench.ui.keys")
local paint = require("agent-workbench.ui.paint")
local playhead = require("agent-workbench.timeline.playhead")
local remote_files = require("agent-workbench.editor.remote_files")
local slots = require("agent-workbench.timeline.slots")
local windows = require("agent-workbench.ui.windows")

local api = vim.api
local M = { name = "terminal" }

--- The step at which the user stopped following live by scrolling up. Scrolling back down there follows live again.
---@type integer?
local scrolled_at

---@return boolean
function M.is_open()
  return slots.window(M.name) ~= nil
end

---@param params table
function M.add_frame_params(params)
  params.terminal = { columns = math.min(1000, math.max(20, api.nvim_win_get_width(assert(slots.window(M.name))))) }
end

---@param frame { terminal?: AgentWorkbench.Line[] }
function M.draw(frame)
  local win = assert(slots.window(M.name))
  local buf = api.nvim_win_get_buf(win)
  remote_files.mark(buf, playhead.place)
  local lines = frame.terminal and frame.terminal[1] and frame.terminal
    or { paint.styled({ { "No command so far.", "Dim" } }) }
  ansi.prepare(lines)
  windows.set_options(win, { winbar = controls.winbar("Agent Terminal") })
  if not vim.deep_equal(lines, paint.lines[buf]) then
    paint.fill(buf, lines)
    windows.scroll_to_end(win)
  end
end

---@param row integer
local function seek_command_at(row)
  local line = paint.lines[api.nvim_get_current_buf()][row] --[[@as { step?: integer }?]]
  if line and line.step then
    playhead.seek(line.step)
  end
end

function M.open()
  local win = slots.open(
    M.name,
    vim.list_extend(controls.bindings(), {
      {
        key = { "<CR>", "<LeftRelease>" },
        desc = "Go to the command on this line",
        run = function()
          seek_command_at(vim.fn.line("."))
        end,
      },
      keys.action("q", "toggle_agent_terminal"),
    })
  )
  api.nvim_create_autocmd("WinScrolled", {
    callback = function()
      if not api.nvim_win_is_valid(win) then
        return true
      end
      local change = vim.v.event[tostring(win)]
      if not (change and playhead.at) or change.height ~= 0 or change.width ~= 0 then
        return nil
      end
      local is_at_end = vim.fn.line("w$", win) == vim.fn.line("$", win)
      if (playhead.at.live or playhead.at.playing) and not is_at_end then
        scrolled_at = playhead.at.step == playhead.at.steps and playhead.at.step or nil
        playhead.seek("here")
      elseif scrolled_at == playhead.at.step and is_at_end then
        scrolled_at = nil
        playhead.seek("live")
      end
      return nil
    end,
  })
  M.draw({})
end

return M
