-- Opens a pull request for a session's work, once the user has seen its title and body, and brings its feedback back.
local Menu = require("agent-workbench.ui.menu")
local compose = require("agent-workbench.review.compose")
local daemon = require("agent-workbench.daemon")
local notify = require("agent-workbench.ui.notify")
local turns = require("agent-workbench.session.turns")

local M = {}

---@param plan AgentWorkbench.PullRequestPlan
---@param params { title: string, body?: string, draft?: boolean }
---@param callback AgentWorkbench.Callback
local function send(plan, params, callback)
  notify.info(("Pushing %s…"):format(plan.branch))
  local all = vim.tbl_extend("error", params, { session = plan.session, stamp = plan.stamp })
  daemon.call("pr.open", all, function(result, problem)
    callback(result, problem)
    if result then
      notify.info((result.created and "Opened " or "Pushed to ") .. result.url)
    end
  end)
end

---@param plan AgentWorkbench.PullRequestPlan
---@param is_draft? boolean
local function ask_for_message(plan, is_draft)
  local title = (plan.url and "Commit message for %s" or "Title and body of the pull request for %s"):format(
    plan.branch
  )
  local add_draft = compose.open(title, "", function(message, callback)
    local first, rest = vim.trim(message):match("^([^\n]*)(.*)$")
    send(plan, { title = first, body = vim.trim(rest), draft = is_draft }, callback)
  end, function(callback)
    daemon.call("pr.draft", { session = plan.session }, function(drafted, problem)
      callback(drafted and vim.trim(drafted.title .. "\n\n" .. drafted.body), problem)
    end)
  end, { verb = "push", height = 18 })
  if add_draft then
    add_draft()
  end
end

---@param session string
function M.offer_feedback(session)
  notify.info("Asking GitHub…")
  daemon.ask("pr.feedback", { session = session }, function(feedback)
    if not feedback.prompt then
      notify.info("The pull request has no failed check and no open comment.")
      return
    end
    local function hand_over()
      daemon.ask("sessions.prompt", { session = session, text = feedback.prompt }, function()
        notify.info("Sent " .. feedback.summary .. " to the agent.")
      end)
    end
    Menu.confirm(feedback.summary, { { feedback.prompt } }, { { "Send this to the agent", hand_over } })
  end)
end

---@param session string
function M.offer(session)
  notify.info("Asking GitHub…")
  daemon.ask("pr.plan", { session = session }, function(plan)
    ---@param is_draft? boolean
    local function go_on(is_draft)
      if plan.files[1] or not plan.url then
        ask_for_message(plan, is_draft)
        return
      end
      send(plan, { title = plan.branch }, function(_, problem)
        if problem then
          notify.error(problem)
        end
      end)
    end
    local choices = plan.url
        and {
          { plan.files[1] and "Write a commit message, and push" or "Push", go_on },
          { "Fetch its failed checks and comments", M.offer_feedback, session },
        }
      or { { "Write its title and body", go_on }, { "The same, as a draft pull request", go_on, true } }
    local paragraphs = vim.tbl_map(function(row)
      return { row, row:find("^%S") and "Bold" or nil }
    end, plan.summary)
    Menu.confirm("Pull request", paragraphs, choices)
  end)
end

---@param options? { feedback?: boolean }
function M.pull_request(options)
  turns.with_session(options and options.feedback and M.offer_feedback or M.offer)
end

return M
