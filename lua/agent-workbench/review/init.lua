-- Opens reviews, and gives them their keys.
local Panel = require("agent-workbench.review.panel")
local daemon = require("agent-workbench.daemon")
local hunks = require("agent-workbench.review.hunks")
local keys = require("agent-workbench.keys")
local notify = require("agent-workbench.notify")
local turns = require("agent-workbench.turns")

local M = {}

local REFRESH_DELAY_MS = 100

---@type AgentWorkbench.Panel?
local current

---@param panel AgentWorkbench.Panel
---@return boolean
local function in_list(panel)
  return vim.api.nvim_get_current_win() == panel.list_win
end

---@param panel AgentWorkbench.Panel
local function go_to_line(panel)
  local line = vim.fn.line(".", panel.tab.right)
  daemon.ask("review.locate", panel:reference({ line = line }), function(place)
    panel.tab:close()
    require("agent-workbench.chat.navigation").edit(place.path, place.line)
  end)
end

---@param panel AgentWorkbench.Panel
local function enter(panel)
  local file = panel:file()
  if in_list(panel) then
    panel:show(vim.fn.line("."))
    vim.api.nvim_set_current_win(panel.tab.right)
  elseif panel.texts then
    go_to_line(panel)
  elseif file then
    panel:show(panel.index, { whole = true })
  end
end

---@param panel AgentWorkbench.Panel
---@param hunk? table
local function revert(panel, hunk)
  daemon.call("review.revert", panel:reference({ hunk = hunk }), function(plan, problem)
    local conflict = plan and plan.conflicts[1]
    if problem or conflict then
      notify.error(problem or conflict.path .. ": " .. conflict.reason)
    else
      notify.info("Reverted. u undoes it.")
    end
    panel:refresh()
  end)
end

---@param panel AgentWorkbench.Panel
local function revert_hunk(panel)
  local side = vim.api.nvim_get_current_win() == panel.tab.left and "before" or "after"
  local hunk = panel.texts and not in_list(panel) and hunks.at(panel.texts, side, vim.fn.line("."))
  if hunk then
    revert(panel, vim.tbl_extend("error", hunk, { version = panel.texts.version }))
  else
    notify.info("The cursor is on no change.")
  end
end

---@param panel AgentWorkbench.Panel
local function revert_file(panel)
  if in_list(panel) and vim.fn.line(".") ~= panel.index then
    if not panel.review.files[vim.fn.line(".")] then
      return
    end
    panel:show(vim.fn.line("."))
  end
  if panel:file() then
    revert(panel)
  end
end

---@param panel AgentWorkbench.Panel
local function choose_turn(panel)
  turns.pick(panel.source.session, { prompt = "Show the changes of", first = "the whole session" }, function(turn)
    M.open({ kind = "session", session = panel.source.session, turn = turn })
  end)
end

---@param step integer
---@return fun(panel: AgentWorkbench.Panel)
local function move_file(step)
  return function(panel)
    panel:show(panel.index + step)
  end
end

---@param motion string
---@return fun(panel: AgentWorkbench.Panel)
local function move_hunk(motion)
  return function(panel)
    vim.api.nvim_set_current_win(panel.tab.right)
    vim.cmd("silent! normal! " .. motion)
  end
end

---@param panel AgentWorkbench.Panel
local function undo(panel)
  require("agent-workbench.rewind").undo(panel.source.session)
end

---@param panel AgentWorkbench.Panel
local function close(panel)
  panel.tab:close()
end

---@type [string, string, fun(panel: AgentWorkbench.Panel)][]
local KEYS = {
  { "<CR>", "Show this file; in the diff, go to this line", enter },
  { "]f", "Next file", move_file(1) },
  { "[f", "Previous file", move_file(-1) },
  { "]h", "Next hunk", move_hunk("]c") },
  { "[h", "Previous hunk", move_hunk("[c") },
  { "do", "Revert this hunk", revert_hunk },
  { "X", "Revert this file", revert_file },
  { "u", "Undo the last revert or rewind", undo },
  { "s", "Choose a turn, or the whole session", choose_turn },
  { "r", "Refresh", Panel.refresh },
  { "q", "Close", close },
}

---@param panel AgentWorkbench.Panel
---@param buf integer
local function bind(panel, buf)
  keys.bind(
    buf,
    vim.tbl_map(function(entry)
      local function run()
        entry[3](panel)
      end
      return { key = entry[1], desc = entry[2], run = run }
    end, KEYS)
  )
end

---@param source table
function M.open(source)
  daemon.ask("review.files", { source = source }, function(review)
    if current then
      current.tab:close()
    end
    current = Panel.open(source, review, bind)
  end)
end

---@param options? { turn?: integer }
function M.diff_review(options)
  turns.with_session(function(session)
    M.open({ kind = "session", session = session, turn = options and options.turn })
  end)
end

local refresh_timer = assert(vim.uv.new_timer())

daemon.on("files.changed", function(changed)
  local panel = current
  if panel and panel.tab:is_open() and changed.session == panel.source.session then
    refresh_timer:start(
      REFRESH_DELAY_MS,
      0,
      vim.schedule_wrap(function()
        panel:refresh()
      end)
    )
  end
end)

return M
