-- Implements rewind and undo. Each shows its plan, and goes ahead only when the user agrees.
local Chat = require("agent-workbench.chat")
local Menu = require("agent-workbench.ui.menu")
local daemon = require("agent-workbench.daemon")
local drafts = require("agent-workbench.chat.drafts")
local notify = require("agent-workbench.ui.notify")
local turns = require("agent-workbench.session.turns")
local unsent = require("agent-workbench.prompt.unsent")

local M = {}

--- For each session, the prompt that its last rewind gave back.
---@type table<string, AgentWorkbench.Draft?>
local returned = {}

--- Other changes are merged into a buffer with unsaved text, but saving one would bring a deleted file back.
---@param plan AgentWorkbench.Plan
---@return string?
local function unsaved_warning(plan)
  local modified = {}
  for _, info in ipairs(vim.fn.getbufinfo({ bufmodified = 1 })) do
    modified[vim.uv.fs_realpath(info.name) or info.name] = true
  end
  local names = {}
  for _, file in ipairs(not plan.host and plan.files or {}) do
    names[#names + 1] = file.action == "delete"
        and (modified[file.path] or modified[plan.root .. "/" .. file.path])
        and file.path
      or nil
  end
  return names[1] and "Unsaved, so the buffer stays as it is: " .. table.concat(names, ", ")
end

--- Gives a rewound turn's prompt back. An undo takes it out of the prompt again, unless the user has changed it.
---@param plan { session: string, prompt?: string, unsent?: table, conversation?: { restored: integer } }
local function return_prompt(plan)
  local chat, last = Chat.of_session(plan.session), returned[plan.session]
  local is_undone = plan.conversation and plan.conversation.restored > 0
  if chat and is_undone and last and not chat.editing and drafts.are_equal(chat:draft(), last) then
    chat:show_draft(drafts.blank())
  end
  -- A daemon of the first release gives only the text, and not its kind.
  local draft = plan.unsent and { text = plan.unsent.typed, attachments = plan.unsent.attachments }
    or plan.prompt and drafts.as_message({ text = plan.prompt, attachments = {} })
  if draft and chat then
    unsent.give_back(chat, draft)
  elseif draft and not (last and drafts.are_equal(draft, last)) then
    drafts.leave(vim.fn.getcwd(), draft)
  end
  returned[plan.session] = draft or last
end

---@type AgentWorkbench.Callback
function M.report(plan, problem)
  if problem then
    notify.error(problem)
    return
  end
  return_prompt(plan)
  local warning = #plan.conflicts > 0 and table.concat(plan.summary, "\n") or unsaved_warning(plan)
  if warning then
    notify.warn(warning)
  else
    notify.info(#plan.files > 0 and ("Done. Files changed: %d."):format(#plan.files) or "Done.")
  end
end

---@param plan AgentWorkbench.Plan
---@return [string, string?][]
function M.paragraphs_of(plan)
  local paragraphs = vim.tbl_map(function(row)
    return { row, row:find("^%S") and "Bold" or nil }
  end, plan.summary)
  table.insert(paragraphs, { unsaved_warning(plan) or "", "Warning" })
  return paragraphs
end

--- Previews `method`, and offers `choices`, each a label and more parameters.
---@param method string
---@param params table
---@param choices fun(plan: table): [string, table][]
function M.offer(method, params, choices)
  daemon.ask(method, params, function(plan)
    ---@param more table
    local function apply(more)
      daemon.call(method, vim.tbl_extend("force", params, more, { apply = true }), M.report)
    end
    local offered = vim.tbl_map(function(choice)
      return { choice[1], apply, choice[2] }
    end, choices(plan))
    Menu.confirm(plan.title, M.paragraphs_of(plan), offered)
  end)
end

---@param session string
---@param turn integer
function M.to(session, turn)
  M.offer("rewind.to", { session = session, turn = turn }, function(plan)
    return not plan.conversation and { { "Rewind the files", { shown = plan.summary } } }
      or {
        { "Rewind files and conversation", { shown = plan.summary } },
        { "Rewind the files only", { conversation = false, shown = plan.summary } },
        { "Rewind the conversation only", { files = false, shown = plan.summary } },
      }
  end)
end

---@param session string
function M.undo(session)
  M.offer("rewind.undo", { session = session }, function(plan)
    return { { "Undo it", { shown = plan.summary } } }
  end)
end

--- Rewinds to before a turn. If none is named, it takes the one under the cursor in a history, or else asks.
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

return M
