-- Shows the sessions of all projects, under a line that filters them.
local Chat = require("agent-workbench.chat")
local background = require("agent-workbench.core.background")
local daemon = require("agent-workbench.daemon")
local focus = require("agent-workbench.ui.focus")
local keys = require("agent-workbench.ui.keys")
local layout = require("agent-workbench.chat.layout")
local open = require("agent-workbench.session.open")
local paint = require("agent-workbench.ui.paint")
local rows = require("agent-workbench.overview.rows")
local text = require("agent-workbench.core.text")
local windows = require("agent-workbench.ui.windows")

local api = vim.api
local M = {}

local REFRESH_MS = 1000
local HINTS = " <CR> open · <C-t> new · <C-x><C-x> stop · <C-r> rename · <C-c> close "

---@class AgentWorkbench.Overview
---@field input integer
---@field list integer
---@field input_win integer
---@field list_win integer
---@field rows AgentWorkbench.OverviewRow[]
---@field filter? string What the rows were found for.
---@field selected? string
---@field pending_stop? string The session that one more <C-x> stops.
---@field timer uv.uv_timer_t
---@field go_back fun()

---@type AgentWorkbench.Overview?
local current

---@param self AgentWorkbench.Overview
---@return AgentWorkbench.OverviewRow?, integer
local function selection(self)
  for index, row in ipairs(self.rows) do
    if row.id == self.selected then
      return row, index
    end
  end
  return self.rows[1], 1
end

---@param self AgentWorkbench.Overview
local function draw(self)
  local chosen = selection(self)
  local lines = rows.lines(self.rows, self.filter or "", api.nvim_win_get_width(self.list_win))
  paint.fill(self.list, lines)
  for number, line in ipairs(lines) do
    if chosen and line.session == chosen then
      line.fill, self.selected = "Selected", chosen.id
      api.nvim_win_set_cursor(self.list_win, { number, 0 })
    end
  end
  local warning = chosen
    and self.pending_stop == chosen.id
    and (" <C-x> again stops “%s” "):format(text.fitted(text.title_of(chosen), 30))
  api.nvim_win_set_config(self.list_win, { footer = warning and { { warning, "AgentWorkbenchWarning" } } or HINTS })
end

---@param self AgentWorkbench.Overview
---@param on_drawn? fun()
local function refresh(self, on_drawn)
  if current ~= self then
    return
  end
  local filter = vim.trim(windows.text(self.input))
  daemon.call("sessions.overview", { filter = filter, discover = self.filter == nil }, function(found, problem)
    if current ~= self then
      return
    elseif problem then
      paint.fill(self.list, { paint.styled({ { " " .. problem, "Error" } }) })
      return
    end
    self.selected = filter == self.filter and self.selected or nil
    self.rows, self.filter = found, filter
    draw(self)
    if on_drawn then
      on_drawn()
    end
  end)
end

---@param going_back? boolean
local function close(going_back)
  local self = current
  if not self then
    return
  end
  current = nil
  self.timer:close()
  pcall(api.nvim_buf_delete, self.input, { force = true })
  pcall(api.nvim_buf_delete, self.list, { force = true })
  windows.stop_insert()
  if going_back then
    self.go_back()
  end
end

