-- Two buffers side by side in Neovim's own diff mode, in a tab that goes when any of its windows does.
local config = require("agent-workbench.core.config")
local focus = require("agent-workbench.ui.focus")
local windows = require("agent-workbench.ui.windows")

local api = vim.api

---@class AgentWorkbench.DiffTab
---@field left? integer Absent after `close_left`.
---@field right integer
---@field arrange fun() Called when the screen's size has changed.
---@field private bufs table<integer, integer> By window.
---@field package tab integer
---@field private go_back fun()
---@field private diffopt? string The user's own value, once we have changed it.
local DiffTab = {}
DiffTab.__index = DiffTab

---@param lines integer
---@private
function DiffTab:set_context(lines)
  self.diffopt = self.diffopt or vim.o.diffopt
  local others = vim.tbl_filter(function(item)
    return not vim.startswith(item, "context:")
  end, vim.split(vim.o.diffopt, ",", { trimempty = true }))
  vim.o.diffopt = table.concat(vim.list_extend(others, { "context:" .. math.max(0, lines) }), ",")
end

---@param direction 1|-1
function DiffTab:step_context(direction)
  self:set_context(tonumber(vim.o.diffopt:match("context:(%d+)") or 6) + direction * config.get("diff.context.step"))
end

---@param before integer
---@param after integer
---@return AgentWorkbench.DiffTab
function DiffTab.open(before, after)
  local self = setmetatable({ go_back = focus.leave(), bufs = {}, arrange = function() end }, DiffTab)
  local origin = vim.t.agent_workbench_origin or api.nvim_get_current_tabpage()
  vim.cmd("tab sbuffer " .. before)
  self.tab, self.left = api.nvim_get_current_tabpage(), api.nvim_get_current_win()
  vim.t.agent_workbench_panel, vim.t.agent_workbench_origin = "diff", origin
  vim.cmd("diffthis | rightbelow vertical sbuffer " .. after .. " | diffthis")
  self.right = api.nvim_get_current_win()
  for _, win in ipairs({ self.left, self.right }) do
    -- Half a screen is narrow, and a change out of sight would be accepted unread.
    windows.set_options(win, { wrap = true, breakindent = true })
    self:hold(win)
  end
  if config.get("diff.context.base") then
    self:set_context(config.get("diff.context.base"))
  end
  local tick = vim.b[after].changedtick
  focus.in_normal_mode(function()
    if self:is_open() and vim.b[after].changedtick == tick then
      self:go_to_first_change()
    end
  end)
  api.nvim_create_autocmd("VimResized", {
    callback = function()
      if api.nvim_get_current_tabpage() == self.tab and self:is_open() then
        self.arrange()
        vim.cmd("wincmd =")
      end
      return not self:is_open()
    end,
  })
  return self
end

--- Makes `win` one of the tab's own.
---@param win integer
function DiffTab:hold(win)
  self.bufs[win] = api.nvim_win_get_buf(win)
  local close = vim.schedule_wrap(function()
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
  self.left, self.bufs[left] = nil, nil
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

--- A window in which the user has opened something else stays, as an ordinary one.
function DiffTab:close()
  if not next(self.bufs) then
    return
  end
  if self.diffopt then
    vim.o.diffopt, self.diffopt = self.diffopt, nil
  end
  local had_focus = api.nvim_get_current_tabpage() == self.tab
  for win in pairs(self.bufs) do
    -- The last window of all cannot close.
    if self:owns(win) and not pcall(api.nvim_win_hide, win) then
      vim.cmd("diffoff | hide enew")
    end
  end
  self.bufs = {}
  if had_focus and not api.nvim_tabpage_is_valid(self.tab) then
    self.go_back()
  end
end

return DiffTab
