-- Implements the keys that act on the cell under the cursor, or from the input on the last cell.
local daemon = require("agent-workbench.daemon")
local navigation = require("agent-workbench.chat.navigation")
local notify = require("agent-workbench.ui.notify")
local remote_files = require("agent-workbench.editor.remote_files")
local windows = require("agent-workbench.ui.windows")

local M = {}

---@param worksheet AgentWorkbench.Worksheet
---@param method string
---@param act fun(result: any, command: string)
---@param inline? boolean
local function about_cell(worksheet, method, act, inline)
  local line = worksheet.sheet.lines[worksheet.sheet:cell_row() or 0]
  if not line or not worksheet.info then
    notify.info(line and "The daemon is not running." or "There is no cell yet.")
    return
  end
  daemon.ask(method, { worksheet = worksheet.info.id, cell = line.cell.id, inline = inline }, function(result)
    act(result, line.text)
  end)
end

--- Puts the cell in the prompt, without sending it.
---@param worksheet AgentWorkbench.Worksheet
function M.quote(worksheet)
  about_cell(worksheet, "worksheet.quote", function(quoted)
    require("agent-workbench.prompt").quote(worksheet.chat, quoted)
    navigation.focus_chat_prompt()
  end)
end

---@param worksheet AgentWorkbench.Worksheet
function M.show_output(worksheet)
  local is_remote = worksheet.chat.host ~= nil
  about_cell(worksheet, "worksheet.output", function(output, command)
    local buf = windows.buffer("output")
    vim.bo[buf].undolevels = -1
    if is_remote then
      remote_files.mark(buf, { host = worksheet.chat.host, cwd = M.directories(worksheet)[1] })
      windows.fill(buf, output.text or "")
    else
      vim.api.nvim_buf_call(buf, function()
        vim.cmd("silent noautocmd keepalt read ++enc=utf-8 ++ff=unix " .. vim.fn.fnameescape(output.path))
      end)
      vim.api.nvim_buf_set_lines(buf, 0, 1, false, {})
    end
    require("agent-workbench.chat.steps").open_output(buf, command)
  end, is_remote or nil)
end

--- Returns the directories in which the cell began and ended, since its paths may be relative to either.
---@param worksheet AgentWorkbench.Worksheet
---@return string[]
function M.directories(worksheet)
  local lines, found = worksheet.sheet.lines, {}
  for row = not worksheet.sheet:is_in_input() and worksheet.sheet:cell_row() or #lines + 1, #lines do
    found[#found + 1] = #found < 2 and lines[row].cell and lines[row].cell.cwd or nil
  end
  found[#found + 1] = #found < 2 and worksheet.info and worksheet.info.cwd or nil
  return found
end

return M
