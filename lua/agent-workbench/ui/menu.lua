-- A float that says something and offers numbered answers. Every list of choices in the plugin is made here.
local KeyRest = require("agent-workbench.ui.key_rest")
local background = require("agent-workbench.core.background")
local config = require("agent-workbench.core.config")
local focus = require("agent-workbench.ui.focus")
local keys = require("agent-workbench.ui.keys")
local paint = require("agent-workbench.ui.paint")
local text = require("agent-workbench.core.text")
local windows = require("agent-workbench.ui.windows")

local api = vim.api

---@class AgentWorkbench.MenuSpec
---@field title string
---@field paragraphs [string, string?][] Each is a text and perhaps a style.
---@field labels string[]
---@field descriptions? table<integer, string> Dim words that follow the label with the same index.
---@field toggles? integer This many of the first answers are ticked on and off, which <Space> does too.
---@field current? integer The answer that the cursor starts on. By default it is the first.
---@field on_choose fun(index: integer)
---@field is_request? boolean It may open while the user types, so <Esc> leaves it open. <C-c> chooses its last answer.
---@field is_confirmation? boolean Its first answer changes something, so a repeated <CR> must not choose it.
---@field is_list? boolean It takes the place of `vim.ui.select`, at the bottom of the screen and at its full width.

---@class AgentWorkbench.Menu
---@field buf integer
---@field is_scrolled boolean It is too tall for the screen.
---@field needs_escape? boolean Letters go to the prompt until <Esc> is pressed.
---@field rest? AgentWorkbench.KeyRest A request or confirmation has one, so that it is seen before <CR> answers it.
---@field package win integer
---@field package spec AgentWorkbench.MenuSpec
---@field package input? integer The window of the prompt that it came from.
---@field private go_back fun()
local Menu = {}
Menu.__index = Menu

local MIN_WIDTH = 70
local LIST_BORDER = { "", "─", "", "", "", "─", "", "" }

