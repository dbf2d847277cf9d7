-- Our `User` events. :help lists them from here.
local M = {}

M.NAMES = {
  AttentionRequested = "A request was opened; data is the request",
  Connected = "The plugin has connected to the daemon, for the first time or again",
  FilesChanged = "An agent or a rewind changed files; data has session and paths",
  SessionChanged = "A session that is open here changed; data is the session",
  SessionClosed = "Its chat was closed; data is the session",
  TurnEnded = "Its turn ended; data is the session",
  TurnStarted = "Its turn started; data is the session",
}

---@param name string
---@param data? any
function M.emit(name, data)
  assert(M.NAMES[name], name)
  vim.api.nvim_exec_autocmds("User", { pattern = "AgentWorkbench" .. name, data = data, modeline = false })
end

return M
