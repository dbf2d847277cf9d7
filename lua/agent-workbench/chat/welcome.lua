-- Writes what a chat shows while it has no history, including the agent's startup details.
local daemon = require("agent-workbench.daemon")
local text = require("agent-workbench.core.text")

local M = {}

local SOURCES = { { "skill", "Skills" }, { "prompt", "Templates" }, { "extension", "Commands" } }

--- Returns a paragraph for each kind of thing that the agent has loaded. Unless `in_full`, it only counts them.
---@param commands { name: string, description?: string, source: string }[]
---@param in_full boolean
---@return string[]
function M.details(commands, in_full)
  local paragraphs = {}
  for _, source in ipairs(SOURCES) do
    local rows = {}
    for _, command in ipairs(commands) do
      rows[#rows + 1] = command.source == source[1]
          and ("  /%s  %s"):format(command.name, text.fitted(command.description or "", 50))
        or nil
    end
    local heading = ("%s: %d"):format(source[2], #rows)
    paragraphs[#paragraphs + 1] = rows[1] and (in_full and heading .. "\n" .. table.concat(rows, "\n") or heading)
  end
  return paragraphs
end

--- Says why a chat has no history from its host yet.
---@param chat AgentWorkbench.Chat
---@param problem? string
function M.show_absent(chat, problem)
  problem = problem or chat.session.unreachable
  chat.history:show_placeholder(problem and {
    { problem, "Error" },
    { ("The history appears when %s is back. What you type is kept."):format(chat.host), "Dim" },
  } or { { ("Asking %s…"):format(chat.host), "Working" } })
end

---@param chat AgentWorkbench.Chat
function M.show(chat)
  local session = chat.session --[[@as AgentWorkbench.Session]]
  if session.turns > 0 then
    return
  elseif session.unloaded then
    local loading = { ("Loading this session's turns from %s…"):format(session.agent), "Working" }
    chat.history:show_placeholder({ chat.load_problem and { chat.load_problem, "Error" } or loading })
    return
  elseif session.live and session.model and not chat.commands then
    chat.commands = {}
    daemon.call("agent.choices", { session = session.id }, function(choices)
      chat.commands = choices and choices.commands or {}
      M.show(chat)
    end)
  end
  local details =
    table.concat(M.details(chat.commands or {}, chat.shows_details), chat.shows_details and "\n" or " · ")
  local paragraphs = {
    { "Agent Workbench", "Heading" },
    { "Ask below. <Esc> and then ? lists the keys.\nThe session goes on when you leave Neovim.", "Dim" },
  }
  paragraphs[#paragraphs + 1] = session.host and { ("It runs on %s, in %s."):format(session.host, session.cwd), "Note" }
  paragraphs[#paragraphs + 1] = details ~= ""
      and { chat.shows_details and details or details .. " (/ lists them)", "Dim" }
    or nil
  paragraphs[#paragraphs + 1] = session.sandbox
      and session.sandbox.status == "off"
      and { session.agent .. " runs commands outside the sandbox, except under auto and read-only.", "Note" }
    or nil
  paragraphs[#paragraphs + 1] = chat.hint and { chat.hint, "Note" }
  paragraphs[#paragraphs + 1] = session.problem and { session.problem, "Error" }
  chat.history:show_placeholder(paragraphs)
end

return M
