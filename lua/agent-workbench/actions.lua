-- Every action, as data. Commands, the Lua API and :help are made from this table, and nothing else loads until one runs.
local M = {}

---@class AgentWorkbench.Action
---@field name string The API function, and its name in `module`.
---@field module string
---@field command? string What follows `AgentWorkbench`.
---@field takes? string[] Names from `ARGUMENTS`: the fields of its options table.
---@field desc string

---@type AgentWorkbench.Action[]
M.list = {
  { name = "toggle", module = "chat.actions", command = "", takes = { "layout" }, desc = "Open the chat, or hide it" },
  { name = "show", module = "chat.actions", takes = { "layout" }, desc = "Open the chat" },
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
    takes = { "layout" },
    desc = "Open this directory's newest session",
  },
  {
    name = "resume_session",
    module = "chat.actions",
    command = "Resume",
    takes = { "layout" },
    desc = "Pick one of this directory's sessions",
  },
  {
    name = "new_session",
    module = "chat.actions",
    command = "NewSession",
    takes = { "layout", "worktree", "noproject" },
    desc = "Start another session",
  },
  { name = "abort", module = "chat.actions", command = "Abort", desc = "End the running turn" },
  { name = "stop", module = "chat.actions", command = "Stop", desc = "End the agent and close its chat" },
  { name = "focus_chat_prompt", module = "chat.actions", desc = "Go to the prompt" },
  { name = "focus_chat_history", module = "chat.actions", desc = "Go to the history" },
  { name = "attention", module = "requests", command = "Attention", desc = "Open the next pending request" },
  {
    name = "set_preset",
    module = "consent",
    command = "Preset",
    takes = { "preset" },
    desc = "Choose what needs no asking",
  },
  { name = "grants", module = "consent", command = "Grants", desc = "List the grants, and revoke one" },
  { name = "decisions", module = "consent", command = "Decisions", desc = "Show what was decided, and by what" },
  { name = "roots", module = "consent", command = "Roots", desc = "List or change the session's folders" },
  {
    name = "diff_review",
    module = "review",
    command = "Diff",
    takes = { "turn" },
    desc = "Show what the session changed, or one turn",
  },
  {
    name = "rewind",
    module = "rewind",
    command = "Rewind",
    takes = { "turn", "undo" },
    desc = "Go back to before a turn, after a preview",
  },
  { name = "blame", module = "blame", command = "Blame", desc = "Show the turn that wrote this line" },
  {
    name = "merge",
    module = "rewind",
    command = "Merge",
    desc = "Bring a worktree session's changes into the main checkout",
  },
}

--- How each option is written after a command. A bare name stands for true, and a value needs no name.
M.ARGUMENTS = {
  layout = { "layout=buffer", "layout=side", "layout=float" },
  noproject = { "noproject" },
  preset = { "preset=read-only", "preset=ask", "preset=accept-edits", "preset=auto" },
  turn = { "turn=N" },
  undo = { "undo" },
  worktree = { "worktree" },
}

---@param action AgentWorkbench.Action
---@param ... any
---@return any
function M.run(action, ...)
  return require("agent-workbench." .. action.module)[action.name](...)
end

---@param action AgentWorkbench.Action
---@return string[]
local function forms_of(action)
  return vim
    .iter(action.takes or {})
    :map(function(name)
      return M.ARGUMENTS[name]
    end)
    :flatten()
    :totable()
end

---@param action AgentWorkbench.Action
---@param words string[]
local function run_command(action, words)
  local options, forms = {}, forms_of(action)
  for _, typed in ipairs(words) do
    local word = vim.iter(forms):find(function(form)
      return vim.endswith(form, "=" .. typed)
    end) or typed
    local turn = tonumber(word:match("^turn=([1-9]%d*)$") or word:match("^[1-9]%d*$"))
    if word == "turn=N" or not vim.tbl_contains(forms, turn and "turn=N" or word) then
      require("agent-workbench.notify").error(('Cannot use "%s" here. Try: %s'):format(word, table.concat(forms, ", ")))
      return
    end
    options[turn and "turn" or word:match("^%a+")] = turn or word:match("=(.*)") or true
  end
  M.run(action, options)
end

--- Defines the commands, and the one autocommand that is needed before any of them has run.
function M.install()
  for _, action in ipairs(M.list) do
    ---@param typed string
    ---@return string[]
    local function complete(typed)
      return vim.tbl_filter(function(form)
        return vim.startswith(form, typed) or form:find("=" .. typed, 1, true) ~= nil
      end, forms_of(action))
    end
    if action.command then
      vim.api.nvim_create_user_command("AgentWorkbench" .. action.command, function(call)
        run_command(action, call.fargs)
      end, { desc = action.desc, nargs = action.takes and "*" or 0, complete = action.takes and complete })
    end
  end
  vim.api.nvim_create_autocmd({ "BufWritePost", "BufReadPost" }, {
    group = vim.api.nvim_create_augroup("agent-workbench.saves", {}),
    callback = function(event)
      if vim.bo[event.buf].buftype == "" then
        require("agent-workbench.saves").report(event.match, event.event == "BufWritePost")
      end
    end,
  })
end

return M
