-- Shows two buffers side by side in Neovim's own diff mode, in a tab that closes when any of its windows does.
local background = require("agent-workbench.core.background")
local config = require("agent-workbench.core.config")
local focus = require("agent-workbench.ui.focus")
local paint = require("agent-workbench.ui.paint")
local windows = require("agent-workbench.ui.windows")

local api = vim.api

---@class AgentWorkbench.DiffTab
---@field left? integer Absent while the tab shows only one buffer.
---@field right integer
---@field arrange fun() Called when the screen's size has changed.
---@field private bufs table<integer, integer> The buffer of each of its windows.
---@field package tab integer
---@field private go_back fun()
---@field package context? integer The unchanged lines around a change, where that is not the user's own number.
---@field package is_strict? boolean
---@field package screen_size integer[] The columns and rows that it was last arranged for.
---@field private header? integer
local DiffTab = {}
DiffTab.__index = DiffTab

--- The items of 'diffopt' that make some changes count as none.
local HIDING_ITEMS = { "iblank", "icase", "iwhite", "iwhiteall", "iwhiteeol" }
local STRICT_OPTIONS = { diff = true, foldmethod = "diff", conceallevel = 0, wrap = true }

---@type table<integer, AgentWorkbench.DiffTab>
local by_tab = {}
--- The user's values of the global options, while ours are in force.
---@type { diffopt: string, diffexpr: string }?
local users

---@param options table<string, string>
local function set_globals(options)
  for name, value in pairs(options) do
    if vim.o[name] ~= value then
      vim.o[name] = value
    end
  end
end

