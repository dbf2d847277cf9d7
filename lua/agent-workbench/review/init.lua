-- Opens reviews, and gives them their keys.
local Panel = require("agent-workbench.review.panel")
local changes = require("agent-workbench.review.changes")
local comments = require("agent-workbench.review.comments")
local daemon = require("agent-workbench.daemon")
local keys = require("agent-workbench.ui.keys")
local layout = require("agent-workbench.chat.layout")
local remote = require("agent-workbench.core.remote")
local turns = require("agent-workbench.session.turns")

local M = {}

---@type AgentWorkbench.Panel?
local current
--- Whether Neovim was started only for the review, as by `awb review`, so that closing the review quits it.
local is_standalone = false

--- In the list, shows the file under the cursor. In the diff, opens the file at that line, or loads a large one.
---@param panel AgentWorkbench.Panel
local function enter(panel)
  if not panel:is_in_diff() then
    panel:show(panel:index_at_cursor() or panel.index)
    vim.api.nvim_set_current_win(panel.tab.right)
  elseif panel.texts then
    daemon.ask("review.locate", panel:file_params({ line = panel.view:line_after() }), function(place)
      panel:go_to_origin()
      require("agent-workbench.chat.files").edit(remote.name(panel.place.host, place.path), place.line)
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

--- Goes to the next or the previous hunk. Past the file's last or first one, it goes on to the neighbouring file.
---@param panel AgentWorkbench.Panel
---@param step integer
local function move_hunk(panel, step)
  vim.api.nvim_set_current_win(panel:is_in_diff() and vim.api.nvim_get_current_win() or panel.tab.right)
  if not panel.view:move_by_hunks(step * vim.v.count1) and panel.review.files[panel.index + step] then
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
    panel.place,
    panel.review.source.session or panel.session,
    function(words)
      M.open(words, panel.place)
    end
  )
end

---@param panel AgentWorkbench.Panel
local function refresh(panel)
  daemon.call("review.refresh", { review = panel.review.id })
end

---@param panel AgentWorkbench.Panel
local function close(panel)
  if is_standalone then
    vim.cmd("confirm qall")
  else
    panel.tab:close()
  end
end

--- Each entry has a key, its description, the function that it calls with the panel, and a further argument for that.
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
  { "-", "Stage, unstage or keep this hunk", changes.stage },
  { "_", "Stage, unstage or keep this file", changes.stage, true },
  { "do", "Discard or revert this hunk", changes.revert },
  { "X", "Discard or revert this file", changes.revert, true },
  { "u", "Undo the last discard, revert or keep", changes.undo },
  { "cc", "Commit what is staged, or the session's work", changes.commit },
  { "U", "Switch between the unified view and side by side", Panel.toggle_view },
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

--- Opens a review in the place of any other, or goes to it if it is open already.
---@param source table The words that follow `awb review`, or a `Source` of the protocol.
---@param place? AgentWorkbench.Place
function M.open(source, place)
  local view, shown = layout.current(), open_panel()
  place = place or layout.current_place()
  -- The review's comments and texts go to this session, so it has to be on the same machine.
  local session = view and view.chat.host == place.host and view.chat.session and view.chat.session.id
    or shown and shown.place.host == place.host and shown.session
    or nil
  local params = { source = source, cwd = place.cwd, host = place.host, session = session, follow = true }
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
    -- The source may name a session on another machine than the tab's.
    local is_elsewhere = review.host ~= place.host
    place = is_elsewhere and { host = review.host, cwd = review.root } or place
    current = Panel.open(review, place, bind, current and current.chosen_view)
    current.session = not is_elsewhere and session or nil
  end)
end

--- With `options.standalone`, the key that closes the review quits Neovim.
---@param source? string|string[] The words that follow `awb review`.
---@param options? { standalone?: boolean }
function M.review(source, options)
  is_standalone = options and options.standalone or is_standalone and open_panel() ~= nil
  M.open(
    type(source) == "string" and vim.split(source, "%s+", { trimempty = true }) or source --[[@as string[] ]] or {}
  )
end

---@param options? { turn?: integer }
function M.diff_review(options)
  is_standalone = is_standalone and open_panel() ~= nil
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
    local params = { source = panel.review.source, cwd = panel.place.cwd, host = panel.place.host, follow = true }
    daemon.ask("review.open", params, function(review)
      if panel.tab:is_open() then
        panel:update(review)
      end
    end)
  end
end)

return M
