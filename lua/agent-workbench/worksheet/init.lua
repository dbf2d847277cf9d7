-- Implements the actions that show and end the shell worksheet.
local Worksheet = require("agent-workbench.worksheet.view")
local daemon = require("agent-workbench.daemon")
local layout = require("agent-workbench.chat.layout")
local notify = require("agent-workbench.ui.notify")

local M = {}

--- Shows the worksheet in the place of the prompt, and runs `command` in it.
---@param command? string
function M.focus_terminal(command)
  require("agent-workbench.session.open").show()
  local view = assert(layout.current())
  local chat = view.chat
  if not chat.worksheet then
    chat.worksheet = Worksheet.new(chat)
    require("agent-workbench.worksheet.bindings").install(chat.worksheet)
  end
  layout.set_input(view, chat.worksheet.sheet.buf)
  require("agent-workbench.ui.windows").append()
  chat.worksheet:open()
  if command and command:find("%S") then
    chat.worksheet:enter(vim.trim(command), "command")
  end
end

function M.end_worksheet()
  local view = layout.current()
  local info = view and view.chat.worksheet and view.chat.worksheet.info
  if info then
    daemon.call("worksheet.end", { worksheet = info.id })
  else
    notify.info("This session has no worksheet open.")
  end
end

return M
