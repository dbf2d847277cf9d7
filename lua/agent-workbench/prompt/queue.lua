-- What the user does with queued prompts: sending, editing, moving and dropping them.
local daemon = require("agent-workbench.daemon")
local drafts = require("agent-workbench.chat.drafts")
local mentions = require("agent-workbench.prompt.mentions")
local notify = require("agent-workbench.ui.notify")
local unsent = require("agent-workbench.prompt.unsent")

local M = {}

local CANCEL_KEY, CANCEL_MODES = "<C-c>", { "n", "i" }

--- Lets one paused prompt run, or without `id` all of them.
---@param chat AgentWorkbench.Chat
---@param id? string
function M.send(chat, id)
  chat.sent_at = vim.uv.now()
  chat:scroll_to_end()
  daemon.call_with_retry("queue.send", { session = chat.session.id, item = id })
end

--- Drops a prompt. Its text goes to the unnamed register, so that a slip loses nothing.
---@param chat AgentWorkbench.Chat
---@param id string
function M.drop(chat, id)
  daemon.ask("queue.take", { session = chat.session.id, item = id }, function(taken)
    vim.fn.setreg('"', taken.typed or taken.text)
  end)
end

--- Moves a prompt down by `steps` places, or up if that is negative.
---@param chat AgentWorkbench.Chat
---@param id string
---@param steps integer
function M.move(chat, id, steps)
  local queue = chat.session.queue
  for index, item in ipairs(queue) do
    if item.id == id then
      local to = math.max(1, math.min(index + steps, #queue))
      -- It moves here at once, so that the next key counts from its new place.
      table.insert(queue, to, table.remove(queue, index))
      chat:edited()
      daemon.call("queue.move", { session = chat.session.id, item = id, to = to - 1 })
      return
    end
  end
end

--- Gives the prompt back the draft that the edit covered, and returns the edit.
---@param chat AgentWorkbench.Chat
---@return AgentWorkbench.QueueEdit
local function end_edit(chat)
  local edit = chat.editing --[[@as AgentWorkbench.QueueEdit]]
  chat.editing = nil
  vim.keymap.del(CANCEL_MODES, CANCEL_KEY, { buffer = chat.prompt })
  chat:show_draft(edit.covered)
  return edit
end

--- Shows `draft` in the prompt as the text of an edit, over what was being written there.
---@param chat AgentWorkbench.Chat
---@param edit AgentWorkbench.QueueEdit
---@param draft AgentWorkbench.Draft
local function show_edit(chat, edit, draft)
  chat.editing = edit
  chat:show_draft(draft)
  vim.keymap.set(CANCEL_MODES, CANCEL_KEY, function()
    M.cancel_edit(chat)
  end, { buffer = chat.prompt, desc = "Leave the queued prompt as it was" })
end

---@param chat AgentWorkbench.Chat
function M.cancel_edit(chat)
  chat:release_queue_item(end_edit(chat).id)
end

--- Stores the edited prompt in its place in the queue. If the user has emptied it, it stays as it was.
---@param chat AgentWorkbench.Chat
function M.save_edit(chat)
  local edited = chat:draft()
  local provided, failure = mentions.provided(edited.text, chat.host)
  if not edited.text:find("%S") then
    M.cancel_edit(chat)
    return
  elseif not provided then
    notify.error(failure or "")
    return
  end
  local fallback = chat:edited_queue_item() or drafts.blank()
  local edit = end_edit(chat)
  table.insert(chat.sending, fallback)
  local params = {
    session = chat.session.id,
    item = edit.id,
    text = edited.text,
    attachments = edited.attachments,
    provided = provided,
  }
  daemon.call_with_retry("queue.update", params, function(_, problem)
    drafts.remove(chat.sending, fallback)
    chat:edited()
    if not problem then
      return
    end
    local is_queued = vim.iter(chat.session.queue):any(function(item)
      return item.id == edit.id
    end)
    -- The edit goes on if it can, because the user may not want the old text to run.
    if is_queued and chat:is_open() and not chat.editing then
      edit.covered = chat:draft()
      show_edit(chat, edit, edited)
      notify.error(problem)
    else
      chat:release_queue_item(edit.id)
      unsent.give_back(chat, fallback, problem)
    end
  end)
end

--- Keeps a queued prompt from running, and shows it in the prompt. The daemon refuses if another window is editing it.
---@param chat AgentWorkbench.Chat
---@param item AgentWorkbench.QueueItem
---@param on_shown fun()
function M.edit(chat, item, on_shown)
  if chat.editing then
    notify.info("Finish the edit in the prompt first: <CR> saves it, and <C-c> cancels it.")
    return
  end
  daemon.ask("queue.pause", { session = chat.session.id, item = item.id }, function(queued)
    if chat.editing and chat.editing.id == item.id then
      return
    elseif chat.editing or not chat:is_open() then
      chat:release_queue_item(item.id)
      return
    end
    local original = { text = queued.text, attachments = queued.attachments }
    show_edit(chat, { id = item.id, kind = queued.kind, original = original, covered = chat:draft() }, original)
    on_shown()
  end)
end

return M
