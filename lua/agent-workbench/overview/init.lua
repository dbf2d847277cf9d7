-- Shows the sessions of all projects as an inbox: a line that filters them or starts a task, the list, and a preview.
local Frame = require("agent-workbench.overview.frame")
local Menu = require("agent-workbench.ui.menu")
local Pane = require("agent-workbench.overview.preview")
local actions = require("agent-workbench.overview.actions")
local background = require("agent-workbench.core.background")
local daemon = require("agent-workbench.daemon")
local drafts = require("agent-workbench.chat.drafts")
local focus = require("agent-workbench.ui.focus")
local keys = require("agent-workbench.ui.keys")
local notify = require("agent-workbench.ui.notify")
local open = require("agent-workbench.session.open")
local paint = require("agent-workbench.ui.paint")
local presence = require("agent-workbench.overview.presence")
local rows = require("agent-workbench.overview.rows")
local task = require("agent-workbench.overview.task")
local text = require("agent-workbench.core.text")
local windows = require("agent-workbench.ui.windows")

local api = vim.api
local M = {}

local REFRESH_MS = 1000
--- The groups that wait for the user, in the order in which an answer leads on to them.
local WAITING_GROUPS = { "Needs you", "Failed", "Unread" }

---@class AgentWorkbench.Overview
---@field frame AgentWorkbench.OverviewFrame
---@field pane AgentWorkbench.PreviewPane
---@field rows AgentWorkbench.OverviewRow[]
---@field troubles { text: string }[] What is wrong with hosts.
---@field filter? string What the rows were found for.
---@field selected? string The selection follows its session, wherever the list moves that.
---@field calls integer How many refreshes await their reply.
---@field marked table<string, boolean>
---@field answered table<string, boolean> The ids of answered requests, which the rows may still show.
---@field title? string The title of the preview.
---@field warning? string It replaces the hints until the selection moves.
---@field timer uv.uv_timer_t
---@field go_back fun()

---@type AgentWorkbench.Overview?
local current

--- The scope of the drafts of tasks that could not be started. The next overview opens with one of them.
local UNSTARTED = "overview\ntask"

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

--- Returns the rows that an action would get now.
---@param self AgentWorkbench.Overview
---@param action AgentWorkbench.RowAction
---@return AgentWorkbench.OverviewRow[]
local function targets_of(self, action)
  local marked = vim.tbl_filter(function(row)
    return self.marked[row.id]
  end, action.several and self.rows or {})
  return vim.tbl_filter(function(row)
    return not action.applies or action.applies(row)
  end, marked[1] and marked or { (selection(self)) })
end