--- The user's options must not fold or conceal a part of what they are asked about.
local WINDOW_OPTIONS = {
  wrap = true,
  linebreak = true,
  breakindent = true,
  breakindentopt = "shift:3",
  cursorline = true,
  cursorlineopt = "line",
  foldenable = false,
  conceallevel = 0,
  diff = false,
  scrollbind = false,
  cursorbind = false,
  winbar = "",
  statusline = "",
  winhighlight = "NormalFloat:Normal,CursorLine:Visual,FloatBorder:AgentWorkbenchWarning",
}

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
  local format = (spec.is_list and "%" or " %") .. #tostring(#spec.labels) .. "d: "
  for index, label in ipairs(spec.labels) do
    local pieces = { { format:format(index), "Dim" }, { (label:gsub("%c", " ")) } }
    local description = (spec.descriptions or {})[index]
    pieces[#pieces + 1] = description and { " · " .. description:gsub("%c", " "), "Dim" }
    table.insert(lines, paint.styled(pieces))
  end
  return lines
end

--- A menu that comes from a prompt covers that prompt, so that the history stays readable.
---@param spec AgentWorkbench.MenuSpec
---@param input? integer The prompt's window.
---@return vim.api.keyset.win_config
local function place_of(spec, input)
  local place = { relative = "editor", anchor = "SW", row = vim.o.lines - vim.o.cmdheight, col = 0, height = 1 }
  place.width = math.max(1, vim.o.columns - (spec.is_list and 0 or 2))
  if input and api.nvim_win_is_valid(input) then
    local row, col = unpack(api.nvim_win_get_position(input))
    local border = windows.is_float(input) and 1 or 0
    place.width = math.min(place.width, math.max(MIN_WIDTH, api.nvim_win_get_width(input) - 2 + 2 * border))
    place.row = row + api.nvim_win_get_height(input) + 1 + border
    place.col = math.min(col, vim.o.columns - place.width - 2)
  end
  return place
end

--- Makes the window as tall as its text, as far as the screen allows, and names the keys that work.
function Menu:fit()
  local spec = self.spec
  local place = place_of(spec, self.input)
  api.nvim_win_set_config(self.win, place)
  local rows = api.nvim_win_text_height(self.win, {}).all
  local height = math.max(1, math.min(rows, place.row - 2))
  self.is_scrolled = rows > height
  local close = self.needs_escape and "<Esc> q close" or "q close"
  local hints = spec.is_list and "Type a number or move, then <CR> · / search · q close"
    or self.is_scrolled and ("%d rows in all; the answers are at the end"):format(rows) .. (self.needs_escape and " · <Esc> to move" or "")
    or self.rest and not self.rest:is_over() and "j k or a number · " .. close
    or spec.toggles and "j k or a number · <CR> or <Space> tick · " .. close
    or "j k or a number · <CR> choose · " .. close
  api.nvim_win_set_config(self.win, {
    height = height,
    title = " " .. text.fitted(spec.title, place.width - 2) .. " ",
    footer = " " .. text.hints(vim.split(hints, " · "), place.width - 2) .. " ",
  })
  windows.fill_to_cursor(self.win)
end

--- Chooses the answer at the cursor, or the one whose number was typed, unless it comes after the answer `last`.
---@package
---@param last integer
function Menu:choose_up_to(last)
  local index = vim.v.count > 0 and vim.v.count or vim.fn.line(".") - vim.fn.line("$") + #self.spec.labels
  if index >= 1 and index <= last then
    self.spec.on_choose(index)
  end
end

--- Replaces what the menu says and offers.
---@param spec AgentWorkbench.MenuSpec
function Menu:show(spec)
  local lines = lines_of(spec)
  local first_label = #lines - #spec.labels + 1
  local is_same_page = self.spec ~= spec and self.spec.title == spec.title
  self.spec = spec
  paint.fill(self.buf, lines)
  self:fit()
  -- <Space> is many users' leader, so other menus leave it alone.
  for _, key in ipairs(self:toggle_keys()) do
    vim.keymap.set("n", key, function()
      self:choose_up_to(self.spec.toggles or 0)
    end, { buffer = self.buf, nowait = true, desc = "Tick this answer" })
  end
  -- Text that does not fit is first read from its top, where <CR> chooses nothing.
  local is_unread = self.is_scrolled and first_label > 1 and not is_same_page
  api.nvim_win_set_cursor(self.win, { is_unread and 1 or first_label + (spec.current or 1) - 1, 0 })
  windows.fill_to_cursor(self.win)
end

--- Returns the keys, apart from <CR>, that tick an answer.
---@return string[]
function Menu:toggle_keys()
  return self.spec.toggles and { "<Space>" } or {}
end

---@param spec AgentWorkbench.MenuSpec
---@return AgentWorkbench.Menu
function Menu.open(spec)
  local input = not spec.is_list and windows.is_in_input() and api.nvim_get_current_win() or nil
  local self = setmetatable({ go_back = focus.leave(), buf = paint.buffer("request", {}), spec = spec }, Menu)
  self.input = input
  local look = {
    style = "minimal",
    border = spec.is_list and LIST_BORDER or config.get("dialog.border"),
    zindex = 60,
  }
  self.win = api.nvim_open_win(self.buf, true, vim.tbl_extend("error", place_of(spec, input), look))
  windows.set_options(self.win, WINDOW_OPTIONS)
  local function refit()
    if self:is_open() then
      self:fit()
    end
  end
  if spec.is_request or spec.is_confirmation then
    self.rest = KeyRest.start()
    self.rest:on_over(refit)
  end
  self:show(spec)
  local first_line = vim.fn.line(".")
  api.nvim_create_autocmd("VimResized", {
    callback = function()
      background.schedule(refit)
      return not self:is_open()
    end,
  })

  local function choose()
    local has_picked = vim.v.count > 0 or vim.fn.line(".") ~= first_line or self.spec ~= spec
    if not self.rest or has_picked or self.rest:takes_press() then
      self:choose_up_to(#self.spec.labels)
    end
  end
  local function close()
    self:close()
  end
  local function choose_last()
    self.spec.on_choose(#self.spec.labels)
  end
  keys.bind(self.buf, {
    { key = "<CR>", desc = "Choose this answer, or the one whose number was typed", run = choose },
    spec.is_request and { key = "<C-c>", desc = spec.labels[#spec.labels], run = choose_last }
      or { key = { "<Esc>", "<C-c>" }, desc = "Close", run = close },
    { key = "q", desc = "Close without an answer", run = close },
  })
  return self
end

--- Opens a menu that closes once something is chosen, or the cursor goes elsewhere.
---@param spec AgentWorkbench.MenuSpec
---@return AgentWorkbench.Menu
local function open_transient(spec)
  ---@type AgentWorkbench.Menu
  local menu
  ---@param index integer
  local function on_choose(index)
    menu:close()
    spec.on_choose(index)
  end
  menu = Menu.open(vim.tbl_extend("force", spec, { on_choose = on_choose }))
  api.nvim_create_autocmd("WinEnter", {
    callback = function()
      background.schedule(function()
        if api.nvim_get_current_win() ~= menu.win and not vim.b.agent_workbench_keys then
          menu:close()
        end
      end)
      return not menu:is_open()
    end,
  })
  return menu
end

--- A label, the function that it runs, and its argument.
---@alias AgentWorkbench.MenuChoice [string, fun(value: any), any]

---@param spec { title: string, paragraphs: [string, string?][], current?: integer, is_confirmation?: boolean }
---@param choices AgentWorkbench.MenuChoice[]
---@return AgentWorkbench.Menu
local function open_choices(spec, choices)
  local labels = vim.tbl_map(function(choice)
    return choice[1]
  end, choices)
  return open_transient(vim.tbl_extend("error", spec, {
    labels = vim.list_extend(labels, { choices[1] and "Cancel" or "Close" }),
    on_choose = function(index)
      if choices[index] then
        choices[index][2](choices[index][3])
      end
    end,
  }))
end

--- Shows some text and offers things to do, with Cancel as the last.
---@param title string
---@param paragraphs [string, string?][]
---@param choices AgentWorkbench.MenuChoice[]
---@param current? integer The choice that the cursor starts on.
---@return AgentWorkbench.Menu
function Menu.offer(title, paragraphs, choices, current)
  return open_choices({ title = title, paragraphs = paragraphs, current = current }, choices)
end

--- Works as `Menu.offer`, for a first choice that changes files, removes something or starts an agent. A <CR> that is
--- held or repeated does not choose it.
---@param title string
---@param paragraphs [string, string?][]
---@param choices AgentWorkbench.MenuChoice[]
---@return AgentWorkbench.Menu
function Menu.confirm(title, paragraphs, choices)
  return open_choices({ title = title, paragraphs = paragraphs, is_confirmation = #choices > 0 }, choices)
end

--- Works as `vim.ui.select`, and uses that when the user has a picker. Neovim's own has no cursor, and blocks the editor.
--- `on_choice` is not called when the user cancels.
---@generic T
---@param items T[]
---@param options { prompt: string, format_item: (fun(item: T): string), is_current?: (fun(item: T): boolean) }
---@param on_choice fun(item: T)
function Menu.select(items, options, on_choice)
  local is_builtin = type(vim.ui.select) == "function" and debug.getinfo(vim.ui.select, "S").source:find("vim/ui%.lua$")
  if not is_builtin then
    vim.ui.select(items, { prompt = options.prompt, format_item = options.format_item }, function(item)
      if item then
        on_choice(item)
      end
    end)
    return
  end
  local current
  for index, item in ipairs(options.is_current and items or {}) do
    current = options.is_current(item) and index or current
  end
  open_transient({
    title = options.prompt,
    paragraphs = {},
    labels = vim.tbl_map(options.format_item, items),
    current = current,
    is_list = true,
    on_choose = function(index)
      on_choice(items[index])
    end,
  })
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
