-- Implements the timeline's actions, and keeps its panes in their places and on the tab's session.
local background = require("agent-workbench.core.background")
local calls = require("agent-workbench.timeline.calls")
local controls = require("agent-workbench.timeline.controls")
local info = require("agent-workbench.timeline.info")
local layout = require("agent-workbench.chat.layout")
local playhead = require("agent-workbench.timeline.playhead")
local scrubber = require("agent-workbench.timeline.scrubber")
local slots = require("agent-workbench.timeline.slots")
local terminal = require("agent-workbench.timeline.terminal")
local view = require("agent-workbench.timeline.view")

local api = vim.api
local M = {}

--- On a narrower screen, a chat at the side would leave the timeline's file only a few columns, so it is hidden.
local MIN_COLUMNS_WITH_SIDE_CHAT = 120

--- In a bench, the agent in the next pane decides which session is shown, even while it has none.
M.is_bench = false

playhead.panes = { scrubber, calls, terminal, info, view }

--- Runs `act` on the timeline of this tab's session, or else the one already shown, or else the directory's newest.
---@param act fun()
local function with_timeline(act)
  ---@param session? string
  local function run(session)
    playhead.follow(session)
    act()
    playhead.refresh()
  end
  local is_showing = vim.iter(playhead.panes):any(function(pane)
    return pane.is_open()
  end)
  if M.is_bench or is_showing and not layout.current() then
    run(playhead.session)
  else
    require("agent-workbench.session.turns").with_session(run)
  end
end

--- Opens a pane, along with the scrubber unless the user has hidden that.
---@param pane { open: fun() }
local function show(pane)
  with_timeline(function()
    if pane ~= scrubber and not scrubber.is_open() and not vim.t.agent_workbench_scrubber_hidden then
      scrubber.open()
    end
    pane.open()
  end)
end

---@param pane { name: string, open: fun() }
local function toggle(pane)
  local win = slots.window(pane.name)
  if win then
    slots.close(win)
  else
    show(pane)
  end
end

function M.toggle_scrubber()
  vim.t.agent_workbench_scrubber_hidden = scrubber.is_open()
  toggle(scrubber)
end

function M.toggle_agent_terminal()
  toggle(terminal)
end

function M.toggle_tool_info()
  toggle(info)
end

function M.toggle_tool_calls()
  local has_yielded = vim.t.agent_workbench_calls_replaced_by
  vim.t.agent_workbench_calls_replaced_by = nil
  if not has_yielded then
    toggle(calls)
  end
end

function M.agent_view()
  show(view)
end

function M.timeline()
  if scrubber.is_open() then
    slots.close_all()
    if view.is_open() then
      view.close()
    end
    return
  end
  with_timeline(function()
    local chat = layout.current()
    if chat and chat.kind == "side" and vim.o.columns < MIN_COLUMNS_WITH_SIDE_CHAT then
      layout.hide(chat)
    end
    view.open()
    for _, pane in ipairs({ scrubber, terminal, calls }) do
      if not pane.is_open() then
        pane.open()
      end
    end
  end)
end

for _, button in ipairs(controls.BUTTONS) do
  M["playhead_" .. button.name] = function()
    with_timeline(function()
      controls.press(button.name)
    end)
  end
end
for _, name in ipairs({ "first", "previous", "next", "last" }) do
  M["tool_info_" .. name] = function()
    with_timeline(function()
      playhead.seek(name, "info")
    end)
  end
end

--- A file tree takes the sidebar for as long as it is open, and another plugin's terminal the drawer.
local function share_slots()
  local yielded_to = vim.t.agent_workbench_calls_replaced_by
  if calls.is_open() and slots.explorer() then
    vim.t.agent_workbench_calls_replaced_by = slots.explorer()
    slots.close(slots.window(calls.name))
  elseif yielded_to and not api.nvim_win_is_valid(yielded_to) and not slots.explorer() then
    vim.t.agent_workbench_calls_replaced_by = nil
    calls.open()
  end
  if slots.other_terminal() then
    slots.close(slots.window(terminal.name) or slots.window(info.name))
  end
  local win = slots.window(scrubber.name)
  if win and (api.nvim_win_get_width(win) < vim.o.columns or api.nvim_win_get_height(win) > 1) then
    slots.arrange()
  end
end

local function reconcile()
  share_slots()
  local chat = require("agent-workbench.chat.layout").current()
  local session = chat and chat.chat.session
  playhead.follow(playhead.session and not M.is_bench and session and session.id or playhead.session)
end

local group = api.nvim_create_augroup("agent-workbench.timeline", {})
api.nvim_create_autocmd({ "BufWinEnter", "WinClosed", "FileType", "TabEnter" }, {
  group = group,
  callback = background.wrap(reconcile),
})
api.nvim_create_autocmd("VimResized", {
  group = group,
  callback = background.wrap(function()
    slots.arrange(true)
    reconcile()
  end),
})
-- The panes alone must not keep Neovim or a tab open.
api.nvim_create_autocmd("QuitPre", {
  group = group,
  callback = function()
    if vim.fn.getcmdwintype() == "" and vim.deep_equal(slots.others(), { api.nvim_get_current_win() }) then
      slots.close_all()
    end
  end,
})
-- A chat gets its session some time after its windows.
api.nvim_create_autocmd("User", {
  group = group,
  pattern = "AgentWorkbenchSessionChanged",
  callback = function(event)
    if playhead.session and event.data.id ~= playhead.session then
      background.schedule(reconcile)
    end
  end,
})

return M
