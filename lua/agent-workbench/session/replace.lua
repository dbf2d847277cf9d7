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
    local session = chat.session --[[@as AgentWorkbench.Session]]
    local has_folder = session.host and (not session.roots[1] or session.roots[1].available)
      or not session.host and vim.fn.isdirectory(session.cwd) == 1
    if session.worktree and not session.roots[1].available then
      notify.warn("The session's worktree is gone. /new starts another in the main checkout.")
      return
    end
    -- A session that is only followed, or whose folder is gone, gives way to a plain new one.
    local can_replace = session.capabilities.prompts and has_folder
    if session.host and not can_replace then
      notify.warn("This session cannot be replaced. /new starts another.")
      return
    elseif not can_replace then
      daemon.call("sessions.stop", { session = session.id })
    end
    local agent = session.capabilities.prompts and session.agent or nil
    unsent.move(chat, open.start({ agent = agent, host = session.host, replaces = can_replace and session.id or nil }))
    layout.dismiss(chat)
  end)
end

function M.fork_session()
  layout.with_chat(function(chat)
    daemon.ask("sessions.fork", { session = chat.session.id }, function(fork)
      local forked = open.chat_of(fork.id, fork)
      layout.open(forked)
      unsent.move(chat, forked)
    end)
  end)
end

return M
