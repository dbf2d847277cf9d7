-- A float that says something and offers a list of answers.
local focus = require("agent-workbench.ui.focus")
local keys = require("agent-workbench.ui.keys")
local paint = require("agent-workbench.ui.paint")
local windows = require("agent-workbench.ui.windows")

local api = vim.api

---@class AgentWorkbench.MenuSpec
---@field title string
---@field paragraphs [string, string?][] Each a text, perhaps with a style.
---@field labels string[] <C-c> chooses the last.
---@field on_choose fun(index: integer)
---@field is_request? boolean It may come while the user types, so Escape leaves it open.

---@class AgentWorkbench.Menu
---@field package win integer
---@field private go_back fun()
local Menu = {}
Menu.__index = Menu

---@param spec AgentWorkbench.MenuSpec
---@return AgentWorkbench.Line[]
local function lines_of(spec)
  local lines = {}
  for _, paragraph in ipairs(spec.paragraphs) do
    for row in vim.gsplit(paragraph[1], "\n", { trimempty = true }) do
      table.insert(lines, { text = " " .. row, spans = paragraph[2] and { { 1, 1 + #row, paragraph[2] } } })
    end
  end
  lines[#lines + 1] = lines[1] and { text = "" }
  for _, label in ipairs(spec.labels) do
    table.insert(lines, { text = " " .. label:gsub("%c", " ") })
  end
  return lines
end

--- Over the prompt when the cursor is in one, so that the history stays readable.
---@return integer bottom, integer col, integer width
local function place()
  if not windows.is_in_input() then
    return vim.o.lines - vim.o.cmdheight, 0, vim.o.columns - 2
  end
  local row, col = unpack(api.nvim_win_get_position(0))
  local border = windows.is_float(0) and 1 or 0
  return row + api.nvim_win_get_height(0) + 1 + border, col, math.max(20, api.nvim_win_get_width(0) - 2 + 2 * border)
end

--- Someone who was about to type a prompt must not answer by accident: their first letter takes them back to it.
---@private
---@param buf integer
function Menu:give_way_to_typing(buf)
  local moves = ""
  for code = 32, 126 do
    local character = string.char(code)
    local is_move = character == "j" or character == "k"
    if not character:find("[q?:]") then
      vim.keymap.set("n", character == "<" and "<lt>" or character, function()
        if is_move then
          moves = moves .. character
          vim.cmd("silent! normal! " .. character)
        else
          self:close()
          windows.stop_insert()
          api.nvim_feedkeys("A" .. moves .. character, "ni", false)
        end
      end, { buffer = buf, nowait = true })
    end
  end
end

---@param spec AgentWorkbench.MenuSpec
---@return AgentWorkbench.Menu
function Menu.open(spec)
  local go_back, was_typing = focus.leave()
  local lines = lines_of(spec)
  local first_label = #lines - #spec.labels + 1
  local buf = paint.buffer("request", lines)
  local bottom, col, width = place()
  local win = api.nvim_open_win(buf, true, {
    relative = "editor",
    anchor = "SW",
    row = bottom,
    col = col,
    width = width,
    height = 1,
    style = "minimal",
    border = require("agent-workbench.core.config").get("dialog.border"),
    title = " " .. spec.title:gsub("%c", " ") .. " ",
    zindex = 60,
  })
  local self = setmetatable({ win = win, go_back = go_back }, Menu)
  local colours = "NormalFloat:Normal,CursorLine:Visual,FloatBorder:AgentWorkbenchWarning"
  windows.set_options(win, {
    wrap = true,
    linebreak = true,
    breakindent = true,
    cursorline = true,
    winbar = "",
    statusline = "",
    winhighlight = colours,
  })

  local rows = api.nvim_win_text_height(win, {}).all
  local height = math.max(1, math.min(rows, bottom - 2))
  local footer = rows > height and (" %d rows in all; the answers are at the end "):format(rows)
    or " j k move · <CR> choose · q close "
  api.nvim_win_set_config(win, { height = height, footer = footer })
  -- What does not fit is read from its top, where <CR> chooses nothing.
  vim.fn.winrestview({ topline = 1, lnum = rows > height and 1 or first_label })

  local function choose()
    local index = vim.fn.line(".") - first_label + 1
    if index >= 1 then
      spec.on_choose(index)
    end
  end
  local function choose_last()
    spec.on_choose(#spec.labels)
  end
  local function close()
    self:close()
  end
  if spec.is_request and was_typing and rows <= height then
    self:give_way_to_typing(buf)
  end
  keys.bind(buf, {
    { key = "<CR>", desc = "Choose this answer", run = choose },
    { key = "<C-c>", desc = spec.labels[#spec.labels], run = choose_last },
    { key = spec.is_request and "q" or { "q", "<Esc>" }, desc = "Close without an answer", run = close },
  })
  return self
end

--- A menu that closes once something is chosen or the cursor goes elsewhere, with Cancel as its last answer.
---@param title string
---@param paragraphs [string, string?][]
---@param choices [string, fun(value: any), any][] Each a label, what it runs, and with what.
---@return AgentWorkbench.Menu
function Menu.offer(title, paragraphs, choices)
  local labels = vim.tbl_map(function(choice)
    return choice[1]
  end, choices)
  ---@type AgentWorkbench.Menu
  local menu
  menu = Menu.open({
    title = title,
    paragraphs = paragraphs,
    labels = vim.list_extend(labels, { choices[1] and "Cancel" or "Close" }),
    on_choose = function(index)
      menu:close()
      if choices[index] then
        choices[index][2](choices[index][3])
      end
    end,
  })
  api.nvim_create_autocmd("WinEnter", {
    callback = function()
      vim.schedule(function()
        if api.nvim_get_current_win() ~= menu.win and not vim.b.agent_workbench_keys then
          menu:close()
        end
      end)
      return not menu:is_open()
    end,
  })
  return menu
end

---@return boolean
function Menu:is_open()
  return api.nvim_win_is_valid(self.win)
end

function Menu:focus()
  api.nvim_set_current_win(self.win)
end

function Menu:close()
  if self:is_open() then
    local had_focus = api.nvim_get_current_win() == self.win
    api.nvim_win_close(self.win, true)
    if had_focus then
      self.go_back()
    end
  end
end

return Menu
