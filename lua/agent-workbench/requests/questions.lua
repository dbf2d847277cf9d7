-- Shows an agent's questions one after another in a menu, and sends all the replies together.
local Choice = require("agent-workbench.requests.choice")
local heading = require("agent-workbench.requests.heading")
local notify = require("agent-workbench.ui.notify")

---@class AgentWorkbench.Questions: AgentWorkbench.Choice
---@field private replies table<integer, { choices: string[], text?: string }> They outlast a closed menu.
---@field private page integer The question that is shown. After the last comes a page that lists all the replies.
---@field private row? integer The answer that the cursor stays on when the page is drawn again.
---@field private has_seen_all? boolean
local Questions = setmetatable({}, Choice)
Questions.__index = Questions

---@alias AgentWorkbench.QuestionItem { label: string, description?: string, run: fun() }

---@param request AgentWorkbench.Request
---@return AgentWorkbench.Questions
function Questions.new(request)
  local replies = vim.tbl_map(function()
    return { choices = {} }
  end, request.questions)
  return setmetatable({ request = request, replies = replies, page = 1 }, Questions)
end

---@private
---@param page integer
---@param row? integer
function Questions:go_to(page, row)
  self.page, self.row = page, row
  self.has_seen_all = self.has_seen_all or page > #self.replies
  if self.menu:is_open() then
    self.menu:show(self:menu_spec())
  end
end

---@private
function Questions:send_replies()
  self:send({ request = self.request.id, allow = true, replies = self.replies })
end

--- Goes on from a question that has its reply. A lone question needs no page on which to check it.
---@private
function Questions:go_on()
  if #self.replies == 1 then
    self:send_replies()
  else
    self:go_to(self.has_seen_all and #self.replies + 1 or self.page + 1)
  end
end

---@private
---@param row integer
function Questions:ask_for_text(row)
  local page = self.page
  local question, reply = self.request.questions[page], self.replies[page]
  vim.ui.input({ prompt = question.numeric and "A number: " or "Your answer: ", default = reply.text }, function(text)
    if not text then
      return
    end
    reply.text = text:find("%S") and text or nil
    if question.multiple or not reply.text then
      self:go_to(page, row)
    else
      reply.choices = {}
      self:go_on()
    end
  end)
end

---@private
---@param label string
---@param row integer
function Questions:choose(label, row)
  local reply = self.replies[self.page]
  if not self.request.questions[self.page].multiple then
    reply.choices, reply.text = { label }, nil
    self:go_on()
    return
  end
  local others = vim.tbl_filter(function(chosen)
    return chosen ~= label
  end, reply.choices)
  reply.choices = #others < #reply.choices and others or vim.list_extend(others, { label })
  self:go_to(self.page, row)
end

--- Returns what can be done with the question that is shown, and the row of its present reply.
---@private
---@return AgentWorkbench.QuestionItem[], integer?
function Questions:items_of_question()
  local question, reply = self.request.questions[self.page], self.replies[self.page]
  local items, chosen_row = {}, nil
  ---@param label string
  ---@param is_chosen boolean
  ---@param run fun(row: integer)
  ---@param description? string
  local function add_answer(label, is_chosen, run, description)
    local row, mark = #items + 1, question.multiple and (is_chosen and "[x] " or "[ ] ") or is_chosen and "● " or ""
    chosen_row = chosen_row or is_chosen and row or nil
    items[row] = { label = mark .. label, description = description }
    items[row].run = function()
      run(row)
    end
  end
  for _, option in ipairs(question.options) do
    add_answer(option.label, vim.list_contains(reply.choices, option.label), function(row)
      self:choose(option.label, row)
    end, option.description ~= "" and option.description or nil)
  end
  if question.freeText then
    add_answer(items[1] and "Your own answer…" or "Reply…", reply.text ~= nil, function(row)
      self:ask_for_text(row)
    end, reply.text)
  end
  local function finish()
    if question.required and not reply.choices[1] and not reply.text then
      notify.warn("This question needs an answer.")
    else
      self:go_on()
    end
  end
  local function skip()
    reply.choices, reply.text = {}, nil
    self:go_on()
  end
  local function go_back()
    self:go_to(self.page - 1)
  end
  items[#items + 1] = question.multiple and { label = "Done", run = finish }
    or not question.required and #self.replies > 1 and { label = "Skip this question", run = skip }
    or nil
  items[#items + 1] = self.page > 1 and { label = "Back to the previous question", run = go_back } or nil
  return items, chosen_row
end

---@private
---@return AgentWorkbench.QuestionItem[]
function Questions:items_of_summary()
  local function send()
    self:send_replies()
  end
  local items = { { label = "Send these answers", run = send } }
  for page, reply in ipairs(self.replies) do
    local words = table.concat(vim.list_extend(vim.list_slice(reply.choices), { reply.text }), ", ")
    local function change()
      self:go_to(page)
    end
    local description = self.request.questions[page].text
    table.insert(items, { label = words ~= "" and words or "(no answer)", description = description, run = change })
  end
  return items
end

---@protected
---@return AgentWorkbench.MenuSpec
function Questions:menu_spec()
  local request, question = self.request, self.request.questions[self.page]
  local spec = { is_request = true, labels = {}, descriptions = {} }
  local items
  if question then
    local place = #self.replies > 1 and (" · %d of %d"):format(self.page, #self.replies) or ""
    local has_preface = self.page == 1 and request.title ~= question.text
    items, spec.current = self:items_of_question()
    spec.title = "The agent asks" .. place .. (question.header and " · " .. question.header or "")
    spec.paragraphs = { { has_preface and request.title or "", "Dim" }, { question.text, "Bold" } }
    spec.toggles = question.multiple and #question.options + (question.freeText and 1 or 0) or nil
  else
    items, spec.title = self:items_of_summary(), "Your answers"
    spec.paragraphs = { { "Choose an answer to change it.", "Dim" } }
  end
  spec.title = spec.title .. heading.host(request)
  local function decline()
    self:send({ request = request.id, allow = false })
  end
  table.insert(items, { label = "Decline to answer", run = decline })
  for index, item in ipairs(items) do
    spec.labels[index], spec.descriptions[index] = item.label, item.description
  end
  spec.current = self.row or spec.current
  function spec.on_choose(index)
    if self.guard then
      self.guard:stand_down()
    end
    items[index].run()
  end
  return spec
end

return Questions
