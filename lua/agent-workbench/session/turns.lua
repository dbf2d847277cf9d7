-- Finds the session and the turn that a command is about.
local Menu = require("agent-workbench.ui.menu")
local daemon = require("agent-workbench.daemon")
local layout = require("agent-workbench.chat.layout")
local notify = require("agent-workbench.ui.notify")

local M = {}

--- Calls `act` with the id of this tab's session, or else of the directory's newest.
---@param act fun(session: string)
function M.with_session(act)
  local view = layout.current()
  if view and view.chat.session then
    act(view.chat.session.id)
    return
  end
  daemon.call("sessions.list", { cwd = vim.fn.getcwd() }, function(sessions, problem)
    local newest = vim.iter(sessions or {}):find(function(session)
      return session.title ~= ""
    end)
    if newest then
      act(newest.id)
    else
      notify.error(problem or "There is no session in this directory.")
    end
  end)
end

--- Lets the user pick a turn, the newest first. Choosing `options.first`, which heads the list, gives no turn.
---@param session string
---@param options { prompt: string, first?: string }
---@param on_pick fun(turn?: integer)
function M.pick(session, options, on_pick)
  daemon.call("sessions.turns", { session = session }, function(turns, problem)
    if problem or #turns == 0 then
      notify.error(problem or "This session has no turn yet.")
      return
    end
    turns[#turns + 1] = options.first and { title = options.first }
    ---@param item { turn?: integer, title: string }
    ---@return string
    local function describe(item)
      return item.turn and ("turn %d: %s"):format(item.turn, item.title) or item.title
    end
    Menu.select(vim.iter(turns):rev():totable(), { prompt = options.prompt, format_item = describe }, function(item)
      on_pick(item.turn)
    end)
  end)
end

return M
