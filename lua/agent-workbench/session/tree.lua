-- Lets the user continue from any turn of the conversation, on any branch.
local Menu = require("agent-workbench.ui.menu")
local daemon = require("agent-workbench.daemon")
local layout = require("agent-workbench.chat.layout")
local text = require("agent-workbench.core.text")

local M = {}

---@param node AgentWorkbench.TreeNode
---@return string
local function describe(node)
  local indent = node.depth == 0 and "" or ("│ "):rep(node.depth - 1) .. (node.startsBranch and "├ " or "│ ")
  return text.fitted(indent .. (node.active and "● " or "○ ") .. node.title, vim.o.columns - 8)
end

--- A menu opens on the last of the active turns, which is where the conversation stands.
---@param node AgentWorkbench.TreeNode
---@return boolean
local function is_active(node)
  return node.active
end

---@param plan AgentWorkbench.Plan
---@return [string, table][]
local function choices_for(plan)
  local choices = { { "Go there; the files stay as they are", { files = false } } }
  if plan.conversation.removed > 0 then
    table.insert(choices, { "Go there with a summary of what is left", { files = false, summarize = true } })
  end
  if #plan.files > 0 then
    table.insert(choices, { "Go there, and rewind these files", {} })
    table.insert(choices, { "Go there with a summary, and rewind these files", { summarize = true } })
  end
  return choices
end

function M.tree()
  layout.with_chat(function(chat)
    if chat:is_busy() then
      require("agent-workbench.ui.notify").warn("A turn is running. Wait for it or abort it first.")
      return
    end
    daemon.ask("tree.list", { session = chat.session.id }, function(nodes)
      if #nodes == 0 then
        require("agent-workbench.ui.notify").info("This session has no turn yet.")
        return
      end
      table.insert(nodes, 1, { title = "(the start)", depth = 0, active = true })
      Menu.select(nodes, { prompt = "Go on after", format_item = describe, is_current = is_active }, function(node)
        local params = { session = chat.session.id, node = node.id, files = true }
        require("agent-workbench.session.rewind").offer("tree.go", params, choices_for)
      end)
    end)
  end)
end

return M
