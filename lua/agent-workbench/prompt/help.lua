-- The window that /help opens, which lists the slash commands and the prompt's keys.
local background = require("agent-workbench.core.background")
local daemon = require("agent-workbench.daemon")
local focus = require("agent-workbench.ui.focus")
local keys = require("agent-workbench.ui.keys")
local layout = require("agent-workbench.chat.layout")
local paint = require("agent-workbench.ui.paint")
local windows = require("agent-workbench.ui.windows")

local api = vim.api
local M = {}

local MAX_WIDTH = 100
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
    local go_back, lines = focus.leave(), lines_of(commands)
    local buf, place = paint.buffer("help", lines), windows.centred(MAX_WIDTH, #lines, "Help")
    place.footer, place.zindex = " j k scroll · q close ", 60
    local win = api.nvim_open_win(buf, true, place)
    windows.set_options(win, windows.PLAIN)
    windows.set_options(win, { winbar = "", statusline = "", breakindentopt = "shift:" .. NAME_WIDTH })
    local function close()
      pcall(api.nvim_win_close, win, true)
    end
    local function close_and_go_back()
      close()
      go_back()
    end
    keys.bind(buf, { { key = { "q", "<Esc>" }, desc = "Close", run = close_and_go_back } })
    api.nvim_create_autocmd("WinLeave", { buffer = buf, callback = background.wrap(close) })
  end)
end

return M
