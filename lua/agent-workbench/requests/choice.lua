-- Shows a request about a command, a tool call or a question as a menu of answers.
local Menu = require("agent-workbench.ui.menu")
local daemon = require("agent-workbench.daemon")
local heading = require("agent-workbench.requests.heading")
local notify = require("agent-workbench.ui.notify")

---@class AgentWorkbench.Choice: AgentWorkbench.Surface
---@field protected request AgentWorkbench.Request
---@field private extra? AgentWorkbench.ChoiceItem
---@field private typed? string The note or reply that was last typed, which is offered again if its answer failed.
---@field private is_answering? boolean
---@field protected guard? AgentWorkbench.Guard
---@field protected menu? AgentWorkbench.Menu
local Choice = {}
Choice.__index = Choice

--- With `ask`, the answer's field of that name is typed in first.
---@alias AgentWorkbench.ChoiceItem { label: string, answer?: table, ask?: "note"|"reply", run?: fun() }

---@param request AgentWorkbench.Request
---@return AgentWorkbench.ChoiceItem[]
local function items_of(request)
  if request.kind == "trust" then
    return {
      { label = "Trust them", answer = { allow = true } },
      { label = "Go on without them", answer = { allow = false } },
    }
  elseif request.kind ~= "question" then
    local offers = request.offers or {}
    local items = { { label = "Allow once", answer = { allow = true } } }
    items[#items + 1] = offers.session
      and { label = ("Allow %s for this session"):format(offers.session), answer = { allow = true, scope = "session" } }
    items[#items + 1] = offers.project
      and {
        label = ("Always allow %s in this project"):format(offers.project),
        answer = { allow = true, scope = "project" },
      }
    table.insert(items, { label = "Deny, saying why…", answer = { allow = false }, ask = "note" })
    table.insert(items, { label = "Deny and end the turn", answer = { allow = false } })
    return items
  elseif request.form == "confirm" then
    return { { label = "Yes", answer = { allow = true } }, { label = "No", answer = { allow = false } } }
  end
  local items = vim.tbl_map(function(option)
    return { label = option, answer = { allow = true, reply = option } }
  end, request.options or {})
  items[#items + 1] = not request.options and { label = "Reply…", answer = { allow = true }, ask = "reply" } or nil
  table.insert(items, { label = "Cancel", answer = { allow = false } })
  return items
end

---@param request AgentWorkbench.Request
---@param extra? AgentWorkbench.ChoiceItem
---@return AgentWorkbench.Choice
function Choice.new(request, extra)
  return setmetatable({ request = request, extra = extra }, Choice)
end

--- A second answer is dropped while the first is on its way.
---@protected
---@param answer table
function Choice:send(answer)
  if self.is_answering then
    return
  end
  self.is_answering = true
  daemon.call("requests.answer", answer, function(_, problem)
    self.is_answering = problem == nil
    if problem then
      notify.error(problem)
    end
  end)
end

---@private
---@param item AgentWorkbench.ChoiceItem
function Choice:pick(item)
  if item.run then
    item.run()
    return
  end
  local request = self.request
  local answer = vim.tbl_extend("error", item.answer, { request = request.id })
  if not item.ask then
    self:send(answer)
    return
  end
  local prompt = item.ask == "note" and "Note for the agent: " or "Reply: "
  vim.ui.input({ prompt = prompt, default = self.typed }, function(text)
    if text then
      answer[item.ask], self.typed = text, text
      self:send(answer)
    end
  end)
end

local TITLES = {
  command = "Run this command?",
  read = "Let it read this?",
  trust = "Trust this project's agent settings?",
  question = "The agent asks",
}

---@param guard? AgentWorkbench.Guard
function Choice:show(guard)
  if self.menu and self.menu:is_open() then
    self.menu:focus()
    return
  elseif guard and not guard:may_open() then
    return
  end
  local menu = Menu.open(self:menu_spec())
  self.menu = menu
  local function close()
    menu:close()
  end
  if guard then
    local function show_keys()
      menu.needs_escape = guard:needs_escape()
      if menu:is_open() then
        menu:fit()
      end
    end
    -- The user needs the usual keys to read a menu that is too tall for the screen.
    guard:protect({
      buf = menu.buf,
      close = close,
      rest = menu.rest,
      on_changed = show_keys,
      is_menu = not menu.is_scrolled,
      own_keys = menu:toggle_keys(),
    })
    show_keys()
  end
  self.guard = guard
end

---@protected
---@return AgentWorkbench.MenuSpec
function Choice:menu_spec()
  local request, items = self.request, items_of(self.request)
  if self.extra then
    table.insert(items, 2, self.extra)
  end
  local folder, arguments = heading.call_details(request)
  local paragraphs = {
    { request.kind == "question" and request.title or "", "Bold" },
    folder,
    { table.concat(request.reasons or {}, "\n"), "Note" },
    { request.warning or "", "Warning" },
    { request.sandbox or "", "Dim" },
  }
  -- A long command must not push the reasons off the screen.
  local is_long = #request.detail > 400 or select(2, request.detail:gsub("\n", "")) > 5
  table.insert(paragraphs, is_long and #paragraphs + 1 or 2, { request.detail, "Bold" })
  table.insert(paragraphs, arguments)
  -- A request about a buffer may open far from its conversation.
  if request.buffer then
    local session, last_words = heading.origin(request, vim.fn.winwidth(0) - 4)
    vim.list_extend(paragraphs, { { session, "Dim" }, { last_words, "Dim" } })
  end
  local title = request.destination and "Let this command connect to " .. request.destination or request.title
  local usual = request.kind == "trust" and request.path and "Trust this project's commands?" or TITLES[request.kind]
  return {
    title = (usual or title .. "?") .. heading.place(request),
    paragraphs = paragraphs,
    is_request = true,
    labels = vim.tbl_map(function(item)
      return item.label
    end, items),
    on_choose = function(index)
      self:pick(items[index])
    end,
  }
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
