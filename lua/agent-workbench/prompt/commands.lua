-- Carries out the slash commands that the daemon has recognised in a prompt. src/protocol/commands.ts defines them.
local actions = require("agent-workbench.core.actions")
local arguments = require("agent-workbench.ui.arguments")

local M = {}

--- The action that each command runs, with the arguments of that action's Ex command.
---@type table<string, string>
M.ACTIONS = {
  abort = "abort",
  agents = "sessions",
  archive = "archive_session",
  check = "check",
  btw = "side_question",
  clear = "replace_session",
  delete = "delete_session",
  diff = "diff_review",
  fork = "fork_session",
  handoff = "handoff",
  help = "help",
  isolate = "isolate",
  jobs = "jobs",
  merge = "merge",
  mode = "select_mode",
  model = "select_model",
  name = "set_session_name",
  new = "new_session",
  pr = "pull_request",
  preset = "set_preset",
  race = "race",
  races = "races",
  resume = "resume_session",
  retry = "retry",
  review = "review",
  rewind = "rewind",
  session = "session_stats",
  terminal = "focus_terminal",
  thinking = "select_thinking_level",
  tools = "agent_tools",
  tree = "tree",
  update = "update_worktree",
}

--- Splits at white space as an Ex command does: a backslash keeps the space that follows it.
---@param argument string
---@return string[]
local function words_of(argument)
  return vim.tbl_map(function(word)
    return (word:gsub("\\(%s)", "%1"))
  end, vim.fn.split(argument, [[\\\@<!\_s\+]]))
end

--- Runs a command. Returns false if a newer daemon has named one that this plugin does not have.
---@param name string
---@param argument string
---@return boolean
function M.run(name, argument)
  if name == "agents" then
    actions.run(M.ACTIONS[name], { from_prompt = true })
  elseif M.ACTIONS[name] then
    arguments.run(actions.by_name[M.ACTIONS[name]], { args = argument, fargs = words_of(argument) })
  end
  return M.ACTIONS[name] ~= nil
end

return M
