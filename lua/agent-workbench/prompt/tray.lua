-- The tray is the list over the prompt. It shows a notice, extensions' widgets, attachments, and prompts that wait.
local drafts = require("agent-workbench.chat.drafts")
local keys = require("agent-workbench.ui.keys")
local navigation = require("agent-workbench.chat.navigation")
local paint = require("agent-workbench.ui.paint")
local prompt = require("agent-workbench.prompt")
local queue = require("agent-workbench.prompt.queue")
local text = require("agent-workbench.core.text")

local api = vim.api
local M = {}

---@class AgentWorkbench.TrayLine: AgentWorkbench.Line
---@field key? any Identifies what the line lists, so that the cursor can stay on it.
---@field queued? AgentWorkbench.QueueItem
---@field unsent? AgentWorkbench.Draft
---@field attachment? AgentWorkbench.Attachment

---@param chat AgentWorkbench.Chat
---@param width integer
---@return AgentWorkbench.TrayLine[]
local function lines_of(chat, width)
  local lines = {}
  local is_any_paused = #chat.unsent > 0 or chat.session and text.paused_count(chat.session) > 0
  local label_width = is_any_paused and #"paused" or #"image"
  ---@param label string
  ---@param style string
  ---@param title string
  ---@param images integer
  ---@param fields table
  local function add_item(label, style, title, images, fields)
    local suffix = images > 0 and ("  +%d image%s"):format(images, images > 1 and "s" or "") or ""
    local fitted = text.fitted(title, width - label_width - 2 - #suffix)
    local line =
      paint.styled({ { " " .. text.fitted(label, label_width, true) .. " ", style }, { fitted }, { suffix, "Dim" } })
    table.insert(lines, vim.tbl_extend("error", line, fields))
  end
  chat.notice = chat.notice and chat.notice.over == chat:typed() and chat.notice or nil
  local rest = chat.notice and chat.notice.message or ""
  while rest ~= "" do
    local row = vim.fn.matchstr(rest, ([[\v^.{1,%d}(\s|$)|^.{1,%d}]]):format(width - 2, width - 1))
    table.insert(lines, paint.styled({ { " " .. row, chat.notice.style } }))
    rest = rest:sub(#row + 1)
  end
  for _, widget in ipairs(chat.session and chat.session.widgets or {}) do
    for _, row in ipairs(not chat.blocks[widget.key] and widget.lines or {}) do
      table.insert(lines, paint.styled({ { " " .. row } }))
    end
  end
  -- The queue comes last, because it may be longer than the tray.
  for _, attachment in ipairs(chat.attachments) do
    add_item("image", "Note", attachment.label, 0, { key = attachment, attachment = attachment })
  end
  for _, draft in ipairs(chat:is_waiting_for_host() and chat.sending or {}) do
    add_item("waits", "Working", vim.trim(draft.text), #draft.attachments, {})
  end
  for _, draft in ipairs(chat.unsent) do
    add_item("unsent", "Warning", vim.trim(draft.text), #draft.attachments, { key = draft, unsent = draft })
  end
  for _, item in ipairs(chat.session and chat.session.queue or {}) do
    local is_edited = item.editing or chat.editing and chat.editing.id == item.id
    local label = is_edited and "edit" or item.paused and "paused" or item.steer and "steer" or "next"
    local style = is_edited and "Note" or item.paused and "Warning" or "Working"
    add_item(label, style, item.title, #(item.attachments or {}), { key = item.id, queued = item })
  end
  return lines
end

---@param chat AgentWorkbench.Chat
---@param line AgentWorkbench.TrayLine
local function send(chat, line)
  if line.unsent then
    drafts.remove(chat.unsent, line.unsent)
    prompt.submit(chat, line.unsent)
  elseif line.queued then
    queue.send(chat, line.queued.id)
  end
end

--- An unsent prompt changes places with what the prompt holds.
---@param chat AgentWorkbench.Chat
---@param line AgentWorkbench.TrayLine
local function edit(chat, line)
  if line.queued then
    queue.edit(chat, line.queued, navigation.focus_chat_prompt)
  elseif line.unsent and not chat.editing then
    local covered = chat:draft()
    drafts.remove(chat.unsent, line.unsent)
    chat.unsent[#chat.unsent + 1] = not drafts.is_blank(covered) and covered or nil
    chat:show_draft(line.unsent)
    navigation.focus_chat_prompt()
  end
end

---@param chat AgentWorkbench.Chat
---@param line AgentWorkbench.TrayLine
local function drop(chat, line)
  if line.queued then
    queue.drop(chat, line.queued.id)
  elseif line.unsent then
    vim.fn.setreg('"', line.unsent.text)
    drafts.remove(chat.unsent, line.unsent)
  elseif line.attachment then
    drafts.remove(chat.attachments, line.attachment)
  end
  chat:edited()
end

---@param direction 1|-1
---@return fun(chat: AgentWorkbench.Chat, line: AgentWorkbench.TrayLine)
local function mover(direction)
  return function(chat, line)
    if line.queued then
      queue.move(chat, line.queued.id, direction * vim.v.count1)
    end
  end
end

---@param chat AgentWorkbench.Chat
local function create(chat)
  chat.tray = paint.buffer("attachments", {})
  vim.bo[chat.tray].bufhidden = "hide"
  ---@param act fun(chat: AgentWorkbench.Chat, line: AgentWorkbench.TrayLine)
  ---@return function
  local function on_line(act)
    return function()
      act(chat, paint.lines[chat.tray][vim.fn.line(".")] --[[@as AgentWorkbench.TrayLine]])
    end
  end
  local function send_all()
    if chat.session then
      queue.send(chat)
    end
  end
  keys.bind(chat.tray, {
    { key = "s", desc = "Send this paused prompt", run = on_line(send) },
    { key = "S", desc = "Send all paused prompts, in order", run = send_all },
    { key = { "e", "<CR>" }, desc = "Edit this prompt; it keeps its place", run = on_line(edit) },
    { key = "J", desc = "Move this prompt down", run = on_line(mover(1)) },
    { key = "K", desc = "Move this prompt up", run = on_line(mover(-1)) },
    { key = { "dd", "x" }, desc = "Drop it (also x); a prompt goes to the unnamed register", run = on_line(drop) },
    keys.action({ "i", "a", "q" }, "focus_chat_prompt"),
  })
  api.nvim_create_autocmd("BufEnter", {
    buffer = chat.tray,
    callback = function()
      local lines = paint.lines[chat.tray] --[[@as AgentWorkbench.TrayLine[] ]]
      local row = vim.fn.line(".")
      while lines[row + 1] and not lines[row].key do
        row = row + 1
      end
      vim.fn.cursor(row, 1)
    end,
  })
  -- Notices and attachments are at the top, so the tray shows its top whenever the user is elsewhere.
  api.nvim_create_autocmd("BufLeave", {
    buffer = chat.tray,
    callback = function()
      vim.fn.winrestview({ lnum = 1, topline = 1 })
    end,
  })
end

--- Returns the keys that apply to these lines, the most useful first.
---@param lines AgentWorkbench.TrayLine[]
---@return string[]
local function hints_for(lines)
  local queued, can_send, can_edit = 0, false, false
  for _, line in ipairs(lines) do
    queued = queued + (line.queued and 1 or 0)
    can_edit = can_edit or (line.queued or line.unsent) ~= nil
    can_send = can_send or line.unsent ~= nil or line.queued ~= nil and line.queued.paused
  end
  local hints = {}
  hints[#hints + 1] = can_send and "s send" or nil
  hints[#hints + 1] = can_send and queued > 1 and "S all" or nil
  hints[#hints + 1] = can_edit and "e edit" or nil
  hints[#hints + 1] = lines[#lines].key and "dd drop" or nil
  hints[#hints + 1] = queued > 1 and "J K move" or nil
  hints[1] = hints[1] and "<C-g>q, then " .. hints[1]
  return hints
end

--- Replaces the lines. While the user is in the tray, the cursor stays on its item.
---@param chat AgentWorkbench.Chat
---@param lines AgentWorkbench.TrayLine[]
local function refill(chat, lines)
  local is_current = api.nvim_get_current_buf() == chat.tray
  local row = is_current and vim.fn.line(".") or 1
  local key = is_current and (paint.lines[chat.tray][row] --[[@as AgentWorkbench.TrayLine?]] or {}).key
  paint.fill(chat.tray, lines)
  for index, line in ipairs(lines) do
    row = key and line.key == key and index or row
  end
  for _, win in ipairs(vim.fn.win_findbuf(chat.tray)) do
    api.nvim_win_set_cursor(win, { math.min(row, #lines), 0 })
  end
end

--- Brings the tray's buffer up to date. Returns its number of rows, and hints about its keys.
---@param chat AgentWorkbench.Chat
---@param width integer
---@return integer rows, string[] hints
function M.fill(chat, width)
  local lines = lines_of(chat, math.max(10, width))
  if #lines == 0 then
    return 0, {}
  elseif not (chat.tray and api.nvim_buf_is_loaded(chat.tray)) then
    create(chat)
  end
  if vim.deep_equal(lines, paint.lines[chat.tray]) then
    -- Equal lines may still name other tables, and the keys remove those by identity.
    paint.lines[chat.tray] = lines
  else
    refill(chat, lines)
  end
  return #lines, hints_for(lines)
end

return M
