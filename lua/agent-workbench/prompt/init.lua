-- Sends what is typed in the prompt, and aborts a turn from there. The daemon decides what the text means.
local commands = require("agent-workbench.prompt.commands")
local config = require("agent-workbench.core.config")
local daemon = require("agent-workbench.daemon")
local drafts = require("agent-workbench.chat.drafts")
local layout = require("agent-workbench.chat.layout")
local mentions = require("agent-workbench.prompt.mentions")
local notify = require("agent-workbench.ui.notify")
local queue = require("agent-workbench.prompt.queue")
local unsent = require("agent-workbench.prompt.unsent")
local windows = require("agent-workbench.ui.windows")

local M = {}

local MAX_COMMAND_WAIT_MS = 2000

---@class AgentWorkbench.SendOptions
---@field kind? "message"|"compact" With a kind, the text is sent as that, and is never read as a command.
---@field steer? boolean During a turn, it reaches the model after the current step.
---@field force? boolean An unknown slash command goes to the agent without a warning.

---@param chat AgentWorkbench.Chat
---@return boolean
function M.is_empty(chat)
  return not windows.text(chat.prompt):find("%S")
end

--- Puts a quotation, which the user has asked for, above what they have typed.
---@param chat AgentWorkbench.Chat
---@param quotation string
function M.quote(chat, quotation)
  chat:set_text(quotation .. "\n" .. (M.is_empty(chat) and "" or windows.text(chat.prompt)))
end

--- Returns false for text that is sure to be a message. Only the daemon can tell what any other text means.
---@param text string
---@return boolean
local function may_be_command(text)
  return text:find("^[!/]") ~= nil
end

--- Hands a prompt to the daemon, and calls back with a result of `prompts.send`.
---@param params table
---@param callback AgentWorkbench.Callback
local function deliver(params, callback)
  ---@param kind string
  local function send_as(kind)
    daemon.call_with_retry("sessions.prompt", vim.tbl_extend("force", params, { kind = kind }), function(_, problem)
      callback(not problem and { outcome = "sent", kind = kind } or nil, problem)
    end)
  end
  if params.kind then
    send_as(params.kind)
    return
  end
  daemon.call_with_retry("prompts.send", params, function(result, problem, code)
    -- A daemon of the first release cannot read typed text, so it gets only what cannot be a command.
    if code == daemon.UNKNOWN_METHOD and not may_be_command(params.text) then
      send_as("message")
    else
      callback(result, problem)
    end
  end)
end

--- Runs a slash command that was typed in `chat`. `text_before` is what the prompt held once the command had left it.
---@param chat AgentWorkbench.Chat
---@param command { name: string, argument: string }
---@param text_before string
---@return string? problem
local function run_command(chat, command, text_before)
  if layout.current_chat() ~= chat then
    return ("/%s was not run, because you had left its chat."):format(command.name)
  elseif not commands.run(command.name, command.argument) then
    return ("This version of the plugin has no /%s."):format(command.name)
  end
  -- What was typed while the daemon's answer was on its way is meant for the chat that the command has opened.
  local shown = layout.current_chat()
  if shown and shown ~= chat and chat:is_open() and windows.text(chat.prompt) ~= text_before then
    unsent.move(chat, shown)
  end
end

