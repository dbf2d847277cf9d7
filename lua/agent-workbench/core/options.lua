-- The option schema. Defaults, checking and :help all come from here.

---@class AgentWorkbench.Option
---@field name string
---@field kind "boolean"|"string"|"size"|"count"|"strings"|"key"|"border"|"list"|"table"|"function"|(string|false)[] A list names the allowed values.
---@field default any
---@field desc string

---@param name string
---@param kind string|(string|false)[]
---@param default any
---@param desc string
---@return AgentWorkbench.Option
local function option(name, kind, default, desc)
  return { name = name, kind = kind, default = default, desc = desc }
end

return {
  option("agent", "string", "pi", "The agent of new sessions"),
  option("cli.bin", "string", nil, "The pi command, in place of an installed or the bundled one"),
  option("cli.args", "strings", nil, "More arguments for pi"),
  option("agent_dir", "string", nil, "pi's settings folder"),
  option("models", "list", nil, "The shortlist: parts of provider/id, or { match = …, exact = …, latest = … }"),
  option("debug", "boolean", false, "Log what passes between the daemon and agents"),
  option("auto_start_session", "boolean", false, "Open the chat at start-up and in new workspaces"),
  option(
    "on_widget",
    "function",
    nil,
    "(key, lines, placement); return { content = lines of chunks } for a block in the history"
  ),
  option("mention_providers", "table", {}, "Name to function, or to { fn, description, lang }"),
  option("tmux_navigation", "boolean", false, "In our windows, <C-h> <C-j> <C-k> <C-l> move on into tmux panes"),
  option("expand_startup_details", "boolean", false, "A new session lists its skills, templates and commands"),
  option("timestamp_format", "string", nil, "As for strftime(); shows when each prompt was sent"),
  option("render.engine", { "builtin", "markview", "render-markdown" }, "builtin", "What draws answers"),
  option("statusline.enabled", "boolean", true, "The state line over the prompt"),
  option("statusline.layout.left", "list", {
    "state",
    "queue",
    "preset",
    "extensions",
    "agent",
    "mode",
    "model",
    "thinking",
    "context",
    "directory",
    "tokens",
    "cost",
  }, "Names of components, or functions of the session that return a text and a highlight group"),
  option(
    "statusline.layout.right",
    "list",
    { "attention" },
    "The same, on the right. There are also cache and compaction"
  ),
  option("statusline.components", "table", {}, "Name to such a function, or to { icon = … }"),
  option("show_thinking", "boolean", false, "Thinking starts expanded"),
  option("layout.default", { "buffer", "side", "float" }, "buffer", "Where the chat opens"),
  option("layout.side.position", { "right", "left" }, "right", "Which side"),
  option("layout.side.width", "size", 80, "Columns, or below 1 a share of the screen"),
  option("layout.float.width", "size", 0.8, "Columns, or below 1 a share of the screen"),
  option("layout.float.height", "size", 0.8, "Rows, or below 1 a share of the screen"),
  option("layout.float.border", "border", "rounded", "As for nvim_open_win()"),
  option("zen.prompt.width", "size", 100, "Columns, or below 1 a share of the screen"),
  option("zen.keys.toggle", "key", { "<C-g>z", modes = { "n", "i" } }, "Opens and closes the large prompt"),
  option("dialog.border", "border", "rounded", "Of menus and the overview"),
  option("sessions_list.width", "size", 120, "Of the overview"),
  option("sessions_list.height", "size", 0.7, "Rows, or below 1 a share of the screen"),
  option("diff_review.list_width", "size", 44, "Of the diff's file list; at most a quarter of the screen"),
  option("workspace_bar.enabled", "boolean", true, "Sets 'tabline', unless something else has"),
  option("workspace_bar.label", { "name", "path" }, "name", "How a workspace is named"),
  option("workspace_bar.session_count", "boolean", true, "Shows how many sessions it has"),
  option("workspace_bar.status", "boolean", true, "Marks one that works, waits or has news"),
  option("workspace_sidebar.position", { "right", "left" }, "right", "Which side"),
  option("workspace_sidebar.width", "size", 38, "Columns, or below 1 a share of the screen"),
  option("workspace_buffers.enabled", "boolean", true, "Each tab lists only its own buffers"),
  option("reload.mode", { "silent", "notify", false }, "silent", "What happens to buffers whose file an agent changed"),
  option("quickfix.grep", "boolean", true, "What the grep tool finds becomes a quickfix list"),
  option("quickfix.find", "boolean", false, "The same for the find tool"),
  option("prompt.history.enabled", "boolean", true, "<C-p> and <C-n> recall prompts"),
  option("prompt.history.max", "count", 500, "How many, up to 500"),
  option("prompt.draft.enabled", "boolean", true, "Unsent text is kept on disk"),
  option("prompt.paste_image", "boolean", true, "The path of an image that is dropped or pasted attaches it"),
  option("prompt.image_compress.enabled", "boolean", true, "Without it, images are scaled only to 8000 pixels"),
  option("prompt.image_compress.max_dimension", "count", 1568, "Pixels on the longer side"),
  option("prompt.image_compress.format", { "keep", "png", "jpeg", "webp" }, "keep", "What is sent"),
  option("prompt.image_compress.quality", "count", 85, "Of JPEG and WebP, up to 100"),
  option("worksheet.shell", "string", nil, "fish, bash or zsh, by name or path; by default $SHELL"),
  option("timeline.interval_ms", "count", 750, "Between two steps while playing; at least 20"),
  option("timeline.drawer_height", "size", 0.3, "Rows, or below 1 a share of the screen"),
  option("timeline.sidebar_width", "size", 36, "Of Tool Calls; at most a third of the screen"),
  option("timeline.keys.first", "key", "[S", "In the timeline's panes: the first step"),
  option("timeline.keys.previous", "key", "[s", "The previous step"),
  option("timeline.keys.next", "key", "]s", "The next step"),
  option("timeline.keys.live", "key", "]S", "Follow live"),
  option("timeline.keys.play", "key", "p", "Play or pause"),
  option("abort.enabled", "boolean", true, "<Esc> twice aborts the turn"),
  option("abort.timeout", "count", 1000, "Milliseconds allowed between the two"),
  option("attention.auto_open_on_prompt_focus", "boolean", true, "Requests open while you are in an empty prompt"),
  option("attention.notify_on_completion", "boolean", true, "Tells when a session that is not shown ends its turn"),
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
