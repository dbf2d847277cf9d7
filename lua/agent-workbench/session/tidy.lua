-- Archives and deletes sessions, and lists the archived ones.
local Menu = require("agent-workbench.ui.menu")
local daemon = require("agent-workbench.daemon")
local layout = require("agent-workbench.chat.layout")
local notify = require("agent-workbench.ui.notify")
local open = require("agent-workbench.session.open")
local text = require("agent-workbench.core.text")

local M = {}

---@param sessions { id: string }[]
---@return string[]
local function ids_of(sessions)
  return vim.tbl_map(function(session)
    return session.id
  end, sessions)
end

--- Archives sessions, or brings them back if all of them are archived.
---@param sessions AgentWorkbench.Session[]
---@param on_done? fun(archived: boolean)
function M.toggle_archived(sessions, on_done)
  local archived = not vim.iter(sessions):all(function(session)
    return session.archived
  end)
  daemon.ask("sessions.archive", { sessions = ids_of(sessions), archived = archived }, function(result)
    if on_done then
      on_done(archived)
    end
    notify.info(result.text)
  end)
end

--- Says what would be lost, and deletes the sessions if the user agrees. The cursor starts on Cancel.
---@param sessions { id: string }[]
---@param on_done? fun()
function M.confirm_deletion(sessions, on_done)
  daemon.ask("sessions.delete", { sessions = ids_of(sessions) }, function(plan)
    local function delete()
      daemon.ask("sessions.delete", { sessions = plan.sessions, apply = true }, function(done)
        if on_done then
          on_done()
        end
        notify.info(vim.trim(done.title .. " " .. table.concat(done.summary, " ")))
      end)
    end
    local paragraphs = vim.tbl_map(function(line)
      return { line == "" and " " or line, line:find("^ ") and "Warning" or nil }
    end, plan.summary)
    Menu.offer(plan.title, paragraphs, { { "Delete", delete } }, 2)
  end)
end

function M.archive_session()
  layout.with_chat(function(chat)
    M.toggle_archived({ chat.session }, function(archived)
      if archived and chat.session.status ~= "attention" then
        layout.dismiss(chat)
      end
    end)
  end)
end

function M.delete_session()
  layout.with_chat(function(chat)
    M.confirm_deletion({ chat.session })
  end)
end

function M.archived_sessions()
  daemon.ask("sessions.list", { archived = true }, function(sessions)
    if #sessions == 0 then
      notify.info("No session is archived.")
      return
    end
    ---@param session AgentWorkbench.Session
    ---@return string
    local function describe(session)
      local when = os.date("%Y-%m-%d %H:%M", math.floor(session.updatedAt / 1000))
      return ("%s  %s  [%s]"):format(when, text.title_of(session), vim.fs.basename(session.cwd))
    end
    Menu.select(sessions, { prompt = "Archived sessions", format_item = describe }, function(session)
      Menu.offer(text.title_of(session), {}, {
        { "Bring it back", M.toggle_archived, { session } },
        { "Open it", open.switch_to, session },
        { "Delete it", M.confirm_deletion, { session } },
      })
    end)
  end)
end

return M
