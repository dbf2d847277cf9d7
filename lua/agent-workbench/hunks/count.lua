-- Counts unreviewed hunks for status lines. A count is always at hand, and never starts the daemon.
local background = require("agent-workbench.core.background")
local daemon = require("agent-workbench.daemon")
local follow = require("agent-workbench.hunks.follow")

local M = {}

local RECOUNT_MS = 100

--- The totals that have been asked for, by directory. Until one is asked for, the daemon counts nothing.
---@type table<string, integer>
local totals = {}
local is_counting, is_outdated = false, false

local function announce()
  require("agent-workbench.core.events").emit("HunksChanged")
  vim.cmd("redrawstatus!")
end

local function recount()
  local cwd = vim.fn.getcwd()
  if is_counting or not totals[cwd] or not daemon.is_connected() then
    is_outdated = true
    return
  end
  is_counting, is_outdated = true, false
  background.defer(function()
    ---@param total? integer
    local function on_counted(total)
      local is_new = total and total ~= totals[cwd]
      is_counting, totals = false, { [cwd] = total or totals[cwd] }
      if is_new then
        announce()
      end
      if is_outdated then
        recount()
      end
    end
    if daemon.is_connected() then
      daemon.call("hunks.count", { cwd = cwd }, on_counted)
    else
      on_counted()
    end
  end, RECOUNT_MS)
end

---@param buf? integer
---@return integer
function M.hunk_count(buf)
  return #follow.hunks(buf and buf ~= 0 and buf or vim.api.nvim_get_current_buf())
end

---@return integer
function M.hunk_total()
  local cwd = vim.fn.getcwd()
  if not totals[cwd] then
    totals[cwd] = 0
    recount()
  end
  return totals[cwd]
end

follow.changed:listen(function()
  recount()
  background.schedule(announce)
end)

return M
