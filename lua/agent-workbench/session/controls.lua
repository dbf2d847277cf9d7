-- Implements the simple actions on this tab's session, such as abort, stop and rename.
local daemon = require("agent-workbench.daemon")
local layout = require("agent-workbench.chat.layout")
local notify = require("agent-workbench.ui.notify")
local prompt = require("agent-workbench.prompt")
local remote = require("agent-workbench.core.remote")
local text = require("agent-workbench.core.text")

local M = {}

function M.abort()
  layout.with_chat(prompt.abort)
end

--- Waiting to try again is part of the turn.
M.abort_retry = M.abort

function M.abort_bash()
  layout.with_chat(function(chat)
    if chat.session.turnKind == "shell" then
      prompt.abort(chat)
    else
      notify.info("No !command is running.")
    end
  end)
end

function M.stop()
  layout.with_chat(function(chat)
    daemon.call("sessions.stop", { session = chat.session.id })
    layout.dismiss(chat)
  end)
end

---@param name? string
function M.set_session_name(name)
  layout.with_chat(function(chat)
    if name then
      daemon.call("sessions.rename", { session = chat.session.id, name = name })
    else
      notify.info(chat.session.name and "The session is named " .. chat.session.name or "The session has no name.")
    end
  end)
end

function M.session_stats()
  layout.with_chat(function(chat)
    daemon.ask("sessions.stats", { session = chat.session.id }, function(stats)
      local usage, session = stats.usage, stats.session
      local used, window = session.contextTokens, session.contextWindow
      local share = used and window and (" of %s, %d%%"):format(text.tokens(window), 100 * used / window) or ""
      local rows = {
        ("Messages  %d from you, %d from the agent"):format(stats.prompts, stats.answers),
        "Steps     " .. stats.tools,
        ("Tokens    %s in, %s out"):format(text.tokens(usage.input), text.tokens(usage.output)),
        ("Cache     %s read, %s written"):format(text.tokens(usage.cacheRead), text.tokens(usage.cacheWrite)),
        "Cost      " .. (usage.cost == 0 and usage.output > 0 and "unknown" or ("$%.4f"):format(usage.cost)),
        "Context   " .. (used and text.tokens(used) .. share or "not known until the next answer"),
        "Session   " .. session.id,
      }
      rows[#rows + 1] = session.host and "Host      " .. session.host
      local recording = session.recording
      if recording then
        local because = recording.reason and ", because " .. recording.reason or ""
        table.insert(rows, "Changes   " .. recording.method .. because)
      end
      local sandbox = session.sandbox
      if sandbox then
        table.insert(rows, "Sandbox   " .. sandbox.status .. (sandbox.reason and ": " .. sandbox.reason or ""))
      end
      require("agent-workbench.ui.menu").offer(text.title_of(session), { { table.concat(rows, "\n") } }, {})
    end)
  end)
end

---@param instructions? string
function M.compact(instructions)
  layout.with_chat(function(chat)
    local draft = { text = vim.trim("/compact " .. (instructions or "")), attachments = {} }
    prompt.submit(chat, draft, { kind = "compact" })
  end)
end

function M.toggle_auto_compaction()
  layout.with_chat(function(chat)
    local params = { session = chat.session.id }
    -- The first call changes nothing. It starts the agent, which alone knows the present setting.
    daemon.ask("agent.configure", params, function(before)
      params.autoCompaction = not before.autoCompaction
      daemon.ask("agent.configure", params, function(session)
        notify.info("Automatic compaction is " .. (session.autoCompaction and "on." or "off."))
      end)
    end)
  end)
end

---@param command string
function M.invoke(command)
  if not layout.current_chat() then
    require("agent-workbench.session.open").show()
  end
  local draft = { text = command:gsub("^/?", "/"), attachments = {} }
  prompt.submit(assert(layout.current_chat()), draft, { force = true })
end

---@return string[]
function M.changed_files()
  local view = layout.current()
  return vim.tbl_map(function(path)
    return remote.name(view and view.chat.host, path)
  end, view and view.chat.files or {})
end

function M.toggle_debug()
  daemon.ask("daemon.debug", {}, function(debug)
    notify.info(debug.enabled and "Logging to " .. vim.fn.fnamemodify(debug.file, ":~") or "Logging is off.")
  end)
end

return M