--- Sends a prompt. It counts among the chat's drafts until the daemon has it, and it comes back if it is refused.
---@param chat AgentWorkbench.Chat
---@param draft AgentWorkbench.Draft
---@param options? AgentWorkbench.SendOptions
function M.submit(chat, draft, options)
  options = options or {}
  local provided, failure = mentions.provided(options.kind and "" or draft.text, chat.host)
  if not provided then
    unsent.give_back(chat, draft, failure)
    return
  end
  local text_before, force = windows.text(chat.prompt), options.force or draft.text == chat.warned_about
  draft.id = draft.id or unsent.new_id(draft)
  chat.sent_at, chat.warned_about = vim.uv.now(), nil
  table.insert(chat.sending, draft)
  chat:edited()

  ---@type AgentWorkbench.Callback
  local function on_answer(result, problem)
    drafts.remove(chat.sending, draft)
    if not chat:is_open() then
      -- The chat's drafts, with this one among them, were put aside as it closed.
      if result and result.outcome == "sent" then
        drafts.forget(chat.draft_scope, draft)
      end
      if problem then
        notify.error(problem)
      end
      return
    elseif problem then
      unsent.give_back(chat, draft, problem)
    elseif result.outcome == "warning" then
      chat.warned_about = draft.text
      unsent.give_back(chat, draft, result.warning, notify.warn)
    elseif result.kind ~= "message" then
      -- Only a message takes the images along.
      vim.list_extend(chat.attachments, draft.attachments)
      local why_not = result.outcome == "command" and run_command(chat, result, text_before)
      if why_not then
        unsent.give_back(chat, { text = draft.text, attachments = {} }, why_not)
      end
    end
    if result and result.outcome == "sent" then
      chat:scroll_to_end()
    end
    chat:edited()
  end

  chat:attach(function(problem)
    -- The host may have become known only now.
    problem = problem or chat.host and provided[1] and select(2, mentions.provided(draft.text, chat.host))
    if problem then
      on_answer(nil, problem)
      return
    end
    deliver({
      session = chat.session.id,
      id = draft.id,
      text = draft.text:find("%S") and draft.text or "(image)",
      attachments = draft.attachments,
      provided = provided,
      kind = options.kind,
      steer = options.steer,
      force = force,
    }, on_answer)
  end)
end

--- Sends what the prompt holds, or saves it if it is a queued prompt. During a turn it steers, unless it is a `follow_up`.
---@param chat AgentWorkbench.Chat
---@param follow_up? boolean
function M.send(chat, follow_up)
  if (chat.attaching or 0) > 0 then
    notify.info("An image is still being attached.")
    return
  end
  local draft = not chat.editing and chat:draft()
  if draft then
    -- What was being typed before an earlier prompt was recalled comes back.
    local covered = chat.recall and chat.recall.index > 0 and chat.recall.entries[0] or ""
    chat.recall = nil
    chat:show_draft({ text = covered, attachments = {} })
  else
    queue.save_edit(chat)
  end
  require("agent-workbench.prompt.zen").close()
  if vim.api.nvim_get_current_buf() == chat.prompt then
    windows.append()
  end
  if not draft then
    return
  end
  M.submit(chat, draft, { steer = not follow_up })
  -- Keys that are already waiting, as in a macro, are meant for the window that the command opens.
  -- A host's answer may take any time, so they never wait for one.
  if may_be_command(draft.text) and not chat.host and daemon.is_connected() and vim.fn.getchar(1) ~= 0 then
    vim.wait(MAX_COMMAND_WAIT_MS, function()
      return not vim.list_contains(chat.sending, draft)
    end, 1)
  end
end

--- Aborts the running turn. What was queued stays in the queue, paused.
---@param chat AgentWorkbench.Chat
function M.abort(chat)
  if not chat:is_busy() then
    notify.info("No turn is running.")
    return
  end
  --- A daemon of the first release empties its queue instead, and does not say which of the texts were commands.
  ---@param aborted { session: AgentWorkbench.Session, unsent: string[], attachments: AgentWorkbench.Attachment[] }
  local function keep_dropped(aborted)
    for index, text in ipairs(daemon.is_first_release() and aborted.unsent or {}) do
      unsent.give_back(chat, drafts.as_message({ text = text, attachments = index == 1 and aborted.attachments or {} }))
    end
  end
  chat:attach(function(problem)
    if not problem then
      daemon.ask("sessions.abort", { session = chat.session.id }, keep_dropped)
    end
  end)
end

local escaped_at = -math.huge

--- Does what <Esc> always does. A second one in quick succession also aborts the turn.
---@param chat AgentWorkbench.Chat
function M.escape(chat)
  windows.feed("<Esc>")
  local is_second = vim.uv.now() - escaped_at <= config.get("abort.timeout")
  escaped_at = not is_second and chat:is_busy() and vim.uv.now() or -math.huge
  if is_second and chat:is_busy() then
    M.abort(chat)
  end
end

return M
