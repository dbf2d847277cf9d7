-- Shows the entries of a race side by side, in a window that stays up to date, and gives it its keys.
local Menu = require("agent-workbench.ui.menu")
local background = require("agent-workbench.core.background")
local check = require("agent-workbench.session.check")
local daemon = require("agent-workbench.daemon")
local keys = require("agent-workbench.ui.keys")
local layout = require("agent-workbench.chat.layout")
local notify = require("agent-workbench.ui.notify")
local paint = require("agent-workbench.ui.paint")
local text = require("agent-workbench.core.text")
local windows = require("agent-workbench.ui.windows")

local api = vim.api
local M = {}

local REFRESH_MS = 1000
local MAX_CELL_WIDTH = 40
local HINTS = { "<CR> diff", "<Tab> compare two", "P pick", "o chat", "D remove", "q close", "? keys" }

---@class AgentWorkbench.Comparison
---@field race AgentWorkbench.Race
---@field buf integer
---@field win integer
---@field entry_of_line table<integer, integer> For each line of an entry, the entry's index.
---@field marked? string The session that the next diff starts from.

---@type AgentWorkbench.Comparison?
local current

---@param self AgentWorkbench.Comparison
---@return boolean
local function is_open(self)
  return api.nvim_win_is_valid(self.win) and api.nvim_win_get_buf(self.win) == self.buf
end

---@param self AgentWorkbench.Comparison
local function close(self)
  if is_open(self) then
    pcall(api.nvim_buf_delete, self.buf, { force = true })
  end
end

