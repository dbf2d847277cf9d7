-- The page that /tools opens, which lists the session's MCP servers, skills and commands.
local daemon = require("agent-workbench.daemon")
local layout = require("agent-workbench.chat.layout")
local page = require("agent-workbench.ui.page")
local paint = require("agent-workbench.ui.paint")
local text = require("agent-workbench.core.text")

local M = {}

local MAX_DESCRIPTION_WIDTH = 140
local STATUS_STYLES = { connected = "Success", failed = "Error" }

---@param choices AgentWorkbench.Choices
---@return AgentWorkbench.Line[]
local function lines_of(choices)
  local servers, skills, commands = {}, {}, {}
  -- A daemon of the first release lists no servers.
  for _, server in ipairs(choices.mcpServers or {}) do
    local status = { server.status and "  " .. server.status or "", STATUS_STYLES[server.status] or "Warning" }
    local tools = { server.tools[1] and "  " .. table.concat(server.tools, ", ") or "", "Dim" }
    table.insert(servers, paint.styled({ { "   " .. server.name, "Code" }, status, tools }))
  end
  for _, command in ipairs(choices.commands) do
    -- A skill whose name starts with a dollar sign is mentioned by that name, and is no slash command.
    local name = vim.startswith(command.name, "$") and command.name or "/" .. command.name
    local description = text.fitted(command.description or "", MAX_DESCRIPTION_WIDTH)
    local line = paint.styled({ { "   " .. name, "Code" }, { "  " .. description } })
    table.insert(command.source == "skill" and skills or commands, line)
  end
  local lines = {}
  for _, section in ipairs({
    { "MCP servers", servers, "None so far. An agent reports its servers with the first prompt, or as it uses them." },
    { "Skills", skills },
    { "Commands", commands },
  }) do
    local none = paint.styled({ { "   " .. (section[3] or "The agent has reported none."), "Dim" } })
    lines[#lines + 1] = lines[1] and paint.styled({})
    table.insert(lines, paint.styled({ { " " .. section[1], "Heading" } }))
    vim.list_extend(lines, section[2][1] and section[2] or { none })
  end
  return lines
end

function M.agent_tools()
  layout.with_chat(function(chat)
    -- The agent may have to start first, and a page that opened only then would take keys meant for the prompt.
    local waiting = paint.styled({ { (" Asking %s…"):format(chat.session.agent), "Working" } })
    local show = page.open("tools", "Tools of " .. chat.session.agent, { waiting }, 2)
    daemon.call("agent.choices", { session = chat.session.id }, function(choices, problem)
      show(choices and lines_of(choices) or vim.tbl_map(function(row)
        return paint.styled({ { " " .. row, "Error" } })
      end, vim.split(problem or "", "\n")))
    end)
  end)
end

return M
