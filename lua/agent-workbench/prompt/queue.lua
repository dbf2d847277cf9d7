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

--- Lets a prompt run again if only the edit paused it. If a turn has failed or been aborted since, it stays paused.
---@param chat AgentWorkbench.Chat
---@param edit AgentWorkbench.QueueEdit
local function resume(chat, edit)
  local session = chat.session --[[@as AgentWorkbench.Session]]
  local has_turn_ended = session.turnStartedAt ~= edit.turn_started_at
  if not edit.was_paused and not (has_turn_ended and session.lastTurn and session.lastTurn.outcome ~= "completed") then
    M.send(chat, edit.id)
  end
end

---@param chat AgentWorkbench.Chat
function M.cancel_edit(chat)
  resume(chat, end_edit(chat))
end

--- Stores the edited prompt in its place in the queue. If the user has emptied it, it stays as it was.
---@param chat AgentWorkbench.Chat
function M.save_edit(chat)
  local edited = chat:draft()
  local provided, failure = mentions.provided(edited.text)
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
    if problem then
      unsent.give_back(chat, fallback, problem)
    else
      resume(chat, edit)
    end
  end)
end

--- Pauses a queued prompt and shows it in the prompt, over what was being written there.
---@param chat AgentWorkbench.Chat
---@param item AgentWorkbench.QueueItem
---@param on_shown fun()
function M.edit(chat, item, on_shown)
  if chat.editing then
    notify.info("Finish the edit in the prompt first: <CR> saves it, and <C-c> cancels it.")
    return
  end
  local turn_started_at = chat.session.turnStartedAt
  daemon.ask("queue.pause", { session = chat.session.id, item = item.id }, function(queued)
    if chat.editing or not chat:is_open() then
      return
    end
    chat.editing = {
      id = item.id,
      kind = queued.kind,
      original = { text = queued.text, attachments = queued.attachments },
      covered = chat:draft(),
      was_paused = item.paused,
      turn_started_at = turn_started_at,
    }
    chat:show_draft(chat.editing.original)
    vim.keymap.set(CANCEL_MODES, CANCEL_KEY, function()
      M.cancel_edit(chat)
    end, { buffer = chat.prompt, desc = "Leave the queued prompt as it was" })
    on_shown()
  end)
end

return M
