-- Lists every action as data. Commands, <Plug> maps, the Lua API, key help and :help are made from this table.
local M = {}

---@class AgentWorkbench.Action
---@field name string The API function, and its name in `module`.
---@field module string
---@field command? string The command's name after `AgentWorkbench`.
---@field desc string
---@field takes? string[] Names from `ARGUMENTS`: the fields of its options table.
---@field text? string It takes the rest of the command line instead, which this names.
---@field words? string[] That text is a list of words, of which the first may be one of these.
---@field complete? string
---@field params? string Its parameters, when only Lua can give them. It then has no map.
---@field query? boolean It only returns something, so it has no map.
---@field range? boolean
---@field bang? boolean
---@field call? boolean It gets all that its command was called with, and not only its `text` or `words`.

---@type AgentWorkbench.Action[]
M.list = {}
---@type table<string, AgentWorkbench.Action>
M.by_name = {}

local module = ""

---@param name string
---@param command? string
---@param desc string
---@param more? table
local function add(name, command, desc, more)
  local action = more or {}
  action.name, action.module, action.command, action.desc = name, module, command, desc
  M.list[#M.list + 1], M.by_name[name] = action, action
end

module = "session.open"
add("toggle", "", "Open the chat, or hide it", { takes = { "layout" } })
add("show", nil, "Open the chat", { takes = { "layout" } })
add("toggle_chat", "ToggleChat", "Hide or show the chat")
add("toggle_layout", "ToggleLayout", "Switch the chat to or from the float layout")
add("is_visible", nil, "Return whether this tab shows the chat", { query = true })
add("layout", nil, "Return the layout of this tab's chat, or nil", { query = true })
add("continue_session", "Continue", "Open this directory's newest session", { takes = { "layout" } })
add("new_session", "NewSession", "Start another session", {
  takes = {
    "layout",
    "agent",
    "worktree",
    "from",
    "branch",
    "withchanges",
    "noworktree",
    "noproject",
    "host",
    "dir",
    "nohost",
  },
})
add("select_agent", "SelectAgent", "Pick an agent, and start a session with it")
module = "session.resume"
add("resume_session", "Resume", "Pick one of this directory's sessions", { takes = { "layout" } })
module = "session.isolate"
add(
  "isolate",
  "Isolate",
  "Move the session and its changes into a new worktree",
  { takes = { "branch", "withchanges" } }
)
module = "session.replace"
add("replace_session", "ReplaceSession", "Stop the idle session, and start another in its place")
add("fork_session", "Fork", "Continue in a copy of the session")

module = "session.controls"
add("abort", "Abort", "End the running turn")
add("abort_retry", nil, "End a turn that is waiting to retry a call to the model")
add("abort_bash", "AbortBash", "End the running !command")
add("stop", "Stop", "End the agent and close its chat")
add("set_session_name", "SessionName", "Name the session, or show its name", { text = "name" })
add("session_stats", "SessionStats", "Show the session's messages, tokens, cache use, cost and context use")
add("compact", "Compact", "Replace what the model remembers with a summary", { text = "instructions" })
add("toggle_auto_compaction", "ToggleAutoCompaction", "Turn the agent's automatic compaction on or off")
add("invoke", nil, "Send a slash command", { params = "{command}" })
add("changed_files", nil, "Return the files that the session changed", { query = true })
add("toggle_debug", "ToggleDebug", "Start or stop logging the messages between the daemon and agents")

module = "session.side_question"
add(
  "side_question",
  "Btw",
  "Ask a side question, which stays out of the conversation, or show the latest again",
  { text = "question" }
)
module = "session.recovery"
add(
  "retry",
  "Retry",
  "Go on after a failed turn. With wait, do so when its usage limit resets; cancel ends the wait",
  { text = "wait|cancel", words = { "wait", "cancel" } }
)
add("go_on", nil, "Retry a failed turn, or after a usage limit choose how to go on")
add(
  "handoff",
  "Handoff",
  "Have another agent or model take over this work",
  { text = "agent [model]", words = { "pi", "claude", "codex", "gemini", "opencode" } }
)
add("linked_session", "LinkedSession", "Open the session that this one took over from, or handed over to")

module = "session.tidy"
add("archive_session", "Archive", "Hide the session from lists, or bring it back")
add("archived_sessions", "Archived", "Pick one of the archived sessions of all projects")
add("delete_session", "Delete", "Erase the session for good, after a question")
module = "session.usage"
add("usage", "Usage", "Show tokens and cost, grouped by day, project or agent, for a number of days or all", {
  text = "words",
  words = { "day", "project", "agent", "all" },
})

module = "session.models"
add("select_model", "SelectModel", "Pick a model from the shortlist, or name one", { text = "model" })
add("select_model_all", "SelectModelAll", "Pick from all models")
add("cycle_model", "CycleModel", "Go to the next model of the shortlist")
add("select_thinking_level", "SelectThinking", "Pick a thinking level, or name one", { text = "level" })
add("cycle_thinking_level", "CycleThinking", "Go to the next thinking level")
add("select_mode", "SelectMode", "Pick one of the agent's own modes, or name one", { text = "mode" })

module = "session.tools"
add("agent_tools", "AgentTools", "List the session's MCP servers, skills and commands")
module = "session.jobs"
add("jobs", "Jobs", "List the background jobs and ports; read a job's output, stop it, or open its port")
module = "session.tree"
add("tree", "Tree", "Continue the conversation from any turn, even a rewound one")
module = "overview"
add("sessions", "Sessions", "Show the sessions of all projects, and answer them")
module = "overview.count"
add("overview_counts", nil, "Return how many sessions are { waiting, failed, working, unread }", { query = true })
add("overview_status", nil, "Return those counts as text for a status line", { query = true })
module = "session.search"
add("search", "Search", "Search all sessions for text, and open the matching turn", { text = "text" })

module = "timeline"
add("timeline", "Timeline", "Show or hide the timeline with its panes")
add("toggle_scrubber", "Scrubber", "Show or hide the timeline's track and buttons")
add("toggle_agent_terminal", "AgentTerm", "Show or hide what the agent's commands printed")
add("agent_view", "AgentView", "Show the file that the agent read or edited")
add("toggle_tool_calls", "Tools", "Show or hide the timeline's list of steps")
add("toggle_tool_info", "ToolInfo", "Show or hide Tool Info, the pane for steps that use no file or command")
add("playhead_first", nil, "Go to the timeline's first step")
add("playhead_previous", nil, "Go to the timeline's previous step")
add("playhead_next", nil, "Go to the timeline's next step")
add("playhead_play", nil, "Play or pause the timeline")
add("playhead_live", nil, "Go to the timeline's latest step, and keep following the agent")
add("tool_info_first", nil, "Go to the first Tool Info step")
add("tool_info_previous", nil, "Go to the previous Tool Info step")
add("tool_info_next", nil, "Go to the next Tool Info step")
add("tool_info_last", nil, "Go to the last Tool Info step")

module = "requests"
add("attention", "Attention", "Open the next pending request")
add("attention_count", nil, "Return how many requests are pending in a tab, by default this one", { params = "[tab]" })
add("has_attention", nil, "Return whether a request is pending in a tab", { params = "[tab]" })
add("attention_total", nil, "Return how many requests are pending in total", { query = true })
add(
  "attention_state",
  nil,
  "Return the counts of pending requests, as { total_count, current_count, tabs = { { tab, count } } }",
  { query = true }
)

module = "session.consent"
add("set_preset", "Preset", "Choose what the agent may do without asking", { takes = { "preset" } })
add("cycle_preset", "CyclePreset", "Switch to the next preset, from the strictest to the freest and round again")
add("grants", "Grants", "List the permissions that you have granted, and revoke one")
add("grant_host", "GrantHost", "Always let this project's commands connect to a host or group", { text = "host" })
add("decisions", "Decisions", "Show what was allowed or rejected, and by which rule or client")
add("roots", "Roots", "List or change the session's folders")

module = "editor.reveal"
add("clear_highlights", "ClearHighlights", "Remove what agents have highlighted")
module = "review"
add("review", "Review", "Review the working tree, or another source", {
  text = "source",
  words = {
    "working",
    "staged",
    "unreviewed",
    "branch",
    "pr",
    "commits",
    "commit",
    "range",
    "patch",
    "git",
    "session",
    "turn",
    "between",
  },
})
add("diff_review", "Diff", "Show what the session changed, or one turn", { takes = { "turn" } })
module = "hunks"
add(
  "show_hunks",
  "Hunks",
  "Show unreviewed hunks with their old text, or with the word signs only as signs. With !, hide them",
  { text = "signs", words = { "signs" }, bang = true, call = true }
)
add("toggle_hunks", nil, "Switch unreviewed hunks between signs only and their old text")
add("keep_hunk", "KeepHunk", "Mark the hunk at the cursor, or the selected lines, as reviewed", { range = true })
add("keep_file", "KeepFile", "Mark all of this file's hunks as reviewed")
add(
  "revert_hunk",
  "RevertHunk",
  "Take back the hunk at the cursor, or the selected lines, on disk too. An uncertain one needs !",
  { range = true, bang = true, call = true }
)
add(
  "revert_file",
  "RevertFile",
  "Take back all of this file's unreviewed hunks. Uncertain ones need !",
  { bang = true, call = true }
)
add("undo_hunk", "UndoHunk", "Undo the last keep or revert")
add(
  "comment_hunk",
  "CommentHunk",
  "Send a comment to the session that wrote the hunk at the cursor, or the selected lines",
  { text = "comment", range = true, call = true }
)
add(
  "comment_file",
  "CommentFile",
  "Send a comment to the sessions that wrote this file's hunks",
  { text = "comment", call = true }
)
add("next_hunk", "NextHunk", "Go to the next unreviewed hunk, in any file")
add("previous_hunk", "PreviousHunk", "Go to the previous unreviewed hunk, in any file")
add("hunks_to_quickfix", "ListHunks", "Put the project's unreviewed hunks in the quickfix list")
module = "hunks.count"
add("hunk_count", nil, "Return how many unreviewed hunks a buffer shows, by default this one", { params = "[buf]" })
add("hunk_total", nil, "Return how many unreviewed hunks the project has", { query = true })
module = "review.commit"
add("commit", "Commit", "Commit the session's lines and nothing else, with a drafted message")
module = "review.pull_request"
add(
  "pull_request",
  "PullRequest",
  "Open a pull request, or fetch its failed checks and comments",
  { takes = { "feedback" } }
)
module = "session.rewind"
add("rewind", "Rewind", "Take the files or the conversation back to before a turn", { takes = { "turn", "undo" } })
module = "session.finish"
add(
  "merge",
  "Merge",
  "Bring a worktree session's changes into the main checkout, or a remote session's into a local clone",
  { text = "clone", complete = "dir" }
)
add("update_worktree", "Update", "Bring the main checkout's work into the session's worktree")
add("remove_worktree", "RemoveWorktree", "Stop the session and delete its worktree")
module = "session.check"
add(
  "check",
  "Check",
  "Run the check. A command becomes the session's check, off drops it, and attempts=N hands a failure to the agent",
  { text = "command" }
)
module = "race.start"
add("race", "Race", "Give one prompt to several agents or models, each in a worktree of its own", { text = "prompt" })
module = "race.comparison"
add("races", "Races", "Compare the entries of a race, and pick one", { text = "id" })
module = "session.blame"
add("blame", "Blame", "Show the turn that wrote this line")
module = "session.blame_file"
add("blame_file", "BlameFile", "Show or hide the turn that wrote each line, beside the code")

module = "session.selection_edit"
add(
  "edit",
  "Edit",
  "Have an agent change these lines, with no chat",
  { text = "instruction", range = true, call = true }
)
add("edit_operator", nil, "Have an agent change the lines of a motion, with no chat")
add("cancel_edit", "CancelEdit", "Cancel the edit at the cursor, or the latest")
add("continue_edit", "ContinueEdit", "Continue the edit at the cursor, or the last to end, in a chat")

module = "prompt.mentions"
add("send_mention", "SendMention", "Mention this file or selection in the prompt", { range = true })
module = "prompt.images"
add("attach_image", "AttachImage", "Attach an image file", { text = "path", complete = "file" })
add("paste_image", "PasteImage", "Attach the image on the clipboard")
module = "prompt.help"
add("help", "Help", "List the slash commands and the prompt's keys")
module = "prompt.zen"
add("toggle_zen", "Zen", "Write the prompt in a large window")

module = "worksheet"
add("focus_terminal", "Worksheet", "Open the shell worksheet, and run a command", { text = "command" })
add("end_worksheet", "WorksheetEnd", "End the worksheet's shell and jobs, and remove its cells")

module = "chat.navigation"
add("focus_chat_prompt", nil, "Go to the prompt box")
add("focus_chat_history", nil, "Go to the history")
add("focus_chat_attachments", nil, "Go to the queue and attachments")
add("scroll_chat_history", nil, "Scroll the history", { params = '"up"|"down", [lines]' })
add("scroll_chat_history_to_bottom", nil, "Scroll the history to its end")
add("scroll_chat_history_to_first_agent_response", nil, "Scroll to the latest turn's first answer")
add("scroll_chat_history_to_last_agent_response", nil, "Scroll to the latest answer")
add("load_history", "LoadHistory", "Load all earlier turns")
add("toggle_thinking", "ToggleThinking", "Expand or collapse all of the model's thinking")
add("toggle_history_blocks", nil, "Expand or collapse all steps")
add("toggle_startup_details", "ToggleStartupDetails", "Show or hide the agent's skills, templates and commands")

module = "chat.files"
add("goto_file_under_cursor", nil, "Open the path, mention or line reference at the cursor")

module = "workspace"
add("new_workspace", "NewWorkspace", "Open a tab for a directory", { text = "directory", complete = "dir" })
add("workspaces", "Workspaces", "Pick a workspace")
add("move_buffer", "MoveBuffer", "Move this buffer to another workspace", { text = "tab" })
add(
  "workspace_list",
  nil,
  "Return the workspaces, each as { tab, index, cwd, name, current, sessions, status, buffers }",
  { query = true }
)
module = "workspace.bar"
add("workspace_tabline", nil, "Return the row of workspaces, as a value for 'tabline'", { query = true })
module = "workspace.sidebar"
add("workspace_sidebar", "WorkspaceSidebar", "Show or hide workspaces with their sessions and buffers")

module = "daemon.build"
add("build", "Build", "Install the daemon's packages and build it, in the background")

--- How each option is written after a command. A bare name stands for true, and a value needs no name.
M.ARGUMENTS = {
  agent = { "agent=pi", "agent=claude", "agent=codex", "agent=gemini", "agent=opencode" },
  branch = { "branch=NAME" },
  dir = { "dir=PATH" },
  host = { "host=NAME" },
  nohost = { "nohost" },
  from = { "from=REF" },
  feedback = { "feedback" },
  layout = { "layout=buffer", "layout=side", "layout=float" },
  noproject = { "noproject" },
  noworktree = { "noworktree" },
  preset = { "preset=read-only", "preset=ask", "preset=accept-edits", "preset=auto" },
  turn = { "turn=N" },
  undo = { "undo" },
  withchanges = { "withchanges" },
  worktree = { "worktree" },
}

--- Runs an action, and loads its module if this is the first use. A lower layer reaches a higher one only this way.
---@param name string
---@param ... any
---@return any
function M.run(name, ...)
  return require("agent-workbench." .. M.by_name[name].module)[name](...)
end

---@param action AgentWorkbench.Action
---@return string?
function M.plug(action)
  -- A map's name holds at most 50 bytes.
  local name = action.name:gsub("^scroll_chat_history_", ""):gsub("_", "-")
  return not (action.query or action.params) and "<Plug>(agent-workbench-" .. name .. ")" or nil
end

return M
