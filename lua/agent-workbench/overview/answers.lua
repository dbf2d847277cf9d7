-- Approves, rejects and replies from the overview. A single key acts only on what the preview shows.
local daemon = require("agent-workbench.daemon")
local drafts = require("agent-workbench.chat.drafts")
local notify = require("agent-workbench.ui.notify")
local requests = require("agent-workbench.requests")
local text = require("agent-workbench.core.text")

local M = {}

--- Makes a call that deals with the previewed session, and moves on at once.
---@param overview AgentWorkbench.OverviewControl
---@param method string
---@param params table
---@param on_done? AgentWorkbench.Callback
local function settle(overview, method, params, on_done)
  daemon.call(method, params, function(result, problem)
    if on_done then
      on_done(result, problem)
    end
    if problem then
      notify.error(problem)
    end
    overview.refresh()
  end)
  overview.advance()
end

--- Opens a request in its own dialog, over the overview, or in its own tab or buffer.
---@param request AgentWorkbench.Request
---@param overview AgentWorkbench.OverviewControl
function M.open(request, overview)
  if request.kind == "edit" or request.kind == "plan" then
    overview.close()
  end
  requests.open_request(request.id)
end

--- Returns the word for what the approving key would do now, if anything.
---@param row AgentWorkbench.OverviewRow
---@param pane AgentWorkbench.PreviewPane
---@return string?
function M.verb_of(row, pane)
  local preview = pane:is_ready() and pane.shown or nil
  if not preview or not preview.request then
    return preview and row.unread and "mark read" or nil
  elseif not preview.approval then
    return preview.request.kind == "question" and "answer" or "open"
  end
  return pane:is_read() and "approve" or "read on"
end

---@param rows AgentWorkbench.OverviewRow[]
---@param overview AgentWorkbench.OverviewControl
function M.approve(rows, overview)
  local preview = overview.pane:take_press()
  if not preview then
    return
  end
  local request, approval = preview.request, preview.approval
  if not request then
    if rows[1].unread then
      settle(overview, "sessions.markRead", { session = preview.session })
    end
  elseif not approval then
    M.open(request, overview)
  elseif not overview.pane:is_read() then
    overview.pane:read_on()
  else
    local answer = { request = request.id, allow = true, digest = approval.digest, preset = approval.preset }
    settle(overview, "requests.answer", answer)
  end
end

---@param overview AgentWorkbench.OverviewControl
function M.reject(_, overview)
  local preview = overview.pane:take_press()
  if preview and preview.request then
    settle(overview, "requests.answer", { request = preview.request.id, allow = false })
  end
end

--- Sends a prompt, or rejects the pending request with a note. A question is answered in its own dialog.
---@param rows AgentWorkbench.OverviewRow[]
---@param overview AgentWorkbench.OverviewControl
function M.reply(rows, overview)
  -- This does not wait for the preview, because the keys that follow are meant for the input.
  local row, request = rows[1], requests.find(rows[1].request)
  if request and (request.kind == "question" or request.kind == "trust") then
    M.open(request, overview)
    return
  end
  local title = text.fitted(text.title_of(row), 24)
  local prompt = (request and "Reject, and tell “%s”: " or "Reply to “%s”: "):format(title)
  -- The next reply to a session starts with the text of one that could not be sent.
  local scope = "reply\n" .. row.id
  local unsent = drafts.take(scope)
  vim.ui.input({ prompt = prompt, default = unsent }, function(typed)
    if not typed or not typed:find("%S") then
      drafts.leave(scope, { text = not typed and unsent or "", attachments = {} })
      return
    end
    local release = drafts.hold(scope, typed)
    ---@type AgentWorkbench.Callback
    local function keep_unless_sent(sent, problem)
      local is_prompt = not sent or sent.outcome ~= "command" and sent.outcome ~= "warning"
      release()
      drafts.leave(scope, { text = (problem or not is_prompt) and typed or "", attachments = {} })
      if not is_prompt then
        notify.warn(sent.warning or "Open the session to use that command.")
      elseif sent and not request then
        daemon.tell("sessions.markRead", { session = row.id })
      end
    end
    if request then
      settle(overview, "requests.answer", { request = request.id, allow = false, note = typed }, keep_unless_sent)
    else
      settle(overview, "prompts.send", { session = row.id, text = typed }, keep_unless_sent)
    end
  end)
end

return M
