-- Puts another session in the place of this tab's: a fresh one, a fork, or that of another directory.
local Chat = require("agent-workbench.chat")
local daemon = require("agent-workbench.daemon")
local layout = require("agent-workbench.chat.layout")
local notify = require("agent-workbench.ui.notify")
local open = require("agent-workbench.session.open")
local prompt = require("agent-workbench.prompt")
local workspace = require("agent-workbench.workspace")

local M = {}

function M.replace_session()
  layout.with_chat(function(chat)
    if chat:is_busy() then
      notify.warn("The session is busy. Abort it first, or start another beside it with /new.")
      return
    end
    daemon.call("sessions.stop", { session = chat.session.id })
    prompt.move(chat, open.start({ agent = chat.session.capabilities.prompts and chat.session.agent or nil }))
    layout.dismiss(chat)
  end)
end

function M.fork_session()
  layout.with_chat(function(chat)
    daemon.ask("sessions.fork", { session = chat.session.id }, function(fork)
      local forked = open.chat_of(fork.id)
      layout.open(forked)
      prompt.move(chat, forked)
    end)
  end)
end

--- A busy session is left where it is. An idle one stays among the tab's buffers, unless it was never used.
function M.follow_directory()
  local view, cwd = layout.current(), vim.fn.getcwd(-1, 0)
  if vim.v.event.changed_window or not view or view.chat.cwd == cwd or vim.fn.getcwd() ~= cwd then
    return
  elseif view.chat.session and view.chat:is_busy() then
    vim.schedule_wrap(notify.about)("INFO", view.chat.session, "is busy, so it stays")
  elseif layout.is_intact(view) then
    local was_in_chat = Chat.of_buffer(0) ~= nil
    local old = view.chat
    vim.schedule(function()
      local kept = workspace.chat_in(cwd)
      if kept then
        layout.open(kept, nil, not was_in_chat)
      else
        open.start({ stay = not was_in_chat })
      end
      if old.session and old.session.title == "" and not old.session.name then
        layout.dismiss(old)
      end
    end)
  else
    layout.forget()
  end
end

return M