--- Names the keys that apply to the selected session, as far as they fit.
---@param self AgentWorkbench.Overview
---@return string
local function hints_of(self)
  local row, is_typing, hints = selection(self), windows.is_typing(), {}
  ---@param letter? string
  ---@param ctrl? string
  ---@param word? string
  ---@return string?
  local function hint(letter, ctrl, word)
    local key = not is_typing and letter or ctrl
    key = key and self.frame:width() < 70 and key:gsub("^<C%-(.)>$", "^%1"):gsub("^^.", string.upper) or key
    return key and word and key .. " " .. word
  end
  for _, action in ipairs(row and actions.list or {}) do
    local word = targets_of(self, action)[1] and action.hint
    if row and type(word) == "function" then
      word = word(row, self.pane)
    end
    hints[#hints + 1] = hint(action.key, action.ctrl, word --[[@as string?]])
  end
  hints[#hints + 1] = hint("s", "<C-s>", self.filter ~= "" and "start task" or nil)
  hints[#hints + 1] = row and hint("j", "<C-n>", "next")
  hints[#hints + 1] = row and "<CR> open"
  hints[#hints + 1] = hint("q", "<C-c>", "close")
  local more = row and " · " .. hint("o", "<C-o>", "more") or ""
  return text.hints(hints, self.frame:width() - 2 - vim.fn.strwidth(more)) .. more
end

---@param self AgentWorkbench.Overview
local function label(self)
  if current ~= self then
    return
  end
  local row = selection(self)
  -- The last preview stays until the next has come, and so does its title.
  if self.pane.shown or not row or row.host then
    self.title = row and ("%s · %s · %s"):format(text.title_of(row), row.agent, rows.place_of(row))
  end
  local below = self.pane.shown and self.pane:rows_below() or 0
  local remark = below > 0 and (" · %d more ↓"):format(below) or ""
  self.frame:label(self.title or "", remark, self.warning or hints_of(self), self.warning and "AgentWorkbenchWarning")
end

--- Moves the highlight to the selected session, and previews it. The text of the list stays as it is.
---@param self AgentWorkbench.Overview
local function show_selection(self)
  local chosen = selection(self)
  self.selected = chosen and chosen.id
  self.pane:show(chosen)
  presence.set_previewed(self.selected)
  for number, line in ipairs(paint.lines[self.frame.list]) do
    line.fill = chosen and line --[[@as AgentWorkbench.RowLine]].session == chosen and "Selected" or nil
    if line.fill then
      api.nvim_win_set_cursor(self.frame.list_win, { number, 0 })
    end
  end
  api.nvim__redraw({ win = self.frame.list_win, valid = false })
  label(self)
end

---@param self AgentWorkbench.Overview
local function draw(self)
  self.frame:fit(#paint.lines[self.frame.list])
  self.frame:fill(rows.lines(self.rows, self.marked, self.filter or "", self.frame:width(), self.troubles))
  self.frame:sum_up(rows.tally(self.rows))
  show_selection(self)
end

---@param self AgentWorkbench.Overview
---@return string
local function typed_in(self)
  return vim.trim(windows.text(self.frame.input))
end

---@param self AgentWorkbench.Overview
---@param on_drawn? fun()
local function refresh(self, on_drawn)
  if current ~= self then
    return
  end
  local filter = typed_in(self)
  self.calls = self.calls + 1
  daemon.call("overview.hosts", {}, function(troubles)
    self.troubles = troubles or {}
  end)
  daemon.call("sessions.overview", { filter = filter, discover = self.filter == nil }, function(found, problem)
    self.calls = self.calls - 1
    if current ~= self then
      return
    elseif problem then
      paint.fill(self.frame.list, { paint.styled({ { " " .. problem, "Error" } }) })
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
  self.frame:close()
  presence.set_previewed(nil)
  windows.stop_insert()
  if going_back then
    self.go_back()
  end
end

--- Selects the next session that waits for the user, going round the list. With none, the selection stays.
---@param self AgentWorkbench.Overview
local function advance(self)
  if current ~= self then
    return
  end
  local left, index = selection(self)
  self.answered[left and left.request or ""] = true
  local others = vim.list_extend(vim.list_slice(self.rows, index + 1), self.rows, 1, index - 1)
  local found
  for _, group in ipairs(WAITING_GROUPS) do
    found = found
      or vim.iter(others):find(function(row)
        return row.group == group and not self.answered[row.request]
      end)
  end
  self.selected, self.warning = found and found.id or self.selected, nil
  self.pane:forget()
  show_selection(self)
end

---@param self AgentWorkbench.Overview
---@param action AgentWorkbench.RowAction
---@param targets AgentWorkbench.OverviewRow[]
local function run(self, action, targets)
  if not targets[1] then
    return
  end
  local cursor = api.nvim_win_get_cursor(self.frame.input_win)
  action.run(targets, {
    pane = self.pane,
    refresh = function()
      refresh(self)
    end,
    close = function()
      close(true)
    end,
    advance = function()
      advance(self)
    end,
    is_repeated = function(warning)
      self.warning = self.warning ~= warning and warning or nil
      label(self)
      return self.warning == nil
    end,
  })
  -- Neovim's own input takes the cursor off the end of the line.
  if current == self then
    api.nvim_win_set_cursor(self.frame.input_win, cursor)
  end
end

---@param self AgentWorkbench.Overview
local function offer_actions(self)
  local row, choices = selection(self), {}
  for _, action in ipairs(actions.list) do
    local targets = targets_of(self, action)
    local which = targets[2] and (" (%d sessions)"):format(#targets) or ""
    local name = ("%-7s %s%s"):format(vim.trim((action.key or "") .. " " .. (action.ctrl or "")), action.desc, which)
    local function choose()
      run(self, action, targets)
    end
    choices[#choices + 1] = targets[1] and not action.answers_preview and { name, choose } or nil
  end
  if row then
    Menu.offer(text.title_of(row), { { "<Tab> marks a session; <C-f> and <C-b> scroll.", "Dim" } }, choices)
  end
end

---@param self AgentWorkbench.Overview
local function start_task(self)
  local typed = typed_in(self)
  if typed == "" then
    notify.info("Type the task first.")
    return
  end
  task.choose_place(typed, function(place)
    if current == self then
      windows.fill(self.frame.input, "")
      refresh(self)
    end
    local release = drafts.hold(UNSTARTED, typed)
    task.start(typed, place, function(session, problem)
      release()
      if problem and current and typed_in(current) == "" then
        windows.fill(current.frame.input, typed)
      elseif problem then
        drafts.leave(UNSTARTED, { text = typed, attachments = {} })
      elseif current == self and self.filter == "" then
        self.selected = session.id
      end
      refresh(self)
      if problem then
        notify.error(problem)
      end
    end)
  end)
end

---@param key string
---@return table
local function always(key)
  return { key, modes = { "n", "i" } }
end

---@param self AgentWorkbench.Overview
---@param closes_on_escape? boolean
---@return AgentWorkbench.Binding[]
local function bindings_of(self, closes_on_escape)
  --- Wraps `act` so that it waits until the rows match all that has been typed.
  ---@param act fun(row?: AgentWorkbench.OverviewRow, index: integer)
  ---@return function
  local function when_filtered(act)
    local function act_on_selection()
      act(selection(self))
    end
    return function()
      if self.filter == typed_in(self) then
        act_on_selection()
      else
        refresh(self, act_on_selection)
      end
    end
  end
  ---@param step integer
  ---@return function
  local function move(step)
    return when_filtered(function(_, index)
      self.selected, self.warning = (self.rows[index + step] or {}).id or self.selected, nil
      show_selection(self)
    end)
  end
  ---@param direction 1|-1
  ---@return function
  local function scroll(direction)
    return function()
      self.pane:scroll(direction)
    end
  end
  local mark = when_filtered(function(row, index)
    if row then
      self.marked[row.id] = not self.marked[row.id] or nil
      self.selected, self.warning = (self.rows[index + 1] or row).id, nil
      draw(self)
    end
  end)
  local start_named = when_filtered(function()
    close(true)
    open.new_session({ name = self.filter ~= "" and self.filter or nil })
  end)
  local function start()
    start_task(self)
  end
  local enter = when_filtered(function(row)
    if row then
      close(true)
      open.switch_to(row)
    elseif self.filter ~= "" then
      start()
    else
      start_named()
    end
  end)
  local right = when_filtered(function(row)
    if row and vim.fn.col(".") >= vim.fn.col("$") then
      enter()
    else
      windows.feed("<Right>")
    end
  end)
  local more = when_filtered(function()
    offer_actions(self)
  end)
  local function leave()
    close(true)
  end
  local bindings = {
    { key = always("<CR>"), desc = "Open it; with no match, start the typed task", run = enter },
    { key = { "<Right>", modes = "i" }, desc = "Open it", run = right },
    { key = { "j", always("<Down>"), always("<C-n>") }, desc = "Down (also <Down>, <C-n>)", run = move(1) },
    { key = { "k", always("<Up>"), always("<C-p>") }, desc = "Up (also <Up>, <C-p>)", run = move(-1) },
    { key = { always("<C-f>"), always("<PageDown>") }, desc = "Scroll the preview down", run = scroll(1) },
    { key = { always("<C-b>"), always("<PageUp>") }, desc = "Scroll the preview up", run = scroll(-1) },
    { key = always("<Tab>"), desc = "Mark it, for an action on several sessions", run = mark },
    { key = { "o", always("<C-o>") }, desc = "List the actions for it (also <C-o>)", run = more },
    { key = { "s", always("<C-s>") }, desc = "Start the typed task in the background (also <C-s>)", run = start },
    { key = always("<C-t>"), desc = "Open a new session, named as typed", run = start_named },
    { key = { "q", closes_on_escape and always("<Esc>") or "<Esc>", always("<C-c>") }, desc = "Close", run = leave },
  }
  for _, action in ipairs(actions.list) do
    ---@type (string|table)[]
    local lhs = { action.key }
    lhs[#lhs + 1] = action.ctrl and always(action.ctrl)
    local desc = action.desc .. (lhs[2] and (" (also %s)"):format(action.ctrl) or "")
    local act = when_filtered(function()
      run(self, action, targets_of(self, action))
    end)
    table.insert(bindings, { key = lhs, desc = desc, run = act })
  end
  return bindings
end

---@param closes_on_escape? boolean
local function show(closes_on_escape)
  close(true)
  local self = {
    go_back = focus.leave(),
    rows = {},
    troubles = {},
    calls = 0,
    marked = {},
    answered = {},
    timer = assert(vim.uv.new_timer()),
  }
  local frame = Frame.open()
  local function relabel()
    label(self)
  end
  local function update()
    refresh(self)
  end
  self.frame, self.pane, current = frame, Pane.new(frame.preview, frame.preview_win, relabel), self
  windows.fill(frame.input, drafts.take(UNSTARTED) or "")
  keys.bind(frame.input, bindings_of(self, closes_on_escape))
  api.nvim_create_autocmd({ "TextChanged", "TextChangedI", "VimResized" }, { buffer = frame.input, callback = update })
  api.nvim_create_autocmd("ModeChanged", { buffer = frame.input, callback = background.wrap(relabel) })
  api.nvim_create_autocmd("WinEnter", {
    buffer = frame.input,
    -- The float that has just closed may have covered the preview.
    callback = function()
      self.pane:start_rest()
      relabel()
    end,
  })
  api.nvim_create_autocmd({ "WinLeave", "BufWinLeave" }, {
    buffer = frame.input,
    -- The overview stays open under a float, such as the key help or an input.
    callback = background.wrap(function()
      if current == self and not (windows.is_float(0) and api.nvim_win_is_valid(frame.input_win)) then
        close()
      end
    end),
  })
  -- Refreshes must not pile up before a busy daemon, because each preview would wait behind them.
  local function update_unless_waiting()
    if self.calls == 0 then
      update()
    end
  end
  self.timer:start(0, REFRESH_MS, background.wrap(update_unless_waiting))
  windows.append()
end

--- With `from_prompt`, a single <Esc> closes the overview and returns to the prompt.
---@param options? { from_prompt?: boolean }
function M.sessions(options)
  show(options and options.from_prompt)
end

daemon.on("request.opened", function()
  if current then
    -- A request can change while its row stays the same, as when an answer could not be carried out.
    current.pane:outdate()
    refresh(current)
  end
end)

daemon.on("request.closed", function(closed)
  if current then
    local previewed = current.pane.shown and current.pane.shown.request
    if previewed and previewed.id == closed.id then
      advance(current)
    end
    refresh(current)
  end
end)

return M
