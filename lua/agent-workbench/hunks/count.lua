-- Counts unreviewed hunks for status lines. A count is always at hand, and never starts the daemon.
local background = require("agent-workbench.core.background")
local daemon = require("agent-workbench.daemon")
local follow = require("agent-workbench.hunks.follow")

local M = {}

local RECOUNT_MS = 100

--- The last total of each directory. The daemon counts again only when an outdated one is asked for.
---@type table<string, { count: integer, is_current?: boolean, is_counting?: boolean }>
local totals = {}
local is_announcing = false

local function announce_soon()
  if not is_announcing then
    is_announcing = true
    background.schedule(function()
      is_announcing = false
      require("agent-workbench.core.events").emit("HunksChanged")
      vim.cmd("redrawstatus!")
    end)
  end
end

---@param cwd string
local function recount(cwd)
  local total = totals[cwd]
  total.is_current, total.is_counting = true, daemon.is_connected()
  if total.is_counting then
    daemon.call("hunks.count", { cwd = cwd }, function(count)
      if count and count ~= total.count or not total.is_current then
        announce_soon()
      end
      total.count, total.is_counting = count or total.count, false
    end)
  end
end

---@param buf? integer
---@return integer
function M.hunk_count(buf)
  return #follow.hunks(buf and buf ~= 0 and buf or vim.api.nvim_get_current_buf())
end

---@return integer
function M.hunk_total()
  local cwd = vim.fn.getcwd()
  totals[cwd] = totals[cwd] or { count = 0 }
  local total = totals[cwd]
  if not total.is_current and not total.is_counting then
    total.is_counting = true
    background.defer(function()
      recount(cwd)
    end, RECOUNT_MS)
  end
  return total.count
end

follow.changed:listen(function()
  for _, total in pairs(totals) do
    total.is_current = false
  end
  announce_soon()
end)

return M
