-- The window that /help opens, which lists the slash commands and the prompt's keys.
local daemon = require("agent-workbench.daemon")
local keys = require("agent-workbench.ui.keys")
local layout = require("agent-workbench.chat.layout")
local page = require("agent-workbench.ui.page")
local paint = require("agent-workbench.ui.paint")

local M = {}

local NAME_WIDTH = 12

local PREFIXES = {
  { "//name", "Send the agent its own command of that name" },
  { "!command", "Run it as a turn, whose output the model will see" },
  { "!!command", "Run it in your own shell" },
  { "@path", "Add a file to the prompt" },
}

---@param name string
---@param description string
---@param argument? string
---@return AgentWorkbench.Line
local function entry(name, description, argument)
  return paint.styled({
    { (" %-" .. NAME_WIDTH .. "s"):format(name), "Code" },
    { description },
    { argument and "  " .. argument or "", "Dim" },
  })
end

---@param commands { name: string, description: string, argument?: string }[]
---@return AgentWorkbench.Line[]
local function lines_of(commands)
  local lines, view = { paint.styled({ { " Commands", "Heading" } }) }, layout.current()
  for _, command in ipairs(commands) do
    table.insert(lines, entry("/" .. command.name, command.description, command.argument))
  end
  for _, prefix in ipairs(PREFIXES) do
    table.insert(lines, entry(prefix[1], prefix[2]))
  end
  if view then
    vim.list_extend(lines, { paint.styled({}), paint.styled({ { " Keys of the prompt", "Heading" } }) })
    for _, binding in ipairs(view.chat.prompt_keys) do
      lines[#lines + 1] = binding.key and entry(keys.label(binding.key), binding.desc) or nil
    end
  end
  return lines
end

function M.help()
  daemon.ask("prompts.commands", {}, function(commands)
    page.open("help", "Help", lines_of(commands), NAME_WIDTH)
  end)
end

return M
