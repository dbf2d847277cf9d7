-- Makes a yank in the history give Markdown where the buffer holds something else, as it does for a table's grid.
local paint = require("agent-workbench.ui.paint")

local M = {}

--- Replaces each yanked line that has a `source` by that Markdown. A row that is drawn as several lines comes once.
---@param lines AgentWorkbench.Line[]
---@param first integer The row of `yanked[1]`.
---@param last integer
---@param yanked string[]
---@return string[]
local function as_markdown(lines, first, last, yanked)
  local result = {}
  for index, text in ipairs(yanked) do
    local row = first + index - 1
    while index == 1 and lines[row].source == "" do
      row = row - 1
    end
    -- A selection that includes the last line end has one more, empty item.
    local source = row <= last and lines[row].source or nil
    result[#result + 1] = source ~= "" and (source or text) or nil
  end
  return result
end

--- Returns the registers that a yank into the register `name` has written.
---@param name string
---@return string[]
local function registers_of(name)
  if name ~= "" then
    return { name:lower() }
  end
  local registers, clipboard = { "0" }, vim.split(vim.o.clipboard, ",")
  registers[#registers + 1] = vim.list_contains(clipboard, "unnamed") and "*" or nil
  registers[#registers + 1] = vim.list_contains(clipboard, "unnamedplus") and "+" or nil
  return registers
end

--- A yank of a block, or of words within one line, stays as it is, because it is meant for what is on screen.
---@param buf integer
function M.install(buf)
  local function on_yank()
    local event, first, last = vim.v.event, vim.fn.line("'["), vim.fn.line("']")
    local contents = event.regcontents --[[@as string[] ]]
    if event.operator ~= "y" or not (event.regtype == "V" or event.regtype == "v" and last > first) then
      return
    end
    -- A yank that appends, as "Ay does, leaves what the register held before at its start.
    local kept = event.regname:find("%u") and math.max(0, #contents - (last - first + 1)) or 0
    local markdown = as_markdown(paint.lines[buf], first, last, vim.list_slice(contents, kept + 1))
    markdown = vim.list_extend(vim.list_slice(contents, 1, kept), markdown)
    for _, register in ipairs(not vim.deep_equal(markdown, contents) and registers_of(event.regname) or {}) do
      vim.fn.setreg(register, markdown, event.regtype)
    end
  end
  vim.api.nvim_create_autocmd("TextYankPost", { buffer = buf, callback = on_yank })
end

return M
