-- Searches the text of all sessions, and opens the match that the user picks.
local Menu = require("agent-workbench.ui.menu")
local daemon = require("agent-workbench.daemon")
local notify = require("agent-workbench.ui.notify")
local text = require("agent-workbench.core.text")

local M = {}

--- What the daemon has said about hosts that the running search leaves out.
---@type string?
local incomplete

---@param match AgentWorkbench.Match
---@return string
local function describe(match)
  return text.fitted(
    ("%s  turn %d: %s"):format(text.fitted(text.title_of(match), 24, true), match.turn, match.snippet),
    math.max(40, vim.o.columns - 8)
  )
end

---@param match AgentWorkbench.Match
local function open(match)
  daemon.ask("sessions.get", { session = match.session }, function(session)
    require("agent-workbench.session.open").switch_to(session)
    require("agent-workbench.session.open").open_turn(match.session, match.turn)
  end)
end

---@param words? string
function M.search(words)
  if not words then
    vim.ui.input({ prompt = "Search all sessions: " }, function(typed)
      if typed and typed:find("%S") then
        M.search(typed)
      end
    end)
    return
  end
  daemon.ask("search.query", { text = words }, function(matches)
    local remark = incomplete
    incomplete = nil
    vim.api.nvim_echo({}, false, {})
    if #matches == 0 then
      notify.info("Nothing found." .. (remark and " " .. remark or ""))
    else
      Menu.select(matches, { prompt = "Matches" .. (remark and " · " .. remark or ""), format_item = describe }, open)
    end
  end)
end

daemon.on("search.incomplete", function(notice)
  incomplete = notice.text
end)

daemon.on("search.progress", function(progress)
  vim.cmd.redraw()
  vim.api.nvim_echo({ { ("Indexing %s: %d of %d"):format(progress.what, progress.done, progress.total) } }, false, {})
end)

return M
