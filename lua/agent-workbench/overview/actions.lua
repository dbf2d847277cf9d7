-- Lists what the overview can do to sessions. Its keys, its hints and its menu of actions are made from this table.
local Chat = require("agent-workbench.chat")
local answers = require("agent-workbench.overview.answers")
local daemon = require("agent-workbench.daemon")
local layout = require("agent-workbench.chat.layout")
local recovery = require("agent-workbench.session.recovery")
local text = require("agent-workbench.core.text")

local M = {}

--- What an action may do to the overview that runs it.
---@class AgentWorkbench.OverviewControl
---@field pane AgentWorkbench.PreviewPane
---@field refresh fun()
---@field close fun()
---@field advance fun() Selects the next session that waits for the user.
---@field is_repeated fun(warning: string): boolean Shows the warning and returns false, unless it is showing already.

---@class AgentWorkbench.RowAction
---@field key? string Its key in Normal mode.
---@field ctrl? string Its key in both Normal and Insert mode.
---@field desc string
---@field hint? string|fun(row: AgentWorkbench.OverviewRow, pane: AgentWorkbench.PreviewPane): string? Its word in the footer.
---@field several? boolean It gets the marked rows, if there are any. Otherwise it gets the selected one.
---@field answers_preview? boolean The menu of actions leaves it out, because that menu covers the preview.
---@field applies? fun(row: AgentWorkbench.OverviewRow): any
---@field run fun(rows: AgentWorkbench.OverviewRow[], overview: AgentWorkbench.OverviewControl)

---@param rows AgentWorkbench.OverviewRow[]
---@param overview AgentWorkbench.OverviewControl
local function stop(rows, overview)
  local which = rows[2] and #rows .. " sessions" or ("“%s”"):format(text.fitted(text.title_of(rows[1]), 30))
  for _, row in ipairs(overview.is_repeated("<C-x> again stops " .. which) and rows or {}) do
    daemon.ask("sessions.stop", { session = row.id }, function()
      local chat = Chat.of_session(row.id)
      if chat and not vim.tbl_contains(vim.fn.tabpagebuflist(), chat.history.buf) then
        layout.dismiss(chat)
      end
      overview.refresh()
    end)
  end
end

---@param rows AgentWorkbench.OverviewRow[]
local function rename(rows)
  vim.ui.input({ prompt = "Name: ", default = rows[1].name }, function(name)
    if name and name:find("%S") then
      daemon.call("sessions.rename", { session = rows[1].id, name = name })
    end
  end)
end

---@param row AgentWorkbench.OverviewRow
---@return boolean
local function has_request(row)
  return row.request ~= nil
end

---@param row AgentWorkbench.OverviewRow
---@return boolean
local function has_worktree(row)
  return row.finish ~= nil and row.finish.state ~= "removed"
end

---@type AgentWorkbench.RowAction[]
M.list = {
  {
    key = "y",
    ctrl = "<C-y>",
    desc = "Approve the request, or mark the answer as read",
    hint = answers.verb_of,
    answers_preview = true,
    applies = function(row)
      return row.request or row.unread
    end,
    run = answers.approve,
  },
  {
    key = "n",
    ctrl = "<C-e>",
    desc = "Reject the request",
    hint = function(_, pane)
      return pane:is_ready() and "reject" or nil
    end,
    answers_preview = true,
    applies = has_request,
    run = answers.reject,
  },
  {
    key = "m",
    ctrl = "<C-a>",
    desc = "Reply: send a prompt, or reject the request with a note",
    hint = "reply",
    applies = function(row)
      return row.capabilities.prompts
    end,
    run = answers.reply,
  },
  {
    key = "v",
    desc = "Open the request, to change it or to allow more",
    applies = has_request,
    run = function(rows, overview)
      local request = require("agent-workbench.requests").find(rows[1].request)
      if request then
        answers.open(request, overview)
      end
    end,
  },
  {
    key = "R",
    ctrl = "<C-g>",
    desc = "Retry the turn that failed",
    hint = "retry",
    several = true,
    applies = function(row)
      return row.recovery
    end,
    run = function(rows, overview)
      vim.iter(rows):each(recovery.retry_now)
      overview.advance()
    end,
  },
  {
    key = "W",
    desc = "Wait for the usage limit to reset and then go on, or stop waiting",
    hint = function(row)
      return row.recovery and row.recovery.state == "waiting" and "stop waiting" or "wait"
    end,
    several = true,
    applies = function(row)
      return row.recovery and row.recovery.state ~= "failed"
    end,
    run = recovery.toggle_waiting,
  },
  {
    key = "H",
    desc = "Hand over to another agent",
    hint = function(row)
      return row.recovery and "hand over"
    end,
    applies = function(row)
      return row.title ~= ""
    end,
    run = function(rows, overview)
      recovery.hand_over(rows[1], function(successor)
        overview.close()
        require("agent-workbench.session.open").switch_to(successor)
      end)
    end,
  },
  {
    key = "C",
    desc = "Run the check again",
    several = true,
    applies = function(row)
      return row.check
    end,
    run = function(rows)
      for _, row in ipairs(rows) do
        require("agent-workbench.session.check").run(row.id)
      end
    end,
  },
  {
    key = "P",
    desc = "Compare the entries of its race, and pick one",
    hint = "race",
    applies = function(row)
      return row.race
    end,
    run = function(rows, overview)
      overview.close()
      require("agent-workbench.core.actions").run("races", rows[1].id)
    end,
  },
  { key = "r", ctrl = "<C-r>", desc = "Rename", run = rename },
  {
    key = "M",
    ctrl = "<C-l>",
    desc = "Merge its worktree or remote work, or resolve the conflicts",
    hint = function(row)
      if row.host then
        return "merge here"
      end
      return ({ unmerged = "merge", conflict = "resolve", unresolved = "resolve" })[row.finish.state]
    end,
    applies = function(row)
      return has_worktree(row) or row.host ~= nil and row.finish == nil
    end,
    run = function(rows, overview)
      require("agent-workbench.session.finish").offer_merge(rows[1].id, overview.close)
    end,
  },
  {
    key = "U",
    desc = "Update its worktree from the main checkout",
    applies = has_worktree,
    run = function(rows, overview)
      require("agent-workbench.session.finish").offer_update(rows[1].id, overview.close)
    end,
  },
  {
    desc = "Open a pull request, or fetch its checks and comments",
    applies = has_worktree,
    run = function(rows)
      require("agent-workbench.review.pull_request").offer(rows[1].id)
    end,
  },
  {
    key = "X",
    ctrl = "<C-d>",
    desc = "Remove its worktree",
    hint = function(row)
      return row.finish.state == "merged" and "remove worktree" or nil
    end,
    several = true,
    applies = has_worktree,
    run = function(rows, overview)
      require("agent-workbench.session.finish").offer_removal(rows, overview.refresh)
    end,
  },
  {
    key = "A",
    desc = "Archive, or bring back; the filter is:archived lists the archived ones",
    several = true,
    run = function(rows, overview)
      require("agent-workbench.session.tidy").toggle_archived(rows, overview.refresh)
    end,
  },
  {
    key = "D",
    desc = "Delete for good, after a question",
    several = true,
    run = function(rows, overview)
      require("agent-workbench.session.tidy").confirm_deletion(rows, overview.refresh)
    end,
  },
  { ctrl = "<C-x>", desc = "Stop, when pressed twice", several = true, run = stop },
}

return M
