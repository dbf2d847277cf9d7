-- The list over the prompt: a notice, extensions' widgets, queued prompts and attachments.
local daemon = require("agent-workbench.daemon")
local keys = require("agent-workbench.ui.keys")
local paint = require("agent-workbench.ui.paint")

local M = {}

---@class AgentWorkbench.TrayLine: AgentWorkbench.Line
---@field queued? string
---@field attachment? integer

---@param chat AgentWorkbench.Chat
---@param width integer
---@return AgentWorkbench.TrayLine[]
local function lines_of(chat, width)
  local lines = {}
  ---@param pieces [string, string?][]
  ---@param fields? table
  local function add(pieces, fields)
    table.insert(lines, vim.tbl_extend("error", paint.styled(pieces), fields or {}))
  end
  chat.notice = chat.notice and chat.notice.over == chat:typed() and chat.notice or nil
  local rest = chat.notice and chat.notice.message or ""
  while rest ~= "" do
    local row = vim.fn.matchstr(rest, ([[\v^.{1,%d}(\s|$)|^.{1,%d}]]):format(width - 2, width - 1))
    add({ { " " .. row, chat.notice.style } })
    rest = rest:sub(#row + 1)
  end
  for _, widget in ipairs(chat.session and chat.session.widgets or {}) do
    for _, row in ipairs(not chat.blocks[widget.key] and widget.lines or {}) do
      add({ { " " .. row } })
    end
  end
  for _, item in ipairs(chat.session and chat.session.queue or {}) do
    add({ { item.steer and " steer " or " next  ", "Working" }, { item.title } }, { queued = item.id })
  end
  for index, attachment in ipairs(chat.attachments) do
    add({ { " image ", "Note" }, { attachment.label } }, { attachment = index })
  end
  return lines
end

---@param chat AgentWorkbench.Chat
---@param to_edit boolean
local function take(chat, to_edit)
  local line = paint.lines[chat.tray][vim.fn.line(".")] --[[@as AgentWorkbench.TrayLine]]
  if line.attachment and not to_edit then
    table.remove(chat.attachments, line.attachment)
    chat:edited()
  elseif line.queued then
    daemon.ask("queue.take", { session = chat.session.id, item = line.queued }, function(taken)
      if to_edit then
        require("agent-workbench.prompt").restore(chat, taken.text, taken.attachments)
        require("agent-workbench.chat.navigation").focus_chat_prompt()
      else
        vim.fn.setreg('"', taken.text)
      end
    end)
  end
end

---@param chat AgentWorkbench.Chat
local function create(chat)
  chat.tray = paint.buffer("attachments", {})
  vim.bo[chat.tray].bufhidden = "hide"
  vim.b[chat.tray].agent_workbench_statusline = [[ %{v:lua.require'agent-workbench.prompt.tray'.hints()}%<]]
  local function drop()
    take(chat, false)
  end
  local function edit()
    take(chat, true)
  end
  keys.bind(chat.tray, {
    { key = { "e", "<CR>" }, desc = "Take this prompt back to edit it", run = edit },
    { key = { "dd", "x" }, desc = "Drop it (also x); a prompt goes to the unnamed register", run = drop },
    keys.action({ "i", "a", "q" }, "focus_chat_prompt"),
  })
end

--- For its status line.
---@return string
function M.hints()
  local lines = paint.lines[vim.api.nvim_get_current_buf()] or {} --[[@as AgentWorkbench.TrayLine[] ]]
  local last, unseen = lines[#lines] or {}, #lines - vim.fn.winheight(0)
  return (unseen > 0 and unseen .. " more · " or "")
    .. ((last.queued or last.attachment) and "<C-g>q, then e edit · dd drop" or "")
end

--- Brings the buffer up to date, and returns how many rows it has.
---@param chat AgentWorkbench.Chat
---@param width integer
---@return integer
function M.fill(chat, width)
  local lines = lines_of(chat, math.max(10, width))
  if #lines > 0 and not (chat.tray and vim.api.nvim_buf_is_loaded(chat.tray)) then
    create(chat)
  end
  if #lines > 0 and not vim.deep_equal(lines, paint.lines[chat.tray]) then
    paint.fill(chat.tray, lines)
  end
  return #lines
end

return M
