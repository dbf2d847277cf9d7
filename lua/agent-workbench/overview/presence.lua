-- Tells the daemon what the user is looking at in this editor, and raises the terminal notifications that it sends back.
local Chat = require("agent-workbench.chat")
local config = require("agent-workbench.core.config")
local daemon = require("agent-workbench.daemon")

local api = vim.api
local M = {}

local is_suspended = false
--- The session that the overview previews.
---@type string?
local previewed
---@type table?
local reported

---@return boolean
local function has_terminal()
  return vim.iter(api.nvim_list_uis()):any(function(ui)
    return ui.stdout_tty
  end)
end

function M.report()
  local is_present = not is_suspended and api.nvim_list_uis()[1] ~= nil
  local channel = config.get("attention.terminal_notification")
  local presence = {
    focused = is_present and not vim.g.agent_workbench_unfocused,
    channel = is_present and channel ~= "off" and has_terminal() and channel or nil,
    shown = { previewed },
    open = {},
  }
  for _, chat in vim.spairs(Chat.all) do
    local sessions = chat:is_shown() and presence.shown or presence.open
    sessions[#sessions + 1] = chat.session and chat.session.id
  end
  if daemon.is_connected() and not vim.deep_equal(presence, reported) then
    reported = presence
    daemon.tell("presence.set", presence)
  end
end

---@param session? string
function M.set_previewed(session)
  previewed = session
  M.report()
end

local group = api.nvim_create_augroup("agent-workbench.presence", {})
api.nvim_create_autocmd({ "FocusGained", "FocusLost", "VimSuspend", "VimResume", "UIEnter", "UILeave" }, {
  group = group,
  callback = function(event)
    is_suspended = event.event == "VimSuspend" or is_suspended and event.event ~= "VimResume"
    M.report()
  end,
})
Chat.attached:listen(M.report)
Chat.visibility_changed:listen(M.report)

daemon.on("connected", function()
  reported = nil
  M.report()
end)

-- This does not wait for the user to finish a command line or a prompt, since they are not there.
daemon.on_arrival("presence.notify", function(notification)
  if api.nvim_ui_send then
    api.nvim_ui_send(notification.sequence)
  else
    api.nvim_chan_send(vim.v.stderr, notification.sequence)
  end
end)

return M
