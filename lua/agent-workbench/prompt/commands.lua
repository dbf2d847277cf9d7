-- The slash commands that the editor carries out. Any other goes to the agent.
local actions = require("agent-workbench.core.actions")

local M = {}

--- Each with its action.
local COMMANDS = {
  abort = "abort",
  ["agent-view"] = "sessions",
  agents = "sessions",
  clear = "replace_session",
  compact = "compact",
  fork = "fork_session",
  mode = "select_mode",
  model = "select_model",
  name = "set_session_name",
  new = "new_session",
  replace = "replace_session",
  resume = "resume_session",
  session = "session_stats",
  thinking = "select_thinking_level",
  tree = "tree",
}

---@return { word: string, description: string }[]
function M.completions()
  local items = {}
  for word, name in vim.spairs(COMMANDS) do
    table.insert(items, { word = word, description = actions.by_name[name].desc })
  end
  return items
end

--- Returns whether `text` was one of them. With words that the command does not take, it is a prompt like any other.
---@param text string
---@return boolean
function M.run(text)
  local word, rest = text:match("^/(%S+)%s*(.-)%s*$")
  local name = COMMANDS[word]
  if not name or rest ~= "" and not actions.by_name[name].text then
    return false
  elseif name == "sessions" then
    actions.run(name, { from_prompt = true })
  else
    actions.run(name, rest ~= "" and rest or nil)
  end
  return true
end

return M
