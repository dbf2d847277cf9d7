-- Rewind, undo and merge: each shows its plan, and goes ahead only when told to.
local Chat = require("agent-workbench.chat")
local Menu = require("agent-workbench.menu")
local daemon = require("agent-workbench.daemon")
local notify = require("agent-workbench.notify")
local prompt = require("agent-workbench.chat.prompt")
local turns = require("agent-workbench.turns")

local M = {}

---@type AgentWorkbench.Callback
local function report(plan, problem)
  if problem then
    notify.error(problem)
    return
  end
  local chat = Chat.of_session(plan.session)
  if plan.prompt and chat then
    prompt.restore(chat, plan.prompt)
  elseif plan.prompt then
    Chat.leave_draft(plan.prompt)
  end
  if #plan.conflicts > 0 then
    notify.warn(table.concat(plan.summary, "\n"))
  else
    notify.info(("Done. Files changed: %d."):format(#plan.files))
  end
end

--- Previews `method`, and offers `choices`, each a label and more parameters.
---@param method string
---@param params table
---@param choices fun(plan: table): [string, table][]
local function offer(method, params, choices)
  daemon.call(method, params, function(plan, problem)
    if problem then
      notify.error(problem)
      return
    end
    local offered = choices(plan)
    ---@type AgentWorkbench.Menu
    local menu
    local labels = vim.tbl_map(function(choice)
      return choice[1]
    end, offered)
    menu = Menu.open({
      title = plan.title,
      paragraphs = vim.tbl_map(function(row)
        return { row, row:find("^%S") and "Bold" or nil }
      end, plan.summary),
      labels = vim.list_extend(labels, { "Cancel" }),
      on_choose = function(index)
        menu:close()
        if offered[index] then
          daemon.call(method, vim.tbl_extend("error", params, offered[index][2], { apply = true }), report)
        end
      end,
    })
  end)
end

---@param session string
---@param turn integer
function M.to(session, turn)
  offer("rewind.to", { session = session, turn = turn }, function()
    return {
      { "Rewind files and conversation", {} },
      { "Rewind the files only", { conversation = false } },
      { "Rewind the conversation only", { files = false } },
    }
  end)
end

---@param session string
function M.undo(session)
  offer("rewind.undo", { session = session }, function()
    return { { "Undo it", {} } }
  end)
end

--- With no turn named: the one under the cursor in a history, else the one picked.
---@param options? { turn?: integer, undo?: boolean }
function M.rewind(options)
  options = options or {}
  local chat = Chat.all[vim.api.nvim_get_current_buf()]
  local turn = options.turn or chat and chat.history:turn_at_cursor()
  turns.with_session(function(session)
    if options.undo then
      M.undo(session)
    elseif turn then
      M.to(session, turn)
    else
      turns.pick(session, { prompt = "Rewind to before" }, function(picked)
        M.to(session, picked --[[@as integer]])
      end)
    end
  end)
end

function M.merge()
  turns.with_session(function(session)
    offer("worktree.merge", { session = session, launch = daemon.launch() }, function(plan)
      return #plan.conflicts == 0 and { { "Merge, as uncommitted changes", {} } } or {}
    end)
  end)
end

return M
