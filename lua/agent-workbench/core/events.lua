-- Lists and fires the plugin's `User` events. :help is generated from this list.
local M = {}

M.NAMES = {
  AttentionRequested = "A request has started to wait for an answer. The event's data is the request",
  Connected = "The plugin has connected to the daemon, for the first time or again",
  CountsChanged = "The result of overview_counts() has changed, and is the event's data",
  FilesChanged = "An agent or a rewind has changed files. The event's data has the fields session and paths",
  HunksChanged = "The number of unreviewed hunks may have changed",
  SessionChanged = "A session that is open in this Neovim has changed. The event's data is the session",
  SessionClosed = "A session's chat was closed. The event's data is the session",
  TurnEnded = "A session's turn has ended. The event's data is the session",
  TurnStarted = "A session's turn has started. The event's data is the session",
}

---@param name string
---@param data? any
function M.emit(name, data)
  assert(M.NAMES[name], name)
  data = require("agent-workbench.core.remote").for_user(data)
  vim.api.nvim_exec_autocmds("User", { pattern = "AgentWorkbench" .. name, data = data, modeline = false })
end

return M
