-- Starts a task in the background, once the user has chosen its agent, its machine and whether it gets a worktree.
local Menu = require("agent-workbench.ui.menu")
local config = require("agent-workbench.core.config")
local daemon = require("agent-workbench.daemon")
local hosts = require("agent-workbench.session.hosts")
local remote = require("agent-workbench.core.remote")
local text = require("agent-workbench.core.text")

local M = {}

---@alias AgentWorkbench.TaskPlace { agent: string, worktree: boolean, cwd: string, host?: string }

local TITLE = "Start in the background"

--- The last choice, on which the menu starts.
---@type AgentWorkbench.TaskPlace?
local last

---@param place AgentWorkbench.TaskPlace
---@return string
local function label_of(place)
  local folder = remote.label(place.host, place.host and place.cwd or vim.fs.basename(place.cwd))
  local where = not place.worktree and folder or place.host and "a new worktree of " .. folder or "a new worktree"
  return ("%s, in %s"):format(place.agent, where)
end

--- Returns each installed agent as a choice, in the directory and in a worktree, and the index of the one to start on.
---@param agents table[]
---@param directory AgentWorkbench.Place
---@param choose fun(place: AgentWorkbench.TaskPlace)
---@return table[], integer?
local function choices_of(agents, directory, choose)
  local wanted, choices, current = last or { agent = config.get("agent"), worktree = false }, {}, nil
  for _, agent in ipairs(agents) do
    for _, worktree in ipairs(agent.capabilities.prompts and not agent.missing and { false, true } or {}) do
      local place = { agent = agent.name, worktree = worktree, host = directory.host, cwd = directory.cwd }
      table.insert(choices, { label_of(place), choose, place })
      current = place.agent == wanted.agent and worktree == wanted.worktree and #choices or current
    end
  end
  return choices, current
end

--- Offers each installed agent, in this directory and in a worktree, and then each host.
---@param task string
---@param on_chosen fun(place: AgentWorkbench.TaskPlace)
function M.choose_place(task, on_chosen)
  local paragraphs = { { text.fitted(task, 200), "Bold" } }
  ---@param place AgentWorkbench.TaskPlace
  local function choose(place)
    last = place
    on_chosen(place)
  end
  ---@param directory AgentWorkbench.Place
  local function offer_on_host(directory)
    local waiting = Menu.offer(TITLE, { { ("Asking %s for its agents…"):format(directory.host), "Working" } }, {})
    daemon.call("agents.list", { host = directory.host }, function(agents, problem)
      if waiting:is_open() then
        waiting:close()
        Menu.offer(
          TITLE,
          problem and { { problem, "Error" } } or paragraphs,
          choices_of(agents or {}, directory, choose)
        )
      end
    end)
  end
  ---@param host string
  local function choose_host(host)
    hosts.choose_folder(host, offer_on_host)
  end
  daemon.ask("agents.list", {}, function(agents)
    hosts.list(function(names)
      local choices, current = choices_of(agents, { cwd = vim.fn.getcwd() }, choose)
      if last and last.host then
        table.insert(choices, { label_of(last), choose, last })
        current = #choices
      end
      for _, name in ipairs(names) do
        table.insert(choices, { ("On %s…"):format(name), choose_host, name })
      end
      Menu.offer(TITLE, paragraphs, choices, current)
    end)
  end)
end

---@param task string
---@param place AgentWorkbench.TaskPlace
---@param callback AgentWorkbench.Callback Gets the session once it has the task.
function M.start(task, place, callback)
  local method = place.worktree and "worktree.create" or "sessions.create"
  local params = { cwd = place.cwd, host = place.host, agent = place.agent, wait = false }
  daemon.call(method, params, function(session, problem)
    if problem then
      callback(nil, problem)
    else
      daemon.call("sessions.prompt", { session = session.id, text = task }, callback)
    end
  end)
end

return M
