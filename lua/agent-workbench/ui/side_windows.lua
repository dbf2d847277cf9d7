-- Full-height windows at the side of the screen, which get their width back after something has squeezed them.
local background = require("agent-workbench.core.background")
local config = require("agent-workbench.core.config")
local windows = require("agent-workbench.ui.windows")

local api = vim.api
local M = {}

---@class AgentWorkbench.SideWindow
---@field option string The option that gives its width.
---@field max_share number
---@field chosen? integer The width that the user has given it since.
---@field fitted? integer Its width after it was last fitted. It is absent while it is due to be fitted again.

--- Side windows leave this many columns to the others.
local MIN_REST = 20

---@type table<integer, AgentWorkbench.SideWindow>
local sides = {}

---@param side AgentWorkbench.SideWindow
---@return integer
local function wanted_width(side)
  return side.chosen
    or math.min(windows.size(side.option, vim.o.columns), math.max(1, math.floor(vim.o.columns * side.max_share)))
end

--- Gives this tab's side windows their widths, if any of them is due. When room is short, the widest gives way.
local function refit()
  local wins = vim.tbl_filter(function(win)
    return sides[win] and vim.wo[win].winfixwidth
  end, api.nvim_tabpage_list_wins(0))
  local is_due = vim.iter(wins):any(function(win)
    return not sides[win].fitted
  end)
  if not is_due then
    return
  end
  table.sort(wins, function(a, b)
    return wanted_width(sides[a]) < wanted_width(sides[b])
  end)
  -- A window that shrinks gives its columns to its neighbour, which may be one of these, so it takes two rounds.
  for _ = 1, 2 do
    local room = vim.o.columns - math.min(MIN_REST, math.floor(vim.o.columns / 4))
    for _, win in ipairs(wins) do
      api.nvim_win_set_width(win, math.max(1, math.min(wanted_width(sides[win]), room)))
      room = room - api.nvim_win_get_width(win) - 1
    end
  end
  for _, win in ipairs(wins) do
    sides[win].fitted = api.nvim_win_get_width(win)
  end
end

local function mark_all_due()
  for _, side in pairs(sides) do
    side.fitted = nil
  end
end

--- Opens a window, without going to it, as the options `position` and `width` under `group` say.
---@param buf integer
---@param group string
---@param max_share number The most of the screen's width that it takes, unless the user widens it.
---@return integer
function M.open(buf, group, max_share)
  local side = { option = group .. ".width", max_share = max_share }
  local place = { split = config.get(group .. ".position"), win = -1, width = wanted_width(side) }
  local win = api.nvim_open_win(buf, false, place)
  vim.wo[win].winfixwidth, sides[win] = true, side
  mark_all_due()
  refit()
  return win
end

local group = api.nvim_create_augroup("agent-workbench.side-windows", {})
api.nvim_create_autocmd({ "VimResized", "WinClosed" }, {
  group = group,
  callback = function(event)
    if event.event == "VimResized" or sides[tonumber(event.match)] then
      mark_all_due()
      background.schedule(refit)
    end
  end,
})
api.nvim_create_autocmd("TabEnter", { group = group, callback = background.wrap(refit) })
api.nvim_create_autocmd("WinResized", {
  group = group,
  callback = function()
    for win, side in pairs(sides) do
      local width = api.nvim_win_is_valid(win) and api.nvim_win_get_width(win)
      if not width then
        sides[win] = nil
      elseif side.fitted and width ~= side.fitted and width < vim.o.columns then
        side.chosen, side.fitted = width, width
      end
    end
  end,
})

return M
