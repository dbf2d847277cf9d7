-- Gives prompts back to the user: after a rewind or a refusal, from an extension, or from another chat.
-- Such a prompt is never joined to other text, because a `!` or `/` at the start would make a command of all of it.
local Chat = require("agent-workbench.chat")
local daemon = require("agent-workbench.daemon")
local drafts = require("agent-workbench.chat.drafts")
local notify = require("agent-workbench.ui.notify")

local M = {}

local KEPT_IN_QUEUE = "The prompt was in use, so the returned one waits in the queue, paused."
local KEPT_IN_TRAY = "The prompt was in use, so the returned one is listed above it."

--- Returns a new id for a prompt. It starts with a digest of the content, by which a copy in the queue is recognised.
---@param draft AgentWorkbench.Draft
---@return string id, string digest
function M.new_id(draft)
  local blobs = vim.tbl_map(function(attachment)
    return attachment.blob
  end, draft.attachments)
  local digest = vim.fn.sha256(vim.json.encode({ draft.text, blobs })):sub(1, 8)
  return digest .. vim.text.hexencode(assert(vim.uv.random(6))):lower(), digest
end

--- Returns whether the prompt, the tray or the paused queue already has this text with these images.
---@param chat AgentWorkbench.Chat
---@param draft AgentWorkbench.Draft
---@return boolean
local function has_copy(chat, draft)
  local _, digest = M.new_id(draft)
  return vim.iter({ chat:draft(), unpack(chat.unsent) }):any(function(other)
    return drafts.are_equal(other, draft)
  end) or vim.iter(chat.session and chat.session.queue or {}):any(function(item)
    -- An item keeps its id when the user edits it, so its title has to match too.
    local has_title = draft.text:find((item.title:gsub("…$", "")), 1, true) ~= nil
    return item.paused and vim.startswith(item.id, digest) and has_title
  end)
end

--- Moves a prompt to the session's paused queue. Until the daemon has it, and if it cannot take it, the tray lists it.
---@param chat AgentWorkbench.Chat
---@param draft AgentWorkbench.Draft
---@param on_kept fun(message: string)
local function keep(chat, draft, on_kept)
  draft.id = draft.id or M.new_id(draft)
  table.insert(chat.unsent, draft)
  chat:edited()
  if not chat.session and not chat:is_attaching() then
    on_kept(KEPT_IN_TRAY)
    return
  end
  chat:attach(function(problem)
    if problem then
      on_kept(KEPT_IN_TRAY)
      return
    end
    -- Not sessions.prompt: a daemon of the first release would ignore `paused` there, and run the prompt.
    local params = vim.tbl_extend("error", draft, { session = chat.session.id, paused = true, force = true })
    daemon.call_with_retry("prompts.send", params, function(result)
      local is_queued = result and result.outcome == "sent"
      if is_queued then
        drafts.remove(chat.unsent, draft)
        -- Only a message takes its images along.
        vim.list_extend(chat.attachments, result.kind ~= "message" and draft.attachments or {})
        chat:edited()
      end
      on_kept(is_queued and KEPT_IN_QUEUE or KEPT_IN_TRAY)
    end)
  end)
end

--- Puts `draft` in the prompt if that is empty, and otherwise in the paused queue, unless there is a copy of it already.
---@param chat AgentWorkbench.Chat
---@param draft AgentWorkbench.Draft
---@param reason? string Why it was not sent, to be shown to the user.
---@param show? fun(message: string) Shows the reason, by default as an error.
function M.give_back(chat, draft, reason, show)
  ---@param outcome? string
  local function report(outcome)
    if reason then
      (show or notify.error)(outcome and reason .. " " .. outcome or reason)
    elseif outcome then
      notify.info(outcome)
    end
  end
  if not chat:is_open() or not vim.api.nvim_buf_is_loaded(chat.prompt) then
    drafts.leave(chat.draft_scope, draft)
    report()
  elseif drafts.is_blank(draft) or has_copy(chat, draft) then
    report()
  elseif drafts.is_blank(chat:draft()) and not chat.editing then
    chat:show_draft(draft)
    report()
  else
    keep(chat, draft, report)
  end
end

--- Takes what is being written in one chat along to another.
---@param from AgentWorkbench.Chat
---@param to AgentWorkbench.Chat
function M.move(from, to)
  if from.editing then
    return
  end
  local draft = from:draft()
  vim.list_extend(to.unsent, from.unsent)
  from.unsent = {}
  from:show_draft(drafts.blank())
  M.give_back(to, draft)
  to:edited()
end

daemon.on("prompt.suggested", function(suggested)
  local chat = Chat.of_session(suggested.session)
  if chat then
    M.give_back(chat, { text = suggested.text, attachments = {} })
  end
end)

return M
