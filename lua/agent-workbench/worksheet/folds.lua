-- Keeps a fold for each finished cell. They are manual, because a 'foldexpr' would run for every line of output.
local paint = require("agent-workbench.ui.paint")

local api = vim.api
local M = {}

--- Returns whether splices can change a fold. Those under the heading of a running cell cannot.
---@param sheet AgentWorkbench.Sheet
---@param splices AgentWorkbench.Splice[]
---@return boolean
function M.are_affected(sheet, splices)
  local last = #sheet.lines
  while last > 0 and not sheet.lines[last].cell do
    last = last - 1
  end
  return last == 0
    or not sheet.lines[last].cell.running
    or vim.iter(splices):any(function(splice)
      return splice.at < last or vim.iter(splice.lines):any(function(line)
        return line.cell ~= nil
      end)
    end)
end

--- Notes which cells the user has folded.
---@param sheet AgentWorkbench.Sheet
function M.remember(sheet)
  local win = vim.fn.win_findbuf(sheet.buf)[1]
  if win then
    api.nvim_win_call(win, function()
      sheet.closed = {}
      for row, line in ipairs(sheet.lines) do
        if line.cell and vim.fn.foldclosed(row) == row then
          sheet.closed[line.cell.id] = true
        end
      end
    end)
  end
end

---@param sheet AgentWorkbench.Sheet
function M.rebuild(sheet)
  local commands, last = {}, #sheet.lines
  for row = last, 1, -1 do
    local cell = sheet.lines[row].cell
    if cell and not cell.running and last > row then
      table.insert(commands, ("%d,%dfold"):format(row, last))
      commands[#commands + 1] = not sheet.closed[cell.id] and row .. "foldopen" or nil
    end
    last = cell and row - 1 or last
  end
  for _, win in ipairs(vim.fn.win_findbuf(sheet.buf)) do
    api.nvim_win_call(win, function()
      local place = vim.fn.winsaveview()
      vim.cmd("noautocmd setlocal foldmethod=manual | noautocmd normal! zE")
      vim.cmd(table.concat(commands, "\n"))
      vim.fn.winrestview(place)
    end)
  end
end

--- Returns the 'foldtext' of a cell.
---@return [string, string][]
function M.text()
  local line = paint.lines[api.nvim_get_current_buf()][vim.v.foldstart] --[[@as AgentWorkbench.WorksheetLine?]]
  local chunks = { { vim.fn.getline(vim.v.foldstart), "Normal" } }
  chunks[2] = line and line.cell and { " " .. line.cell.note, "AgentWorkbench" .. line.cell.style }
  table.insert(chunks, { (" … %d more"):format(vim.v.foldend - vim.v.foldstart), "AgentWorkbenchDim" })
  return chunks
end

return M
