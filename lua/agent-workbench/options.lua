-- The option schema. Defaults, checking and :help all come from here.

---@class AgentWorkbench.Option
---@field name string
---@field kind "boolean"|"string"|"size"|"count"|"strings"|"key"|"border"|string[] A list names the allowed values.
---@field default any
---@field desc string

---@param name string
---@param kind string|string[]
---@param default any
---@param desc string
---@return AgentWorkbench.Option
local function option(name, kind, default, desc)
  return { name = name, kind = kind, default = default, desc = desc }
end

return {
  option("cli.bin", "string", nil, "The pi command, in place of an installed or the bundled one"),
  option("cli.args", "strings", nil, "More arguments for pi"),
  option("agent_dir", "string", nil, "pi's settings folder"),
  option("show_thinking", "boolean", false, "Thinking starts expanded"),
  option("layout.default", { "buffer", "side", "float" }, "buffer", "Where the chat opens"),
  option("layout.side.position", { "right", "left" }, "right", "Which side"),
  option("layout.side.width", "size", 80, "Columns, or below 1 a share of the screen"),
  option("layout.float.width", "size", 0.8, "Columns, or below 1 a share of the screen"),
  option("layout.float.height", "size", 0.8, "Rows, or below 1 a share of the screen"),
  option("layout.float.border", "border", "rounded", "As for nvim_open_win()"),
  option("abort.enabled", "boolean", true, "<Esc> twice aborts the turn"),
  option("abort.timeout", "count", 1000, "Milliseconds allowed between the two"),
  option("attention.auto_open_on_prompt_focus", "boolean", true, "Requests open while you are in an empty prompt"),
  option("diff.context.base", "count", nil, "Unchanged lines around a change; by default as in 'diffopt'"),
  option("diff.context.step", "count", 5, "Lines that the context keys add or take"),
  option("diff.keys.accept", "key", "<Leader>da", "Accept, with your changes and notes"),
  option("diff.keys.accept_session", "key", "<Leader>dA", "Accept, and allow edits for this session"),
  option("diff.keys.accept_project", "key", "<Leader>dP", "Accept, and always allow edits in this project"),
  option("diff.keys.reject", "key", "<Leader>dr", "Reject; with no notes the turn ends"),
  option("diff.keys.reject_with_note", "key", "<Leader>dR", "Reject, saying why"),
  option("diff.keys.edit_note", "key", "<Leader>dn", "Add or edit a note on the line or selection"),
  option("diff.keys.delete_note", "key", "<Leader>dx", "Delete the note on this line"),
  option("diff.keys.list_notes", "key", "<Leader>dN", "List the notes"),
  option("diff.keys.expand_context", "key", "<Leader>de", "Show more context"),
  option("diff.keys.shrink_context", "key", "<Leader>ds", "Show less context"),
}
