-- Puts another session in the place of this tab's: a fresh one, or a fork.
local daemon = require("agent-workbench.daemon")
local layout = require("agent-workbench.chat.layout")
local notify = require("agent-workbench.ui.notify")
local open = require("agent-workbench.session.open")
local unsent = require("agent-workbench.prompt.unsent")

local M = {}

function M.replace_session()
  layout.with_chat(function(chat)
    if chat:is_busy() then
      notify.warn("The session is busy. Abort it first, or start another beside it with /new.")
      return
    end
    daemon.call("sessions.stop", { session = chat.session.id })
    unsent.move(chat, open.start({ agent = chat.session.capabilities.prompts and chat.session.agent or nil }))
    layout.dismiss(chat)
  end)
end

function M.fork_session()
  layout.with_chat(function(chat)
    daemon.ask("sessions.fork", { session = chat.session.id }, function(fork)
      local forked = open.chat_of(fork.id)
      layout.open(forked)
      unsent.move(chat, forked)
    end)
  end)
end

return M
