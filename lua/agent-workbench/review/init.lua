-- Opens reviews, and gives them their keys.
local Panel = require("agent-workbench.review.panel")
local changes = require("agent-workbench.review.changes")
local comments = require("agent-workbench.review.comments")
local daemon = require("agent-workbench.daemon")
local keys = require("agent-workbench.ui.keys")
local layout = require("agent-workbench.chat.layout")
local turns = require("agent-workbench.session.turns")

local M = {}

---@type AgentWorkbench.Panel?
local current

---@param panel AgentWorkbench.Panel
local function enter(panel)
  if not panel:side() then
    panel:show(panel:index_at_cursor() or panel.index)
    vim.api.nvim_set_current_win(panel.tab.right)
  elseif panel.texts then
    daemon.ask("review.locate", panel:reference({ line = vim.fn.line(".", panel.tab.right) }), function(place)
      panel:step_out()
      require("agent-workbench.chat.files").edit(place.path, place.line)
    end)
  elseif panel:file() then
    panel:show(panel.index, { whole = true })
  end
end

---@param panel AgentWorkbench.Panel
---@param step integer
local function move_file(panel, step)
  panel:show(panel.index + step * vim.v.count1)
end

--- Past the file's last hunk, on to the next file.
---@param panel AgentWorkbench.Panel
---@param step integer
local function move_hunk(panel, step)
  vim.api.nvim_set_current_win(panel:side() and vim.api.nvim_get_current_win() or panel.tab.right)
  local line = vim.fn.line(".")
  vim.cmd("silent! normal! " .. vim.v.count1 .. (step > 0 and "]c" or "[c"))
  if vim.fn.line(".") == line and panel.review.files[panel.index + step] then
    panel:show(panel.index + step)
  end
end

---@param panel AgentWorkbench.Panel
local function toggle_viewed(panel)
  local file = panel:file_at_cursor()
  if file then
    daemon.call(
      "review.view",
      { review = panel.review.id, path = file.path, staged = file.staged, viewed = not file.viewed }
    )
    panel:show(assert(panel:index_of(file)) + (file.viewed and 0 or 1))
  end
end

---@param panel AgentWorkbench.Panel
local function choose_source(panel)
  require("agent-workbench.review.sources").pick(
    panel.cwd,
    panel.review.source.session or panel.session,
    function(words)
      M.open(words, panel.cwd)
    end
  )
end

---@param panel AgentWorkbench.Panel
local function refresh(panel)
  daemon.call("review.refresh", { review = panel.review.id })
end

---@param panel AgentWorkbench.Panel
local function close(panel)
  panel.tab:close()
end

--- The key, what it does, and a function of the panel and of one more argument.
---@type [string|table, string, function, any?][]
local KEYS = {
  { "<CR>", "Show this file; in the diff, go to this line", enter },
  { "]f", "Next file", move_file, 1 },
  { "[f", "Previous file", move_file, -1 },
  { "]h", "Next hunk", move_hunk, 1 },
  { "[h", "Previous hunk", move_hunk, -1 },
  { "<Tab>", "Mark the file as viewed and go on; or unmark it", toggle_viewed },
  { { "a", modes = { "n", "x" } }, "Comment on this line or selection", comments.add },
  { "e", "Edit this comment", comments.edit },
  { "x", "Delete this comment", comments.delete },
  { "R", "Resolve this comment, or reopen it", comments.resolve },
  { "]c", "Next comment", comments.move, 1 },
  { "[c", "Previous comment", comments.move, -1 },
  { "C", "Browse the comments", comments.browse },
  { "Q", "Put the open comments in the quickfix list", comments.to_quickfix },
  { "<C-s>", "Send the open comments to the agent", comments.send },
  { "-", "Stage or unstage this hunk", changes.stage },
  { "_", "Stage or unstage this file", changes.stage, true },
  { "do", "Discard or revert this hunk", changes.revert },
  { "X", "Discard or revert this file", changes.revert, true },
  { "u", "Undo the last discard or revert", changes.undo },
  { "cc", "Commit what is staged", changes.commit },
  { "s", "Choose another source", choose_source },
  { "r", "Refresh", refresh },
  { "q", "Close", close },
}

---@param panel AgentWorkbench.Panel
---@param buf integer
local function bind(panel, buf)
  keys.bind(
    buf,
    vim.tbl_map(function(entry)
      local function run()
        entry[3](panel, entry[4])
      end
      return { key = entry[1], desc = entry[2], run = run }
    end, KEYS)
  )
end

---@return AgentWorkbench.Panel?
local function open_panel()
  return current and current.tab:is_open() and current or nil
end

---@param source table Its words, or the daemon's own form.
---@param cwd? string
function M.open(source, cwd)
  local view, shown = layout.current(), open_panel()
  local session = view and view.chat.session and view.chat.session.id or shown and shown.session
  local params = { source = source, cwd = cwd or vim.fn.getcwd(), session = session, follow = true }
  daemon.ask("review.open", params, function(review)
    shown = open_panel()
    if shown and shown.review.id == review.id then
      require("agent-workbench.ui.windows").stop_insert()
      vim.api.nvim_set_current_win(shown.tab.right)
      shown:update(review)
      return
    elseif shown then
      shown.tab:close()
    end
    current = Panel.open(review, bind)
    current.cwd, current.session = params.cwd, session
  end)
end

---@param source? string|string[] As after `awb review`.
function M.review(source)
  M.open(
    type(source) == "string" and vim.split(source, "%s+", { trimempty = true }) or source --[[@as string[] ]] or {}
  )
end

---@param options? { turn?: integer }
function M.diff_review(options)
  turns.with_session(function(session)
    M.open({ kind = "session", session = session, turn = options and options.turn })
  end)
end

daemon.on("review.changed", function(review)
  local panel = open_panel()
  if panel and panel.review.id == review.id then
    panel:update(review)
  end
end)

daemon.on("connected", function()
  local panel = open_panel()
  if panel then
    local params = { source = panel.review.source, cwd = panel.cwd, follow = true }
    daemon.ask("review.open", params, function(review)
      if panel.tab:is_open() then
        panel:update(review)
      end
    end)
  end
end)

return M
