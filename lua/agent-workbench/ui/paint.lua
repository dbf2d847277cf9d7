-- Draws style spans on the rows that are on screen. Only padding is kept for the others.
local config = require("agent-workbench.core.config")
local windows = require("agent-workbench.ui.windows")

local M = {}

local namespace = vim.api.nvim_create_namespace("agent-workbench.paint")
local pad_namespace = vim.api.nvim_create_namespace("agent-workbench.pads")
local set_extmark = vim.api.nvim_buf_set_extmark

--- The styled lines of each buffer that is painted, one for each row.
---@type table<integer, AgentWorkbench.Line[]>
M.lines = {}

--- The buffers whose Markdown another plugin draws.
---@type table<integer, boolean>
M.drawn_by_plugin = {}

---@type table<string, integer>
local group_ids = vim.defaulttable(function(style)
  return vim.api.nvim_get_hl_id_by_name("AgentWorkbench" .. style)
end)

---@param buf integer
---@param row integer
local function draw_row(buf, row)
  local line = M.lines[buf][row + 1]
  if not line then
    return
  end
  if line.fill then
    set_extmark(buf, namespace, row, 0, {
      end_row = row + 1,
      hl_group = group_ids[line.fill],
      hl_eol = true,
      ephemeral = true,
      priority = 90,
      strict = false,
    })
  end
  local format = line.at and config.get("timestamp_format")
  local cell = line --[[@as AgentWorkbench.WorksheetLine]].cell
  local aside = format and { vim.fn.strftime(format, math.floor(line.at / 1000)), "AgentWorkbenchDim" }
    or cell and { cell.note, "AgentWorkbench" .. cell.style }
  if aside then
    set_extmark(buf, namespace, row, 0, { virt_text = { aside }, hl_mode = "combine", ephemeral = true })
  end
  if M.drawn_by_plugin[buf] and not line.fold then
    return
  elseif line.rule then
    set_extmark(buf, namespace, row, 0, {
      virt_text = { { ("─"):rep(vim.o.columns), "AgentWorkbenchDim" } },
      virt_text_win_col = line.rule,
      hl_mode = "combine",
      ephemeral = true,
    })
  end
  for index, span in ipairs(line.spans or {}) do
    set_extmark(buf, namespace, row, span[1], {
      end_col = span[2],
      hl_group = group_ids[span[3]],
      conceal = span[4],
      ephemeral = true,
      priority = 100 + index,
      strict = false,
    })
  end
end

vim.api.nvim_set_decoration_provider(namespace, {
  on_win = function(_, _, buf)
    return M.lines[buf] ~= nil
  end,
  on_line = function(_, _, buf, row)
    draw_row(buf, row)
  end,
})

--- Neovim cannot draw inline text from a decoration provider, so these marks last.
---@param buf integer
---@param first_row integer
---@param lines AgentWorkbench.Line[]
local function pad(buf, first_row, lines)
  for index, line in ipairs(M.drawn_by_plugin[buf] and {} or lines) do
    for _, each in ipairs(line.pads or {}) do
      local padding = { virt_text = { { each[2], "AgentWorkbenchDim" } }, virt_text_pos = "inline", strict = false }
      set_extmark(buf, pad_namespace, first_row + index - 1, each[1], padding)
    end
  end
end

---@param buf integer
function M.hand_to_plugin(buf)
  M.drawn_by_plugin[buf] = true
  vim.api.nvim_buf_clear_namespace(buf, pad_namespace, 0, -1)
end

--- Creates a read-only buffer of styled lines, which is wiped when its last window closes.
---@param name string Also names the filetype.
---@param lines AgentWorkbench.Line[]
---@return integer
function M.buffer(name, lines)
  local buf = windows.buffer(name)
  vim.bo[buf].modifiable, vim.bo[buf].bufhidden, vim.bo[buf].filetype = false, "wipe", "agent-workbench-" .. name
  M.fill(buf, lines)
  vim.api.nvim_create_autocmd("BufReadCmd", {
    buffer = buf,
    callback = function()
      M.fill(buf, M.lines[buf])
    end,
  })
  vim.api.nvim_create_autocmd("BufWipeout", {
    buffer = buf,
    callback = function()
      M.lines[buf] = nil
    end,
  })
  return buf
end

---@param buf integer
---@param lines AgentWorkbench.Line[]
function M.fill(buf, lines)
  M.lines[buf] = lines
  local texts = vim.tbl_map(function(line)
    return line.text .. "\n"
  end, lines)
  vim.api.nvim_buf_clear_namespace(buf, pad_namespace, 0, -1)
  windows.fill(buf, table.concat(texts))
  pad(buf, 0, lines)
end

--- Applies a splice to both the buffer and its styled lines.
---@param buf integer
---@param splice AgentWorkbench.Splice
function M.splice(buf, splice)
  local lines, texts = M.lines[buf], {}
  local count, rest, added = #lines, splice.at + splice.remove + 1, #splice.lines
  table.move(lines, rest, count, splice.at + added + 1)
  for index, line in ipairs(splice.lines) do
    lines[splice.at + index], texts[index] = line, line.text
  end
  for index = count, count + added - splice.remove + 1, -1 do
    lines[index] = nil
  end
  if splice.remove > 0 then
    vim.api.nvim_buf_clear_namespace(buf, pad_namespace, splice.at, rest - 1)
  end
  vim.api.nvim_buf_set_lines(buf, splice.at, rest - 1, false, texts)
  pad(buf, splice.at, splice.lines)
end

require("agent-workbench.ui.highlights").install()

--- Joins pieces of text, each perhaps with a style, into one line.
---@param pieces [string, string?][]
---@return AgentWorkbench.Line
function M.styled(pieces)
  local text, spans = "", {}
  for _, piece in ipairs(pieces) do
    local words = piece[1]:gsub("%c", "?")
    spans[#spans + 1] = piece[2] and { #text, #text + #words, piece[2] }
    text = text .. words
  end
  return { text = text, spans = spans }
end

return M
