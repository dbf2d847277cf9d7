-- Finds the daemon and starts it. src/platform/paths.ts finds the state folder by the same rule.
local background = require("agent-workbench.core.background")

local M = {}

local root = vim.fn.fnamemodify(debug.getinfo(1, "S").source:sub(2), ":p:h:h:h:h")

M.root = root
M.awb = root .. "/bin/awb"

---@param path string
---@return table?
local function read_json(path)
  local file = io.open(path)
  if not file then
    return nil
  end
  local parsed, value = pcall(vim.json.decode, file:read("*a"))
  file:close()
  return parsed and value or nil
end

---@param name string
---@return string?
local function absolute_from_env(name)
  return (vim.env[name] or ""):match("^/.*")
end

--- Returns what the last daemon to start has written about itself. That daemon may have ended since.
---@return { socket: string, token: string }?
function M.read()
  local base = absolute_from_env("XDG_STATE_HOME") or vim.uv.os_homedir() .. "/.local/state"
  return read_json((absolute_from_env("AWB_HOME") or base .. "/agent-workbench") .. "/daemon.json")
end

--- Returns the version and time of this checkout's build, by which a daemon tells whether it is outdated.
---@return table?
function M.build()
  return read_json(root .. "/dist/build.json")
end

--- Calls back once a daemon accepts connections, whether it is the one started here or one that another client started.
---@param on_started fun(problem?: string)
function M.start(on_started)
  local reported = false
  ---@param problem? string
  local function report(problem)
    if not reported then
      reported = true
      on_started(problem)
    end
  end
  local ran, problem = pcall(
    vim.system,
    { M.awb, "serve" },
    {
      cwd = "/",
      detach = true,
      stdout = background.wrap(function(_, line)
        if line then
          local outcome = vim.json.decode(line)
          if outcome.warning then
            require("agent-workbench.ui.notify").warn(outcome.warning)
          end
          report(outcome.error)
        end
      end),
    },
    background.wrap(function(exit)
      local complaint = exit.stderr:match("awb: ([^\n]*)")
        or exit.stderr:match("[^\n]*Error[^\n]*")
        or vim.trim(exit.stderr)
      report(("The daemon could not start: %s"):format(complaint))
    end)
  )
  if not ran then
    report(("Could not run %s: %s"):format(M.awb, problem))
  end
end

return M
