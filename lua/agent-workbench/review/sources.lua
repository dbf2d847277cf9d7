-- Lets the user choose what to review.
local Menu = require("agent-workbench.ui.menu")
local daemon = require("agent-workbench.daemon")
local turns = require("agent-workbench.session.turns")

local M = {}

---@alias AgentWorkbench.OnSource fun(words: string[])

--- Returns a choice that asks the user for the words that follow `word` in the source.
---@param word string
---@param prompt string
---@param completion? string
---@return fun(on_source: AgentWorkbench.OnSource, place: AgentWorkbench.Place)
local function asking(word, prompt, completion)
  return function(on_source, place)
    vim.ui.input({ prompt = prompt, completion = not place.host and completion or nil }, function(text)
      if text then
        on_source({
          word,
          unpack(
            completion and { place.host and text or vim.fs.normalize(text) }
              or vim.split(text, "%s+", { trimempty = true })
          ),
        })
      end
    end)
  end
end

---@param on_source AgentWorkbench.OnSource
---@param place AgentWorkbench.Place
local function pick_commit(on_source, place)
  ---@param commit { revision: string, subject: string }
  ---@return string
  local function describe(commit)
    return commit.revision .. " " .. commit.subject:gsub("%c", " ")
  end
  daemon.ask("review.commits", place, function(commits)
    Menu.select(commits, { prompt = "Commit", format_item = describe }, function(commit)
      if commit then
        on_source({ "commit", commit.revision })
      end
    end)
  end)
end

---@param on_source AgentWorkbench.OnSource
---@param _ AgentWorkbench.Place
---@param session? string
local function pick_turn(on_source, _, session)
  ---@param id string
  local function pick(id)
    turns.pick(id, { prompt = "Show the changes of", first = "the whole session" }, function(turn)
      on_source({ "session", id, turn and tostring(turn) })
    end)
  end
  if session then
    pick(session)
  else
    turns.with_session(pick)
  end
end

---@type [string, string|function][]
local CHOICES = {
  { "Working tree", "working" },
  { "Staged", "staged" },
  { "What agents changed that you have not reviewed", "unreviewed" },
  { "The session, or a turn…", pick_turn },
  { "This branch against its base…", asking("branch", "Base (empty for the usual): ") },
  { "A pull request…", asking("pr", "Number (empty for this branch's): ") },
  { "A recent commit…", pick_commit },
  { "The last commits…", asking("commits", "How many: ") },
  { "A range…", asking("range", "A..B: ") },
  { "A patch file…", asking("patch", "File: ", "file") },
  { "git diff arguments…", asking("git", "git diff ") },
}

---@param place AgentWorkbench.Place
---@param session? string
---@param on_source AgentWorkbench.OnSource
function M.pick(place, session, on_source)
  ---@param choice [string, string|function]
  ---@return string
  local function label(choice)
    return choice[1]
  end
  Menu.select(CHOICES, { prompt = "Review", format_item = label }, function(choice)
    local how = choice and choice[2]
    if type(how) == "string" then
      on_source({ how })
    elseif how then
      how(on_source, place, session)
    end
  end)
end

return M
