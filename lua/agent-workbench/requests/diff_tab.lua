-- Two buffers side by side in Neovim's own diff mode, in a tab that goes when either window does.
local config = require("agent-workbench.config")
local focus = require("agent-workbench.requests.focus")
local windows = require("agent-workbench.windows")

---@class AgentWorkbench.DiffTab
---@field left integer
---@field right integer
---@field private tab integer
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
  local self = setmetatable({ go_back = focus.leave() }, DiffTab)
  vim.cmd("tab sbuffer " .. before)
  self.tab, self.left = vim.api.nvim_get_current_tabpage(), vim.api.nvim_get_current_win()
  vim.cmd("diffthis | rightbelow vertical sbuffer " .. after .. " | diffthis")
  self.right = vim.api.nvim_get_current_win()
  -- Half a screen is narrow, and a change out of sight would be accepted unread.
  for _, win in ipairs({ self.left, self.right }) do
    windows.set_options(win, { wrap = true, breakindent = true })
  end
  if config.get("diff.context.base") then
    self:set_context(config.get("diff.context.base"))
  end
  vim.cmd("silent! normal! gg")
  if vim.fn.diff_hlID(1, 1) == 0 then
    vim.cmd("silent! normal! ]c")
  end
  vim.api.nvim_create_autocmd("WinClosed", {
    pattern = { tostring(self.left), tostring(self.right) },
    once = true,
    callback = vim.schedule_wrap(function()
      self:close()
    end),
  })
  return self
end

---@return boolean
function DiffTab:is_open()
  return vim.api.nvim_win_is_valid(self.left) and vim.api.nvim_win_is_valid(self.right)
end

function DiffTab:close()
  if self.diffopt then
    vim.o.diffopt, self.diffopt = self.diffopt, nil
  end
  local had_focus = vim.api.nvim_get_current_tabpage() == self.tab
  for _, win in ipairs({ self.left, self.right }) do
    -- The last window of all cannot close.
    if vim.api.nvim_win_is_valid(win) and not pcall(vim.api.nvim_win_hide, win) then
      vim.cmd("diffoff | hide enew")
    end
  end
  if had_focus and not vim.api.nvim_tabpage_is_valid(self.tab) then
    self.go_back()
  end
end

return DiffTab
