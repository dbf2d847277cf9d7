-- Asks for a commit message, which an agent can draft, and commits what is staged or one session's work.
local Menu = require("agent-workbench.ui.menu")
local compose = require("agent-workbench.review.compose")
local daemon = require("agent-workbench.daemon")
local highlights = require("agent-workbench.ui.highlights")
local notify = require("agent-workbench.ui.notify")
local text = require("agent-workbench.core.text")
local windows = require("agent-workbench.ui.windows")

local M = {}

---@param made string
local function announce(made)
  notify.info(text.fitted("Committed " .. made, vim.v.echospace - 20))
end

---@param review AgentWorkbench.Review
function M.of_staged(review)
  local chat = require("agent-workbench.chat.layout").current_chat()
  local session = chat and chat.host == review.host and chat.session and chat.session.id or nil
  compose.open(text.on_host(review.host, "Commit message"), "", function(message, callback)
    daemon.call("review.commit", { review = review.id, message = message }, function(made, problem)
      callback(made, problem)
      if made then
        announce(made)
      end
    end)
  end, function(callback)
    daemon.call("commit.draft", { staged = review.root, host = review.host, session = session }, callback)
  end)
end

---@param preview AgentWorkbench.SessionCommit
local function ask_for_message(preview)
  local session, count = preview.session, #preview.files
  local amount = ("%d file%s"):format(count, count == 1 and "" or "s")
  local title = ("Commit the work of session %s"):format(session:sub(1, 8))
  local add_draft = compose.open(title, "", function(message, callback)
    daemon.call("commit.session", { session = session, message = message }, function(result, problem)
      callback(result, problem or not result.commit and table.concat(result.summary, "\n") or nil)
      if result and result.commit then
        announce(("%s, %s: %s"):format(result.commit:sub(1, 7), amount, message))
      end
    end)
  end, function(callback)
    daemon.call("commit.draft", { session = session }, callback)
  end)
  local paths = vim.tbl_map(function(file)
    return file.path
  end, preview.files)
  local about = ("“%s” · %s: %s"):format(text.fitted(preview.title, 30), amount, table.concat(paths, ", "))
  windows.set_options(
    vim.api.nvim_get_current_win(),
    { winbar = highlights.bar(text.fitted(about, 76), "Dim") .. "%<" }
  )
  if add_draft then
    add_draft()
  end
end

---@param session string
function M.of_session(session)
  daemon.ask("commit.session", { session = session }, function(preview)
    local function go_on()
      ask_for_message(preview)
    end
    if preview.conflicts[1] then
      notify.error("Nothing can be committed yet.\n" .. table.concat(preview.summary, "\n"))
    elseif preview.leftOut[1] then
      local rows = vim.tbl_map(function(row)
        return { row }
      end, vim.list_slice(preview.summary, #preview.files + 1))
      Menu.confirm("Some of the session's work cannot be committed", rows, { { "Commit the rest", go_on } })
    else
      go_on()
    end
  end)
end

function M.commit()
  require("agent-workbench.session.turns").with_session(M.of_session)
end

return M