---@param self AgentWorkbench.Overview
---@param closes_on_escape? boolean
---@return AgentWorkbench.Binding[]
local function bindings_of(self, closes_on_escape)
  --- Wraps `act` so that it waits until the rows match all that has been typed.
  ---@param act fun(row?: AgentWorkbench.OverviewRow, index: integer)
  ---@return function
  local function when_filtered(act)
    local function run()
      act(selection(self))
    end
    return function()
      if self.filter == vim.trim(windows.text(self.input)) then
        run()
      else
        refresh(self, run)
      end
    end
  end
  ---@param step integer
  ---@return function
  local function move(step)
    return when_filtered(function(_, index)
      self.selected, self.pending_stop = (self.rows[index + step] or {}).id or self.selected, nil
      draw(self)
    end)
  end
  local start = when_filtered(function()
    close(true)
    open.new_session({ name = self.filter ~= "" and self.filter or nil })
  end)
  local enter = when_filtered(function(row)
    if row then
      close(true)
      open.switch_to(row)
    else
      start()
    end
  end)
  local right = when_filtered(function(row)
    if row and vim.fn.col(".") >= vim.fn.col("$") then
      enter()
    else
      windows.feed("<Right>")
    end
  end)
  local stop = when_filtered(function(row)
    local chat = row and Chat.of_session(row.id)
    if row and self.pending_stop == row.id then
      daemon.ask("sessions.stop", { session = row.id }, function()
        if chat and not vim.tbl_contains(vim.fn.tabpagebuflist(), chat.history.buf) then
          layout.dismiss(chat)
        end
        refresh(self)
      end)
    end
    self.pending_stop = row and self.pending_stop ~= row.id and row.id or nil
    draw(self)
  end)
  local rename = when_filtered(function(row)
    vim.ui.input({ prompt = "Name: ", default = row and row.name }, function(name)
      if row and name and name:find("%S") then
        daemon.call("sessions.rename", { session = row.id, name = name })
      end
    end)
  end)
  local function leave()
    close(true)
  end
  ---@param key string
  ---@return table
  local function always(key)
    return { key, modes = { "n", "i" } }
  end
  return {
    { key = always("<CR>"), desc = "Open it; with no match, start a session of that name", run = enter },
    { key = always("<C-t>"), desc = "Start a session of that name, whatever matches", run = start },
    { key = { "<Right>", modes = "i" }, desc = "Open it", run = right },
    { key = { "j", always("<Down>"), always("<C-n>") }, desc = "Down (also <Down>, <C-n>)", run = move(1) },
    { key = { "k", always("<Up>"), always("<C-p>") }, desc = "Up (also <Up>, <C-p>)", run = move(-1) },
    { key = always("<C-x>"), desc = "Twice: stop it", run = stop },
    { key = { "r", always("<C-r>") }, desc = "Rename it (also <C-r>)", run = rename },
    { key = { "q", closes_on_escape and always("<Esc>") or "<Esc>", always("<C-c>") }, desc = "Close", run = leave },
  }
end

---@param closes_on_escape? boolean
local function show(closes_on_escape)
  close(true)
  local go_back = focus.leave()
  local place = windows.centred(
    windows.size("sessions_list.width", vim.o.columns),
    windows.size("sessions_list.height", vim.o.lines),
    "Sessions: type to filter"
  )
  local input, list = windows.buffer("filter"), paint.buffer("sessions", {})
  vim.bo[input].filetype, vim.b[input].completion = "agent-workbench-filter", false
  local below =
    { row = place.row + 3, height = math.max(1, place.height - 3), title = "", footer = HINTS, focusable = false }
  local self = { input = input, list = list, rows = {}, go_back = go_back, timer = assert(vim.uv.new_timer()) }
  self.list_win = api.nvim_open_win(list, false, vim.tbl_extend("force", place, below))
  self.input_win = api.nvim_open_win(input, true, vim.tbl_extend("force", place, { height = 1 }))
  for _, win in ipairs({ self.list_win, self.input_win }) do
    windows.set_options(win, windows.PLAIN)
    windows.set_options(win, { wrap = false, winbar = "", statusline = "", winfixbuf = true, scrolloff = 1 })
  end
  current = self
  keys.bind(input, bindings_of(self, closes_on_escape))
  local function update()
    refresh(self)
  end
  api.nvim_create_autocmd({ "TextChanged", "TextChangedI" }, { buffer = input, callback = update })
  api.nvim_create_autocmd({ "WinLeave", "BufWinLeave" }, {
    buffer = input,
    -- The overview stays open under a float, such as the key help or an input.
    callback = background.wrap(function()
      if current == self and not (windows.is_float(0) and api.nvim_win_is_valid(self.input_win)) then
        close()
      end
    end),
  })
  self.timer:start(0, REFRESH_MS, background.wrap(update))
  windows.append()
end

--- With `from_prompt`, a single <Esc> closes the overview and returns to the prompt.
---@param options? { from_prompt?: boolean }
function M.sessions(options)
  show(options and options.from_prompt)
end

return M