---@param self AgentWorkbench.Comparison
---@return AgentWorkbench.Line[], table<integer, integer>
local function lines_of(self)
  local race, widths = self.race, {}
  local heading = vim.tbl_map(function(column)
    return { text = column, style = "Heading" }
  end, race.columns)
  for index, column in ipairs(race.columns) do
    widths[index] = #column
    for _, row in ipairs(race.rows) do
      widths[index] = math.min(MAX_CELL_WIDTH, math.max(widths[index], vim.fn.strwidth(row.cells[index].text)))
    end
  end
  ---@param cells { text: string, style?: string }[]
  ---@param is_marked? boolean
  ---@return AgentWorkbench.Line
  local function line_of(cells, is_marked)
    local pieces = { { is_marked and " ● " or "   ", "Note" } }
    for index, cell in ipairs(cells) do
      table.insert(pieces, { text.fitted(cell.text, widths[index], true) .. "  ", cell.style })
    end
    return paint.styled(pieces)
  end

  local lines, entry_of_line =
    {
      paint.styled({
        { " Race: ", "Dim" },
        { text.on_host(race.entries[1] and race.entries[1].host, race.title), "Bold" },
      }),
      line_of(heading),
    }, {}
  for index, row in ipairs(race.rows) do
    table.insert(lines, line_of(row.cells, row.session == self.marked))
    entry_of_line[#lines] = index
    for _, remark in ipairs(row.remarks) do
      table.insert(lines, paint.styled({ { "     " .. remark.text, remark.style } }))
      entry_of_line[#lines] = index
    end
  end
  return lines, entry_of_line
end

--- The cursor stays on its entry when remarks come or go above it.
---@param self AgentWorkbench.Comparison
local function draw(self)
  local lines, entry_of_line = lines_of(self)
  if not vim.deep_equal(lines, paint.lines[self.buf]) then
    local row, count = api.nvim_win_get_cursor(self.win)[1], #paint.lines[self.buf]
    local entry = self.entry_of_line[row] or 1
    paint.fill(self.buf, lines)
    if #lines ~= count then
      api.nvim_win_set_height(self.win, math.min(#lines, math.floor(vim.o.lines / 2)))
    end
    for number = entry_of_line[row] == entry and 0 or #lines, 1, -1 do
      row = entry_of_line[number] == entry and number or row
    end
    api.nvim_win_set_cursor(self.win, { math.min(row, #lines), 0 })
    windows.fill_to_cursor(self.win)
  end
  self.entry_of_line = entry_of_line

  local hints = self.marked and { "<CR> on another entry shows the diff between the two", "<Tab> unmark" }
    or vim.list_slice(HINTS)
  for _, row in ipairs(self.marked and {} or self.race.rows) do
    hints[3] = row.picked and "u undo the pick" or hints[3]
    hints[5] = row.resumable and "R resume · D remove" or hints[5]
  end
  windows.set_options(self.win, { statusline = " " .. text.hints(hints, api.nvim_win_get_width(self.win) - 2) })
end

---@param self AgentWorkbench.Comparison
---@return fun(race: AgentWorkbench.Race)
local function updater(self)
  return function(race)
    if is_open(self) then
      self.race = race
      draw(self)
    end
  end
end

--- Polling starts no daemon, and rests while another tab shows.
---@param self AgentWorkbench.Comparison
local function poll(self)
  background.defer(function()
    if not is_open(self) then
      return
    elseif not daemon.is_connected() or api.nvim_win_get_tabpage(self.win) ~= api.nvim_get_current_tabpage() then
      poll(self)
      return
    end
    daemon.call("races.get", { race = self.race.id, polls = true }, function(race, problem, code)
      if race then
        updater(self)(race)
      elseif is_open(self) and daemon.is_connected() and code ~= daemon.HOST_UNREACHABLE then
        close(self)
        notify.info(problem or "")
      end
      poll(self)
    end)
  end, REFRESH_MS)
end

---@param self AgentWorkbench.Comparison
---@param force? boolean
local function remove(self, force)
  daemon.ask("races.remove", { race = self.race.id, force = force }, function(result)
    if result.removed then
      close(self)
      notify.info("Removed the race and its worktrees. The conversations stay.")
      return
    end
    local warning = "These entries work, or have work that is not merged: " .. table.concat(result.unmerged, ", ")
    local function remove_anyway()
      remove(self, true)
    end
    Menu.offer("Remove the race?", { { warning, "Warning" } }, { { "Delete that work for good", remove_anyway } }, 2)
  end)
end

---@param self AgentWorkbench.Comparison
---@return AgentWorkbench.Binding[]
local function bindings_of(self)
  ---@param act fun(entry: AgentWorkbench.Session)
  ---@return function
  local function on_entry(act)
    return function()
      local entry = self.race.entries[self.entry_of_line[vim.fn.line(".")]]
      if entry then
        act(entry)
      else
        notify.info("Put the cursor on an entry first.")
      end
    end
  end
  ---@param method string
  ---@return function
  local function on_race(method)
    return function()
      daemon.ask(method, { race = self.race.id }, updater(self))
    end
  end
  local diff = on_entry(function(entry)
    local from = self.marked ~= entry.id and self.marked
    self.marked = nil
    draw(self)
    local source = from and { kind = "between", from = from, to = entry.id } or { kind = "session", session = entry.id }
    require("agent-workbench.review").open(source, { host = entry.host, cwd = entry.cwd })
  end)
  local mark = on_entry(function(entry)
    self.marked = self.marked ~= entry.id and entry.id or nil
    draw(self)
  end)
  local chat = on_entry(function(entry)
    close(self)
    require("agent-workbench.session.open").switch_to(entry)
  end)
  local pick = on_entry(function(entry)
    require("agent-workbench.session.finish").offer_checkout_merge(entry.id, "races.pick")
  end)
  local run_check = on_entry(function(entry)
    check.run(entry.id)
  end)
  local function undo()
    daemon.ask("races.get", { race = self.race.id, polls = true }, function(race)
      local picked = vim.iter(race.rows):find(function(row)
        return row.picked
      end)
      if picked then
        require("agent-workbench.session.rewind").undo(picked.session)
      else
        notify.info("No entry is picked.")
      end
    end)
  end
  local function ask_to_remove()
    Menu.confirm(
      "Remove the race?",
      { { "This deletes its worktrees. The conversations stay." } },
      { { "Remove it", remove, self } }
    )
  end
  return {
    { key = "<CR>", desc = "Show this entry's diff, or the diff from the marked entry to it", run = diff },
    { key = "<Tab>", desc = "Mark this entry to compare it with another, or unmark it", run = mark },
    { key = "o", desc = "Open this entry's chat", run = chat },
    { key = "P", desc = "Pick this entry: merge it into the main checkout", run = pick },
    { key = "u", desc = "Undo the pick", run = undo },
    { key = "C", desc = "Run this entry's check again", run = run_check },
    { key = "R", desc = "Resume the entries that were cut short", run = on_race("races.resume") },
    { key = "X", desc = "Abort every entry", run = on_race("races.abort") },
    { key = "D", desc = "Remove the race and its worktrees", run = ask_to_remove },
    keys.CLOSE,
  }
end

---@param race AgentWorkbench.Race
function M.open(race)
  if current then
    close(current)
  end
  windows.stop_insert()
  local buf = paint.buffer("race", {})
  local win = api.nvim_open_win(buf, true, { split = "below", win = -1, height = 1 })
  windows.set_options(win, windows.PLAIN)
  windows.set_options(win, { winbar = "", wrap = false, cursorline = true, winfixheight = true, winfixbuf = true })
  local self = { race = race, buf = buf, win = win, entry_of_line = {} }
  current = self
  keys.bind(buf, bindings_of(self))
  draw(self)
  poll(self)
end

--- Opens the comparison of the race with this id. Without one, it takes the race of this tab's session, or else asks.
---@param id? string
function M.races(id)
  local view = layout.current()
  id = id or view and view.chat.session and view.chat.session.race and view.chat.session.race.id
  if id then
    daemon.ask("races.get", { race = id }, M.open)
    return
  end
  daemon.ask("races.list", layout.current_project(), function(races)
    ---@param race AgentWorkbench.Race
    ---@return string
    local function describe(race)
      return ("%s  (%s ago)"):format(race.title, text.elapsed(race.createdAt):match("%S+"))
    end
    if #races == 0 then
      notify.info("This repository has no race. :AgentWorkbenchRace starts one.")
    elseif #races == 1 then
      M.races(races[1].id)
    else
      Menu.select(races, { prompt = "Compare", format_item = describe }, function(race)
        M.races(race.id)
      end)
    end
  end)
end

return M
