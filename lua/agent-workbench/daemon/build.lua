-- Builds the daemon in a checkout that a plugin manager has cloned but not built.
local Signal = require("agent-workbench.core.signal")
local background = require("agent-workbench.core.background")
local discovery = require("agent-workbench.daemon.discovery")
local notify = require("agent-workbench.ui.notify")

local M = {}

--- Fires when a build has succeeded, so that a daemon can now be started.
M.succeeded = Signal.new()

local setup = discovery.root .. "/scripts/setup"
local is_building, is_checked = false, false

--- An update leaves the sources newer than the build.
local function warn_if_outdated()
  local find = { "find", "src", "desk", "package-lock.json", "-type", "f", "-newer", "dist/build.json" }
  vim.system(find, { cwd = discovery.root }, function(found)
    if found.stdout ~= "" then
      background.schedule(function()
        notify.warn("The build is outdated. Run :AgentWorkbenchBuild.")
      end)
    end
  end)
end

--- Why no daemon can be started now.
---@return string?
function M.problem()
  if is_building then
    return "It is being built. You are told when that is done."
  elseif not discovery.build() then
    return "It is not built yet. Run :AgentWorkbenchBuild."
  elseif not is_checked and vim.uv.fs_stat(setup) then
    is_checked = true
    warn_if_outdated()
  end
end

function M.build()
  if is_building or not vim.uv.fs_stat(setup) then
    notify.info(M.problem() or "This package comes built.")
    return
  end
  is_building = true
  notify.info("Building…")
  vim.system(
    { setup },
    {},
    background.wrap(function(ended)
      is_building = false
      if ended.code == 0 then
        notify.info("Built.")
        M.succeeded:emit()
      else
        notify.error("The build failed:\n" .. vim.trim(ended.stderr):sub(-1500))
      end
    end)
  )
end

return M