--- In one of our tabs, makes Neovim show every change. In any other, puts the user's global options back.
local function enforce_options()
  local tab = by_tab[api.nvim_get_current_tabpage()]
  if not tab then
    set_globals(users or {})
    users = nil
    return
  end
  users = users or { diffopt = vim.o.diffopt, diffexpr = vim.o.diffexpr }
  local items = vim.tbl_filter(function(item)
    local is_replaced = item == "internal" or item == "filler" or tab.context and vim.startswith(item, "context:")
    return not is_replaced and not vim.list_contains(HIDING_ITEMS, item)
  end, vim.split(users.diffopt, ",", { trimempty = true }))
  items[#items + 1] = tab.context and "context:" .. tab.context
  set_globals({ diffexpr = "" })
  set_globals({ diffopt = table.concat(vim.list_extend({ "internal", "filler" }, items), ",") })
  for _, win in ipairs(tab.is_strict and tab:is_open() and { tab.right, tab.left } or {}) do
    windows.set_options(win, STRICT_OPTIONS)
  end
end

--- From now on, no fold, concealed text or long line hides a change either, even if a plugin sets those options again.
function DiffTab:keep_changes_visible()
  self.is_strict = true
  enforce_options()
end

---@param direction 1|-1
function DiffTab:step_context(direction)
  local lines = tonumber(vim.o.diffopt:match("context:(%d+)") or 6) + direction * config.get("diff.context.step")
  self.context = math.max(0, lines)
  enforce_options()
end

--- Names the tab, and shows `lines` across its top, in at most a third of the screen.
---@param name string
---@param lines AgentWorkbench.Line[]
function DiffTab:set_header(name, lines)
  vim.t[self.tab].agent_workbench_panel = name
  if not self.header then
    self.header = api.nvim_win_call(self.right, function()
      return api.nvim_open_win(paint.buffer("header", {}), false, { split = "above", win = -1, height = 1 })
    end)
    api.nvim_win_call(self.header, vim.cmd.diffoff)
    windows.set_options(self.header, windows.PLAIN)
    windows.set_options(self.header, { winfixheight = true, winbar = "", statusline = " ", conceallevel = 0 })
    self:hold(self.header)
  end
  paint.fill(self.bufs[self.header], lines)
  local rows = api.nvim_win_text_height(self.header, {}).all
  api.nvim_win_set_height(self.header, math.min(rows, math.max(1, math.floor(vim.o.lines / 3))))
end

---@param before? integer Without it, the tab shows `after` alone.
---@param after integer
---@return AgentWorkbench.DiffTab
function DiffTab.open(before, after)
  local self = setmetatable({ go_back = focus.leave(), bufs = {}, arrange = function() end }, DiffTab)
  local origin = vim.t.agent_workbench_origin or api.nvim_get_current_tabpage()
  vim.cmd("tab sbuffer " .. (before or after))
  self.tab = api.nvim_get_current_tabpage()
  vim.t.agent_workbench_panel, vim.t.agent_workbench_origin = "diff", origin
  self.screen_size = { vim.o.columns, vim.o.lines }
  self.context, by_tab[self.tab] = config.get("diff.context.base"), self
  enforce_options()
  if not before then
    self.right = api.nvim_get_current_win()
    self:hold(self.right)
    return self
  end
  self.left = api.nvim_get_current_win()
  vim.cmd("diffthis | rightbelow vertical sbuffer " .. after .. " | diffthis")
  self.right = api.nvim_get_current_win()
  for _, win in ipairs({ self.left, self.right }) do
    -- Half a screen is narrow, and a change out of sight would be accepted unread.
    windows.set_options(win, { wrap = true, breakindent = true })
    self:hold(win)
  end
  local tick = vim.b[after].changedtick
  focus.in_normal_mode(function()
    if self:is_open() and vim.b[after].changedtick == tick then
      self:go_to_first_change()
    end
  end)
  return self
end

--- Adds `win` to the tab's windows, so that the tab closes with it.
---@param win integer
function DiffTab:hold(win)
  self.bufs[win] = api.nvim_win_get_buf(win)
  local close = background.wrap(function()
    if not self:is_open() then
      self:close()
    end
  end)
  api.nvim_create_autocmd("WinClosed", { pattern = tostring(win), once = true, callback = close })
  api.nvim_create_autocmd("BufWinLeave", { buffer = self.bufs[win], callback = close })
end

--- Leaves only the right window, which is then no longer in diff mode.
function DiffTab:close_left()
  local left = self.left --[[@as integer]]
  self.left, self.bufs[left], self.is_strict = nil, nil, false
  vim.fn.win_execute(self.right, "diffoff")
  api.nvim_win_close(left, true)
end

--- Undoes `close_left`, with `before` in the new window.
---@param before integer
function DiffTab:open_left(before)
  self.left = api.nvim_open_win(before, false, { split = "left", win = self.right })
  for _, win in ipairs({ self.left, self.right }) do
    vim.fn.win_execute(win, "diffthis")
    windows.set_options(win, { wrap = true, breakindent = true })
  end
  self:hold(self.left)
end

function DiffTab:go_to_first_change()
  for _, win in ipairs({ self.left, self.right }) do
    api.nvim_win_call(win, function()
      vim.cmd("diffupdate | silent! normal! ggzX")
      if vim.fn.diff_hlID(1, 1) == 0 and vim.fn.diff_filler(1) == 0 then
        vim.cmd("silent! normal! ]c")
      end
    end)
  end
end

---@private
---@param win integer
---@return boolean
function DiffTab:owns(win)
  return api.nvim_win_is_valid(win) and api.nvim_win_get_buf(win) == self.bufs[win]
end

---@return boolean
function DiffTab:is_open()
  return next(self.bufs) ~= nil and vim.iter(pairs(self.bufs)):all(function(win)
    return self:owns(win)
  end)
end

--- Closes the tab's windows. One in which the user has opened something else stays, as an ordinary window.
function DiffTab:close()
  if not next(self.bufs) then
    return
  end
  by_tab[self.tab] = nil
  local had_focus = api.nvim_get_current_tabpage() == self.tab
  if self.header and self:owns(self.header) then
    windows.close(self.header)
  end
  for win in pairs(self.bufs) do
    -- The last window of all cannot close.
    if self:owns(win) and not pcall(api.nvim_win_hide, win) then
      vim.cmd("diffoff | hide enew")
    end
  end
  self.bufs = {}
  enforce_options()
  if had_focus and not api.nvim_tabpage_is_valid(self.tab) then
    self.go_back()
  end
end

local group = api.nvim_create_augroup("agent-workbench.diff-tab", {})
-- OptionSet would miss what plugins set from their own autocommands.
api.nvim_create_autocmd({ "TabEnter", "SafeState" }, { group = group, callback = enforce_options })
api.nvim_create_autocmd({ "VimResized", "TabEnter" }, {
  group = group,
  callback = background.wrap(function()
    local tab = by_tab[api.nvim_get_current_tabpage()]
    local size = { vim.o.columns, vim.o.lines }
    if tab and tab:is_open() and not vim.deep_equal(tab.screen_size, size) then
      tab.screen_size = size
      tab.arrange()
      vim.cmd("wincmd =")
    end
  end),
})

return DiffTab
