-- Asks a side question, and shows its answer in a float.
local daemon = require("agent-workbench.daemon")
local drafts = require("agent-workbench.chat.drafts")
local layout = require("agent-workbench.chat.layout")
local notify = require("agent-workbench.ui.notify")
local page = require("agent-workbench.ui.page")
local paint = require("agent-workbench.ui.paint")
local unsent = require("agent-workbench.prompt.unsent")

local M = {}

---@class AgentWorkbench.SideQuestion
---@field question string
---@field lines AgentWorkbench.Line[] What the float shows under the question.
---@field is_waiting boolean
---@field answer? string
---@field show? fun(lines: AgentWorkbench.Line[], footer?: string): boolean

--- Each chat's latest question. It outlives its float, so that the user can work while the agent thinks.
---@type table<AgentWorkbench.Chat, AgentWorkbench.SideQuestion>
local latest = setmetatable({}, { __mode = "k" })

---@param text string
---@param style string
---@return AgentWorkbench.Line[]
local function styled_rows(text, style)
  return vim.tbl_map(function(row)
    return paint.styled({ { row, style } })
  end, vim.split(text, "\n"))
end

--- Returns false if the float has closed.
---@param side AgentWorkbench.SideQuestion
---@return boolean
local function draw(side)
  local lines = vim.list_extend(styled_rows(side.question .. "\n", "Heading"), side.lines)
  local footer = side.answer and "p make it a prompt · q close" or side.is_waiting and "<C-c> cancel · q hide" or nil
  return side.show ~= nil and side.show(lines, footer)
end

---@param chat AgentWorkbench.Chat
---@param side AgentWorkbench.SideQuestion
local function open(chat, side)
  local close
  local function to_prompt()
    if side.answer then
      close()
      layout.open(chat)
      unsent.give_back(chat, drafts.as_message({ text = side.answer, attachments = {} }))
    end
  end
  local function cancel()
    if side.is_waiting then
      latest[chat] = nil
      daemon.tell("sessions.cancelAsk", { session = chat.session.id })
    end
    close()
  end
  side.show, close = page.open("side-question", "Side question", {}, 0, {
    { key = "p", desc = "Make the answer a prompt", run = to_prompt },
    { key = "<C-c>", desc = "Cancel the question", run = cancel },
  })
  draw(side)
end

---@param question? string Without one, the latest is shown again.
function M.side_question(question)
  layout.with_chat(function(chat)
    if not question then
      if latest[chat] then
        open(chat, latest[chat])
      else
        notify.info("Write the question after the command, as in: /btw why this library?")
      end
      return
    end
    local waiting = styled_rows(("Asking %s…"):format(chat.session.agent), "Working")
    ---@type AgentWorkbench.SideQuestion
    local side = { question = question, lines = waiting, is_waiting = true }
    latest[chat] = side
    open(chat, side)
    local params = { session = chat.session.id, question = question, width = vim.api.nvim_win_get_width(0) }
    daemon.call("sessions.ask", params, function(result, problem)
      side.is_waiting, side.answer = false, result and result.answer
      side.lines = result and result.lines or styled_rows(problem or "", "Error")
      if latest[chat] == side and not draw(side) then
        notify.info((result and "The side question has its answer" or "The side question failed") .. ": /btw shows it.")
      end
    end)
  end)
end

return M
