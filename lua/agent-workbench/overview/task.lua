-- Starts a task in the background, once the user has chosen its agent and whether it gets a worktree.
local Menu = require("agent-workbench.ui.menu")
local config = require("agent-workbench.core.config")
local daemon = require("agent-workbench.daemon")
local text = require("agent-workbench.core.text")

local M = {}

---@alias AgentWorkbench.TaskPlace { agent: string, worktree: boolean }

--- The last choice, on which the menu starts.
---@type AgentWorkbench.TaskPlace?
local last

--- Offers each installed agent, in this directory and in a worktree.
---@param task string
---@param on_chosen fun(place: AgentWorkbench.TaskPlace)
function M.choose_place(task, on_chosen)
  local wanted = last or { agent = config.get("agent"), worktree = false }
  local directory = vim.fs.basename(vim.fn.getcwd())
  ---@param place AgentWorkbench.TaskPlace
  local function choose(place)
    last = place
    on_chosen(place)
  end
  daemon.ask("agents.list", {}, function(agents)
    local choices, current = {}, nil
    for _, agent in ipairs(agents) do
      for _, worktree in ipairs(agent.capabilities.prompts and not agent.missing and { false, true } or {}) do
        local place = { agent = agent.name, worktree = worktree }
        local label = ("%s, in %s"):format(agent.name, worktree and "a new worktree" or directory)
        table.insert(choices, { label, choose, place })
        current = vim.deep_equal(place, wanted) and #choices or current
      end
    end
    Menu.offer("Start in the background", { { text.fitted(task, 200), "Bold" } }, choices, current)
  end)
end

---@param task string
---@param place AgentWorkbench.TaskPlace
---@param callback AgentWorkbench.Callback Gets the session once it has the task.
function M.start(task, place, callback)
  local method = place.worktree and "worktree.create" or "sessions.create"
  daemon.call(method, { cwd = vim.fn.getcwd(), agent = place.agent, wait = false }, function(session, problem)
    if problem then
      callback(nil, problem)
    else
      daemon.call("sessions.prompt", { session = session.id, text = task }, callback)
    end
  end)
end

return M
