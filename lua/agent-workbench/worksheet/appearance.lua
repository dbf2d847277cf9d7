-- Sets how the prompt's window looks while it shows the worksheet.
local bar = require("agent-workbench.ui.highlights").bar
local paint = require("agent-workbench.ui.paint")
local remote = require("agent-workbench.core.remote")
local text = require("agent-workbench.core.text")
local windows = require("agent-workbench.ui.windows")

local M = {}

M.MARK_WIDTH = 2

--- Returns the mark in front of a row. 'statuscolumn' draws it, so that it is no part of the text.
---@param input_mark string
---@return string
function M.mark(input_mark)
  local lines = paint.lines[vim.api.nvim_get_current_buf()] or {} --[[@as AgentWorkbench.WorksheetLine[] ]]
  local line = lines[vim.v.lnum] or { continued = true }
  local mark = vim.v.lnum == #lines + 1 and input_mark
    or line.cell and line.cell.entered and "❯"
    or line.continued and "·"
  return mark and vim.v.virtnum == 0 and "%#AgentWorkbenchPromptMark#" .. mark .. " " or "  "
end

---@param worksheet AgentWorkbench.Worksheet
---@param win integer
function M.style_window(worksheet, win)
  windows.set_options(win, {
    -- With line numbers on, Neovim draws the column again when lines move.
    number = true,
    numberwidth = M.MARK_WIDTH,
    linebreak = false,
    breakindent = false,
    scrolloff = 0,
    smoothscroll = true,
    foldenable = true,
    foldminlines = 1,
    foldtext = "v:lua.require'agent-workbench.worksheet.folds'.text()",
    fillchars = "eob: ,fold: ",
    winhighlight = windows.PLAIN.winhighlight .. ",Folded:Normal",
  })
  require("agent-workbench.worksheet.folds").rebuild(worksheet.sheet)
end

---@param info? AgentWorkbench.WorksheetInfo
---@return string state, string style, string hints
local function describe(info)
  local idle = "<CR> run · <C-d> back · g? keys · <C-j> new line · <C-s> cell to prompt"
  if not info then
    return "○ connecting", "Dim", idle
  elseif info.fullScreen then
    return "● full screen", "Working", "<C-g>t return to it · <C-c> interrupt · <C-d> back"
  elseif info.runningSince then
    local hints = "<CR> send line · <C-c> interrupt · <C-d> back · <C-g>t terminal · <C-g>d end input"
    return "● running " .. text.elapsed(info.runningSince) .. (info.hidden and " · input hidden" or ""),
      "Working",
      hints
  elseif info.problem then
    return "✗ no shell", "Error", idle
  end
  return "● worksheet", "Success", idle
end

--- Sets the header and the input's mark, and returns the key hints.
---@param worksheet AgentWorkbench.Worksheet
---@param win integer
---@return string
function M.refresh_window(worksheet, win)
  local info, session = worksheet.info, worksheet.chat.session
  local state, style, hints = describe(info)
  local shell = info and info.shell and " · " .. info.shell or ""
  local host = worksheet.chat.host
  local directory = info and (host and remote.label(host, info.cwd) or vim.fn.fnamemodify(info.cwd, ":~")) or ""
  if worksheet.chat.has_failed then
    state, style = "✗ no session", "Error"
  elseif session and session.unreachable then
    state, style = "✗ " .. host .. " is unreachable", "Error"
  end
  local agent = session and session.status == "attention" and bar(" the agent needs you ", "Warning")
    or session and session.status == "working" and bar(" the agent works ", "Dim")
  windows.set_options(win, {
    winbar = (" %s%s%%<%s%%=%s"):format(
      bar(state, style),
      bar(shell .. " · ", "Dim"),
      bar(directory, "Dim"),
      agent or ""
    ),
    statuscolumn = ("%%{%%v:lua.require'agent-workbench.worksheet.appearance'.mark('%s')%%}"):format(
      worksheet:is_running() and "›" or "❯"
    ),
  })
  return hints
end

return M
