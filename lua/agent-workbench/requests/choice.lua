-- A command, tool call or question, as a float with a list of answers.
local daemon = require("agent-workbench.daemon")
local focus = require("agent-workbench.requests.focus")
local keys = require("agent-workbench.keys")
local paint = require("agent-workbench.chat.paint")
local windows = require("agent-workbench.windows")

---@class AgentWorkbench.Choice: AgentWorkbench.Surface
---@field private request AgentWorkbench.Request
---@field private win? integer
---@field private go_back? fun()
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

---@param request AgentWorkbench.Request
---@param items AgentWorkbench.ChoiceItem[]
---@return AgentWorkbench.Line[]
local function lines_of(request, items)
  local lines = {}
  ---@param text? string
  ---@param style string
  local function add(text, style)
    for row in vim.gsplit(text or "", "\n", { trimempty = true }) do
      table.insert(lines, { text = " " .. row, spans = { { 1, 1 + #row, style } } })
    end
  end
  add(request.kind == "question" and request.title or nil, "Bold")
  add(request.detail, "Bold")
  add(request.warning, "Warning")
  table.insert(lines, { text = "" })
  for _, item in ipairs(items) do
    table.insert(lines, { text = " " .. item.label })
  end
  return lines
end

local TITLES = { command = "Run this command?", question = "The agent asks" }

function Choice:show()
  if self:is_shown() then
    vim.api.nvim_set_current_win(self.win)
    return
  end
  self.go_back = focus.leave()
  local items = items_of(self.request)
  local lines = lines_of(self.request, items)
  local first_item = #lines - #items + 1
  local buf = windows.buffer("request", false)
  vim.api.nvim_buf_set_lines(
    buf,
    0,
    -1,
    false,
    vim.tbl_map(function(line)
      return line.text
    end, lines)
  )
  vim.bo[buf].modifiable, vim.bo[buf].bufhidden, vim.bo[buf].filetype = false, "wipe", "agent-workbench-request"
  paint.lines[buf] = lines
  vim.api.nvim_create_autocmd("BufWipeout", {
    buffer = buf,
    callback = function()
      paint.lines[buf] = nil
    end,
  })

  -- Over the prompt when there is one, so that the history stays readable.
  local in_prompt = vim.bo.filetype == "agent-workbench-prompt"
  local row, col = unpack(in_prompt and vim.api.nvim_win_get_position(0) or { 0, 0 })
  local bottom = in_prompt and row + vim.api.nvim_win_get_height(0) + (windows.is_float(0) and 2 or 1)
    or vim.o.lines - 2
  local width = in_prompt and vim.api.nvim_win_get_width(0) + (windows.is_float(0) and 2 or 0) or vim.o.columns
  local title = " " .. (TITLES[self.request.kind] or self.request.title:gsub("%c", " ") .. "?") .. " "
  local win = vim.api.nvim_open_win(buf, true, {
    relative = "editor",
    anchor = "SW",
    row = bottom,
    col = col,
    width = math.max(20, width - 2),
    height = 1,
    style = "minimal",
    border = "rounded",
    title = title,
    zindex = 60,
  })
  self.win = win
  windows.set_options(win, {
    wrap = true,
    cursorline = true,
    winbar = "",
    winhighlight = "NormalFloat:Normal,CursorLine:Visual,FloatBorder:AgentWorkbenchWarning",
  })
  local rows = vim.api.nvim_win_text_height(win, {}).all
  local height = math.max(1, math.min(rows, bottom - 2))
  local footer = rows > height and (" %d more rows above: read them first "):format(rows - height)
    or " j k move · <CR> choose · q later "
  vim.api.nvim_win_set_config(win, { height = height, footer = footer })
  vim.fn.cursor(#lines, 1)
  vim.cmd("normal! zb")
  vim.fn.cursor(first_item, 1)

  local function choose()
    local item = items[vim.fn.line(".") - first_item + 1]
    return item and self:pick(item)
  end
  keys.bind(buf, {
    { key = "<CR>", desc = "Choose this answer", run = choose },
    {
      key = "<C-c>",
      desc = items[#items].label,
      run = function()
        self:pick(items[#items])
      end,
    },
    {
      key = "q",
      desc = "Answer later",
      run = function()
        self:dispose()
      end,
    },
  })
end

---@return boolean
function Choice:is_shown()
  return self.win ~= nil and vim.api.nvim_win_is_valid(self.win)
end

---@param request AgentWorkbench.Request
function Choice:update(request)
  self.request = request
end

function Choice:dispose()
  if not self:is_shown() then
    return
  end
  local had_focus = vim.api.nvim_get_current_win() == self.win
  vim.api.nvim_win_close(self.win, true)
  if had_focus then
    self.go_back()
  end
end

return Choice
