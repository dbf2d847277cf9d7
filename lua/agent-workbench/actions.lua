-- Every action, as data. Commands, the Lua API and :help are made from this table, and nothing else loads until one runs.
local M = {}

---@class AgentWorkbench.Action
---@field name string The API function, and its name in `module`.
---@field module string
---@field command? string What follows `AgentWorkbench`.
---@field layout? boolean Takes `layout=buffer|side|float`.
---@field desc string

---@type AgentWorkbench.Action[]
M.list = {
  { name = "toggle", module = "chat.actions", command = "", layout = true, desc = "Open the chat, or hide it" },
  { name = "show", module = "chat.actions", layout = true, desc = "Open the chat" },
  { name = "toggle_chat", module = "chat.actions", command = "ToggleChat", desc = "Hide or show the chat" },
  {
    name = "toggle_layout",
    module = "chat.actions",
    command = "ToggleLayout",
    desc = "Switch to or from the float layout",
  },
  { name = "is_visible", module = "chat.actions", desc = "Whether this tab shows the chat" },
  { name = "layout", module = "chat.actions", desc = "This tab's layout, or nil" },
  {
    name = "continue_session",
    module = "chat.actions",
    command = "Continue",
    layout = true,
    desc = "Open this directory's newest session",
  },
  {
    name = "resume_session",
    module = "chat.actions",
    command = "Resume",
    layout = true,
    desc = "Pick one of this directory's sessions",
  },
  {
    name = "new_session",
    module = "chat.actions",
    command = "NewSession",
    layout = true,
    desc = "Start another session",
  },
  { name = "abort", module = "chat.actions", command = "Abort", desc = "End the running turn" },
  { name = "stop", module = "chat.actions", command = "Stop", desc = "End the agent and close its chat" },
  { name = "focus_chat_prompt", module = "chat.actions", desc = "Go to the prompt" },
  { name = "focus_chat_history", module = "chat.actions", desc = "Go to the history" },
  { name = "attention", module = "requests", command = "Attention", desc = "Open the next pending request" },
}

local LAYOUT_ARGUMENTS = { "layout=buffer", "layout=side", "layout=float" }

---@param action AgentWorkbench.Action
---@param ... any
---@return any
function M.run(action, ...)
  return require("agent-workbench." .. action.module)[action.name](...)
end

---@param typed string
---@return string[]
local function complete_layout(typed)
  return vim.tbl_filter(function(argument)
    return vim.startswith(argument, typed)
  end, LAYOUT_ARGUMENTS)
end

function M.define_commands()
  for _, action in ipairs(M.list) do
    if action.command then
      vim.api.nvim_create_user_command(
        "AgentWorkbench" .. action.command,
        function(call)
          M.run(action, { layout = call.args ~= "" and call.args:gsub("^layout=", "") or nil })
        end,
        { desc = action.desc, nargs = action.layout and "?" or 0, complete = action.layout and complete_layout or nil }
      )
    end
  end
end

return M
