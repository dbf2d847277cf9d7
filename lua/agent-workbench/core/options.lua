-- Defines every option. The defaults, the checks and :help all come from here.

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
  option("agent", "string", "pi", "The agent that new sessions use"),
  option("cli.bin", "string", nil, "The command that runs pi, in place of the pi on PATH or the bundled one"),
  option("cli.args", "strings", nil, "Extra command-line arguments for pi"),
  option("agent_dir", "string", nil, "The folder in which pi keeps its settings"),
  option(
    "models",
    "list",
    nil,
    "The shortlist of models to choose from. Each entry is part of a model's provider/id, or a table { match, exact, latest }"
  ),
  option("debug", "boolean", false, "Whether the messages between the daemon and agents are logged to rpc.log"),
  option(
    "auto_start_session",
    "boolean",
    false,
    "Whether the chat opens when Neovim starts, and in each new workspace"
  ),
  option(
    "on_widget",
    "function",
    nil,
    "A function(key, lines, placement) that gets each widget of a pi extension. Return { content = lines } to show it in the history"
  ),
  option(
    "mention_providers",
    "table",
    {},
    "Your own @name mentions. Maps each name to a function that returns its text, or to { fn, description, lang }"
  ),
  option(
    "tmux_navigation",
    "boolean",
    false,
    "Whether <C-h>, <C-j>, <C-k> and <C-l> move from the plugin's windows to the next window or tmux pane"
  ),
  option(
    "expand_startup_details",
    "boolean",
    false,
    "Whether a new session lists the agent's skills, templates and commands"
  ),
  option(
    "timestamp_format",
    "string",
    nil,
    "A strftime() format. If it is set, the history shows when each prompt was sent"
  ),
  option(
    "render.engine",
    { "builtin", "markview", "render-markdown" },
    "builtin",
    "The renderer that draws the Markdown of answers"
  ),
  option("statusline.enabled", "boolean", true, "Whether the state line is shown above the prompt box"),
  option(
    "statusline.layout.left",
    "list",
    {
      "state",
      "host",
      "queue",
      "preset",
      "check",
      "jobs",
      "extensions",
      "agent",
      "mode",
      "model",
      "thinking",
      "context",
      "directory",
      "tokens",
      "cost",
    },
    "The left side of the state line. Each entry names a component, or is a function(session) that returns text and a highlight group"
  ),
  option(
    "statusline.layout.right",
    "list",
    { "attention" },
    "The right side of the state line, written like statusline.layout.left. Either side can also show cache and compaction"
  ),
  option(
    "statusline.components",
    "table",
    {},
    "Maps the name of a state line component to a function(session) that draws it, or to { icon = … }"
  ),
  option("show_thinking", "boolean", false, "Whether the model's thinking starts out expanded"),
  option("layout.default", { "buffer", "side", "float" }, "buffer", "Where the chat opens"),
  option("layout.side.position", { "right", "left" }, "right", "The side of the screen on which the side layout opens"),
  option(
    "layout.side.width",
    "size",
    80,
    "The width of the side layout, in columns. A value below 1 is a fraction of the screen"
  ),
  option(
    "layout.float.width",
    "size",
    0.8,
    "The width of the float layout, in columns. A value below 1 is a fraction of the screen"
  ),
  option(
    "layout.float.height",
    "size",
    0.8,
    "The height of the float layout, in rows. A value below 1 is a fraction of the screen"
  ),
  option("layout.float.border", "border", "rounded", "The border of the float layout, as nvim_open_win() takes it"),
  option(
    "zen.prompt.width",
    "size",
    100,
    "The width of the large prompt box, in columns. A value below 1 is a fraction of the screen"
  ),
  option("zen.keys.toggle", "key", { "<C-g>z", modes = { "n", "i" } }, "Open or close the large prompt box"),
  option("dialog.border", "border", "rounded", "The border of menus and of the overview, as nvim_open_win() takes it"),
  option(
    "sessions_list.width",
    "size",
    120,
    "The width of the overview, in columns. A value below 1 is a fraction of the screen"
  ),
  option(
    "sessions_list.height",
    "size",
    0.9,
    "The height of the overview, in rows. A value below 1 is a fraction of the screen"
  ),
  option(
    "diff_review.view",
    { "auto", "split", "unified" },
    "auto",
    "How a review shows a file. With auto, it is unified on a screen of fewer than 120 columns, and otherwise side by side"
  ),
  option(
    "diff_review.list_width",
    "size",
    44,
    "The width of a review's file list, which takes at most a quarter of the screen"
  ),
  option(
    "workspace_bar.enabled",
    "boolean",
    true,
    "Whether the tab line shows the workspaces, if nothing else has set 'tabline'"
  ),
  option("workspace_bar.label", { "name", "path" }, "name", "How the tab line labels each workspace"),
  option(
    "workspace_bar.session_count",
    "boolean",
    true,
    "Whether the tab line shows how many sessions each workspace has"
  ),
  option(
    "workspace_bar.status",
    "boolean",
    true,
    "Whether the tab line marks workspaces with a session that is working, waiting for you or unread"
  ),
  option(
    "workspace_sidebar.position",
    { "right", "left" },
    "right",
    "The side of the screen on which the workspace sidebar opens"
  ),
  option(
    "workspace_sidebar.width",
    "size",
    38,
    "The width of the workspace sidebar, in columns. A value below 1 is a fraction of the screen"
  ),
  option("workspace_buffers.enabled", "boolean", true, "Whether each tab lists only its own buffers"),
  option(
    "reload.mode",
    { "silent", "notify", false },
    "silent",
    "Whether a buffer reloads silently, with a notification or not at all when an agent changes its file"
  ),
  option(
    "hunks.show",
    { "signs", "full", false },
    "signs",
    "How buffers show unreviewed hunks: as signs, in full with their old text, or not at all"
  ),
  option("hunks.signs.changed", "string", "▌", "The sign of a line that an agent added or changed"),
  option("hunks.signs.removed", "string", "▁", "The sign of a line below which an agent removed lines"),
  option("hunks.signs.top", "string", "▔", "The sign of a change above the first line, or to the file itself"),
  option(
    "hunks.signs.priority",
    "count",
    8,
    "The priority of those signs. The default is above that of gitsigns, and below that of diagnostics"
  ),
  option("quickfix.grep", "boolean", true, "Whether the results of the agent's grep tool become a quickfix list"),
  option("quickfix.find", "boolean", false, "Whether the results of the agent's find tool become a quickfix list"),
  option("prompt.history.enabled", "boolean", true, "Whether <C-p> and <C-n> recall earlier prompts"),
  option("prompt.history.max", "count", 500, "How many earlier prompts can be recalled, up to 500"),
  option("prompt.draft.enabled", "boolean", true, "Whether unsent text in the prompt box is saved to disk"),
  option("prompt.paste_image", "boolean", true, "Whether dropping or pasting the path of an image attaches that image"),
  option(
    "prompt.image_compress.enabled",
    "boolean",
    true,
    "Whether attached images are compressed. If not, they are only scaled down to 8000 pixels"
  ),
  option(
    "prompt.image_compress.max_dimension",
    "count",
    1568,
    "The most pixels that an attached image keeps on its longer side"
  ),
  option(
    "prompt.image_compress.format",
    { "keep", "png", "jpeg", "webp" },
    "keep",
    "The format in which attached images are sent to the model"
  ),
  option(
    "prompt.image_compress.quality",
    "count",
    85,
    "The quality of images that are sent as JPEG or WebP, up to 100"
  ),
  option(
    "worksheet.shell",
    "string",
    nil,
    "The name or path of the worksheet's shell, which is fish, bash or zsh. The default is $SHELL"
  ),
  option(
    "timeline.interval_ms",
    "count",
    750,
    "The milliseconds between two steps while the timeline plays, at least 20"
  ),
  option(
    "timeline.drawer_height",
    "size",
    0.3,
    "The height of the timeline's terminal and Tool Info panes, in rows. A value below 1 is a fraction of the screen"
  ),
  option(
    "timeline.sidebar_width",
    "size",
    36,
    "The width of the timeline's list of steps, which takes at most a third of the screen"
  ),
  option("timeline.keys.first", "key", "[S", "Go to the timeline's first step"),
  option("timeline.keys.previous", "key", "[s", "Go to the timeline's previous step"),
  option("timeline.keys.next", "key", "]s", "Go to the timeline's next step"),
  option("timeline.keys.live", "key", "]S", "Go to the timeline's latest step, and keep following the agent"),
  option("timeline.keys.play", "key", "p", "Play or pause the timeline"),
  option("edit.keys.cancel", "key", "<C-c>", "Cancel the edit that an agent is making to the lines at the cursor"),
  option("edit.keys.chat", "key", "<CR>", "Continue that edit in a chat"),
  option("abort.enabled", "boolean", true, "Whether pressing <Esc> twice aborts the running turn"),
  option("abort.timeout", "count", 1000, "The most milliseconds between two presses of <Esc> that abort a turn"),
  option(
    "attention.auto_open_on_prompt_focus",
    "boolean",
    true,
    "Whether a request opens by itself while your cursor is in an empty prompt box. If you were in Insert mode, what you type still goes to the prompt box until you press <Esc>"
  ),
  option(
    "attention.terminal_notification",
    { "auto", "osc9", "osc777", "off" },
    "auto",
    "The escape sequence with which an unfocused Neovim raises a notification in its terminal. With off, the daemon raises one on the desktop"
  ),
  option(
    "attention.notify_on_completion",
    "boolean",
    true,
    "Whether you are notified when a hidden session ends its turn"
  ),
  option(
    "diff.context.base",
    "count",
    nil,
    "How many unchanged lines a proposal shows around each change. The default comes from 'diffopt'"
  ),
  option(
    "diff.context.step",
    "count",
    5,
    "How many lines the keys for more and less context add to a proposal or remove from it"
  ),
  option("diff.keys.accept", "key", "<Leader>da", "Accept the proposal or plan, with your changes and notes"),
  option("diff.keys.accept_session", "key", "<Leader>dA", "Accept the proposal, and allow edits for this session"),
  option(
    "diff.keys.accept_project",
    "key",
    "<Leader>dP",
    "Accept the proposal, and always allow edits in this project"
  ),
  option("diff.keys.reject", "key", "<Leader>dr", "Reject the proposal, which ends the turn unless you added notes"),
  option("diff.keys.reject_with_note", "key", "<Leader>dR", "Reject the proposal, and tell the agent why"),
  option("diff.keys.edit_note", "key", "<Leader>dn", "Add or edit a note on the line or selection"),
  option("diff.keys.delete_note", "key", "<Leader>dx", "Delete the note on this line"),
  option("diff.keys.list_notes", "key", "<Leader>dN", "List your notes on the proposal"),
  option("diff.keys.expand_context", "key", "<Leader>de", "Show more of the proposal's unchanged lines"),
  option("diff.keys.shrink_context", "key", "<Leader>ds", "Show fewer of the proposal's unchanged lines"),
}
