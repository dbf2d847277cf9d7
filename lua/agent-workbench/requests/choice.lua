-- A command, tool call or question, as a float with a list of answers.
local Menu = require("agent-workbench.menu")
local daemon = require("agent-workbench.daemon")

---@class AgentWorkbench.Choice: AgentWorkbench.Surface
---@field private request AgentWorkbench.Request
---@field private menu? AgentWorkbench.Menu
local Choice = {}
Choice.__index = Choice

--- With `ask`, the answer's field of that name is typed in first.
---@alias AgentWorkbench.ChoiceItem { label: string, answer: table, ask?: "note"|"reply" }

---@param request AgentWorkbench.Request
---@return AgentWorkbench.ChoiceItem[]
local function items_of(request)
  if request.kind ~= "question" then
    local like = request.kind == "command" and "all commands" or "this tool"
    local items = { { label = "Allow once", answer = { allow = true } } }
    items[2] = request.grant
      and { label = "Allow " .. like .. " for this session", answer = { allow = true, scope = "session" } }
    table.insert(items, { label = "Deny, saying why…", answer = { allow = false }, ask = "note" })
    table.insert(items, { label = "Deny and end the turn", answer = { allow = false } })
    return items
  elseif request.form == "confirm" then
    return { { label = "Yes", answer = { allow = true } }, { label = "No", answer = { allow = false } } }
  end
  local items = vim.tbl_map(function(option)
    return { label = option:gsub("%c", " "), answer = { allow = true, reply = option } }
  end, request.options or {})
  items[#items + 1] = not request.options and { label = "Reply…", answer = { allow = true }, ask = "reply" } or nil
  table.insert(items, { label = "Cancel", answer = { allow = false } })
  return items
end

---@param request AgentWorkbench.Request
---@return AgentWorkbench.Choice
function Choice.new(request)
  return setmetatable({ request = request }, Choice)
end

---@private
---@param item AgentWorkbench.ChoiceItem
function Choice:pick(item)
  local request = self.request
  local answer = vim.tbl_extend("error", item.answer, { request = request.id })
  if not item.ask then
    daemon.call("requests.answer", answer)
    return
  end
  local default = request.form == "editor" and request.detail or nil
  vim.ui.input(
    { prompt = item.ask == "note" and "Note for the agent: " or "Reply: ", default = default },
    function(text)
      if text then
        answer[item.ask] = text
        daemon.call("requests.answer", answer)
      end
    end
  )
end

local TITLES = { command = "Run this command?", question = "The agent asks" }

function Choice:show()
  if self.menu and self.menu:is_open() then
    self.menu:focus()
    return
  end
  local request, items = self.request, items_of(self.request)
  self.menu = Menu.open({
    title = TITLES[request.kind] or request.title .. "?",
    paragraphs = {
      { request.kind == "question" and request.title or "", "Bold" },
      { request.detail, "Bold" },
      { request.warning or "", "Warning" },
    },
    labels = vim.tbl_map(function(item)
      return item.label
    end, items),
    on_choose = function(index)
      self:pick(items[index])
    end,
  })
end

---@param request AgentWorkbench.Request
function Choice:update(request)
  self.request = request
end

function Choice:dispose()
  if self.menu then
    self.menu:close()
  end
end

return Choice
