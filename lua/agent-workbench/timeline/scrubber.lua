-- The scrubber is one row with the playhead's buttons and a track.
local controls = require("agent-workbench.timeline.controls")
local daemon = require("agent-workbench.daemon")
local keys = require("agent-workbench.ui.keys")
local paint = require("agent-workbench.ui.paint")
local playhead = require("agent-workbench.timeline.playhead")
local slots = require("agent-workbench.timeline.slots")
local text = require("agent-workbench.core.text")
local windows = require("agent-workbench.ui.windows")

local M = { name = "scrubber" }

local DAEMON_STOPPED = "The daemon has stopped. Any of these buttons starts it."

--- The row's parts from left to right, each with its last column and what a click at a share of its width does.
---@type { stop: integer, width: integer, click: fun(share: number) }[]
local zones = {}
local is_disconnected = false

---@return boolean
function M.is_open()
  return slots.window(M.name) ~= nil
end

function M.draw()
  local win = assert(slots.window(M.name))
  local at = playhead.at or { step = 0, steps = 0, live = true }
  local pieces, column = {}, 0
  zones = {}
  ---@param parts [string, string?][]
  ---@param click fun(share: number)
  local function add(parts, click)
    local start = column
    for _, part in ipairs(parts) do
      pieces[#pieces + 1], column = part, column + vim.fn.strwidth(part[1])
    end
    zones[#zones + 1] = { stop = column, width = column - start, click = click }
  end
  for _, button in ipairs(controls.BUTTONS) do
    add({ { controls.label(button), "Marker" } }, function()
      controls.press(button.name)
    end)
  end
  local count = (" %" .. #tostring(at.steps) .. "d/%d "):format(at.step, at.steps)
  local width = math.max(2, vim.api.nvim_win_get_width(win) - column - #count - #" LIVE ")
  local before = at.steps > 1 and math.floor((at.step - 1) / (at.steps - 1) * (width - 1) + 0.5) or 0
  local track = is_disconnected and { { DAEMON_STOPPED .. (" "):rep(width - #DAEMON_STOPPED), "Warning" } }
    or { { ("━"):rep(before) .. "●", "Working" }, { ("─"):rep(width - before - 1), "Dim" } }
  add(track, function(share)
    playhead.seek(math.floor(share * (at.steps - 1) + 1.5))
  end)
  add({ { count } }, function() end)
  add({ { " LIVE ", at.live and not is_disconnected and "Success" or "Dim" } }, function()
    playhead.seek(at.live and "here" or "live")
  end)
  paint.fill(vim.api.nvim_win_get_buf(win), { paint.styled(pieces) })
  local title = at.title and at.step > 0 and ("turn %d: %s"):format(at.turn, at.title) or "No tool call yet."
  windows.set_options(
    win,
    { statusline = " " .. require("agent-workbench.ui.highlights").bar(text.fitted(title, 200)) .. "%<" }
  )
end

---@param column integer From 1, in screen cells.
local function click_at(column)
  local zone = vim.iter(zones):find(function(each)
    return column <= each.stop
  end)
  if zone then
    zone.click(1 - (zone.stop - column) / math.max(1, zone.width - 1))
  end
end

function M.open()
  ---@param is_drag boolean
  local function with_mouse(is_drag)
    local mouse = vim.fn.getmousepos()
    local is_on_track = mouse.wincol > zones[#controls.BUTTONS].stop
      and mouse.wincol <= zones[#controls.BUTTONS + 1].stop
    if mouse.winid == slots.window(M.name) and mouse.line > 0 and (is_on_track or not is_drag) then
      click_at(mouse.wincol)
    end
  end
  local bindings = vim.list_extend(controls.bindings(), {
    keys.action({ "h", "<Left>" }, "playhead_previous"),
    keys.action({ "l", "<Right>" }, "playhead_next"),
    {
      key = { "<LeftRelease>", "<2-LeftRelease>", "<3-LeftRelease>", "<4-LeftRelease>" },
      desc = "Press a button, or seek",
      run = function()
        with_mouse(false)
      end,
    },
    {
      key = { "<LeftDrag>", "<2-LeftMouse>", "<3-LeftMouse>", "<4-LeftMouse>" },
      desc = "Drag along the track",
      run = function()
        with_mouse(true)
      end,
    },
    keys.action("q", "toggle_scrubber"),
  })
  slots.open(M.name, bindings)
  M.draw()
end

for _, event in ipairs({ "connected", "disconnected" }) do
  daemon.on(event, function()
    is_disconnected = event == "disconnected"
    if M.is_open() then
      M.draw()
    end
  end)
end

return M
