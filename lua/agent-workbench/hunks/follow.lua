-- Keeps the hunks of each buffer up to date. The daemon gets only the lines that were edited, and answers with only the
-- hunks that differ. A buffer whose file has no unreviewed change is not followed at all.
local Signal = require("agent-workbench.core.signal")
local background = require("agent-workbench.core.background")
local buffers = require("agent-workbench.editor.buffers")
local config = require("agent-workbench.core.config")
local daemon = require("agent-workbench.daemon")
local marks = require("agent-workbench.hunks.marks")

local api = vim.api
local M = {}

local TYPING_PAUSE_MS = 100
--- Drawing stops for a moment after this long, so that a key never waits for hundreds of hunks.
local DRAW_SLICE_NS = 0.5e6

---@class AgentWorkbench.ShownHunk: AgentWorkbench.BufferHunk
---@field marks? integer[] The hunk's extmarks, once it is drawn.

---@class AgentWorkbench.Followed
---@field path string
---@field hunks AgentWorkbench.ShownHunk[]
---@field outdated integer[] Extmarks of hunks that are gone. They stay until their successors can be drawn.
---@field sent? integer How many lines the daemon has. Without it, the next call sends them all.
---@field lines integer How many lines the buffer has, according to the edits that it has reported.
---@field edited? { above: integer, below: integer } How many lines at each end are untouched since the last call.
---@field is_detached? boolean
---@field calls integer How many calls have no answer yet.
---@field timer uv.uv_timer_t

---@type table<integer, AgentWorkbench.Followed>
local followed = {}
--- What the user has chosen in place of the option `hunks.show`.
---@type "signs"|"full"|false|nil
local chosen

--- Emits when the number of hunks may have changed, in a buffer or anywhere else.
M.changed = Signal.new()

---@return "signs"|"full"|false
function M.style()
  if chosen == nil then
    return config.get("hunks.show")
  end
  return chosen
end

--- Returns a buffer's hunks, and whether their lines are those of its present text.
---@param buf integer
---@return AgentWorkbench.ShownHunk[], boolean
function M.hunks(buf)
  local state = followed[buf]
  return state and state.hunks or {}, state ~= nil and not state.is_detached and not state.edited and state.calls == 0
end

---@param buf integer
local function stop(buf)
  local state = followed[buf]
  if state then
    followed[buf] = nil
    state.timer:close()
    daemon.tell("hunks.unfollow", { path = state.path })
    if api.nvim_buf_is_valid(buf) then
      marks.erase(buf)
    end
    M.changed:emit()
  end
end

--- Draws the hunks that are not drawn yet, beginning with those on the screen.
---@param buf integer
---@param state AgentWorkbench.Followed
local function draw(buf, state)
  local hunks, is_current = M.hunks(buf)
  if followed[buf] ~= state or not is_current then
    return
  end
  marks.erase(buf, state.outdated)
  state.outdated = {}
  local style, deadline = M.style(), vim.uv.hrtime() + DRAW_SLICE_NS
  local top = buf == api.nvim_get_current_buf() and vim.fn.line("w0") or 1
  for _, is_urgent in ipairs(style and { true, false } or {}) do
    for _, hunk in ipairs(hunks) do
      if not hunk.marks and (not is_urgent or hunk.line + hunk.added >= top and hunk.line <= top + vim.o.lines) then
        if not is_urgent and vim.uv.hrtime() > deadline then
          background.defer(function()
            draw(buf, state)
          end, 1)
          return
        end
        hunk.marks = marks.draw(buf, hunk, style == "full")
      end
    end
  end
end

---@param state AgentWorkbench.Followed
---@param change { at: integer, remove: integer, hunks: AgentWorkbench.BufferHunk[], shift: integer }
local function apply(state, change)
  local hunks = vim.list_extend(vim.list_slice(state.hunks, 1, change.at), change.hunks)
  for index = change.at + 1, #state.hunks do
    local hunk = state.hunks[index]
    if index <= change.at + change.remove then
      vim.list_extend(state.outdated, hunk.marks or {})
    else
      hunk.line = hunk.line + change.shift
      hunks[#hunks + 1] = hunk
    end
  end
  state.hunks = hunks
end

--- Sends the daemon what has been edited, and shows the hunks that it answers with.
---@param buf integer
local function send(buf)
  local state = followed[buf]
  if not state or state.is_detached or not daemon.is_connected() then
    return
  end
  local count = api.nvim_buf_line_count(buf)
  local edited = state.edited or { above = 0, below = count }
  -- A buffer that loses all its lines still has one, which no edit reports.
  local splice = state.lines == count
      and state.sent
      and { at = edited.above, remove = state.sent - edited.above - edited.below }
    or nil
  local lines = api.nvim_buf_get_lines(buf, splice and edited.above or 0, count - (splice and edited.below or 0), false)
  state.sent, state.lines, state.edited, state.calls = count, count, nil, state.calls + 1
  daemon.call("hunks.follow", { path = state.path, lines = lines, splice = splice }, function(change, problem)
    state.calls = state.calls - 1
    if followed[buf] ~= state then
      return
    elseif change then
      change.remove = splice and change.remove or #state.hunks
      apply(state, change)
      draw(buf, state)
      if change.remove ~= #change.hunks then
        M.changed:emit()
      end
    elseif problem and splice or not problem and state.calls > 0 then
      state.sent = nil
      send(buf)
    else
      stop(buf)
    end
  end)
end

---@param buf integer
---@param path string
local function start(buf, path)
  local state = { path = path, hunks = {}, outdated = {}, lines = 0, calls = 0, timer = assert(vim.uv.new_timer()) }
  local send_later = background.wrap(function()
    send(buf)
  end)
  followed[buf] = state
  api.nvim_buf_attach(buf, false, {
    on_lines = function(_, _, _, first, last, new_last)
      if followed[buf] ~= state then
        return true
      end
      local edited = state.edited or { above = first, below = state.lines - last }
      edited.above, edited.below =
        math.min(edited.above, first), math.max(0, math.min(edited.below, state.lines - last))
      state.edited, state.lines = edited, state.lines + new_last - last
      state.timer:start(TYPING_PAUSE_MS, 0, send_later)
    end,
    on_detach = function()
      -- The buffer may only be reading its file again, so it is looked at once that is over.
      state.is_detached = true
      background.schedule(function()
        if followed[buf] == state then
          stop(buf)
          M.look_at({ buf })
        end
      end)
    end,
  })
end

--- Gives the daemon a buffer's present text, so that the next call about its file means the lines that the user sees.
---@param buf integer
function M.flush(buf)
  local path = buffers.is_file(buf) and buffers.size(buf) <= buffers.MAX_BYTES and buffers.path(buf)
  local state = followed[buf]
  if state and (state.is_detached or state.path ~= path) then
    stop(buf)
  end
  if path and not followed[buf] then
    start(buf, path)
  end
  send(buf)
end

--- Gives the daemon what has been typed in any followed buffer.
function M.flush_all()
  for buf, state in pairs(followed) do
    if state.edited then
      send(buf)
    end
  end
end

--- Follows those of the buffers whose files have unreviewed changes. It does nothing unless a daemon is connected.
---@param bufs integer[]
function M.look_at(bufs)
  local paths = {}
  for _, buf in ipairs(bufs) do
    paths[#paths + 1] = api.nvim_buf_is_valid(buf) and buffers.is_file(buf) and buffers.path(buf) or nil
  end
  if paths[1] and M.style() and daemon.is_connected() then
    daemon.call("hunks.among", { paths = paths }, function(found)
      for _, buf in pairs(vim.tbl_map(buffers.find, found or {})) do
        M.flush(buf)
      end
    end)
  end
end

--- Chooses how hunks are drawn in every buffer. With false, they are hidden and no buffer is followed.
---@param style "signs"|"full"|false
function M.set_style(style)
  chosen = style
  for buf, state in pairs(followed) do
    marks.erase(buf)
    for _, hunk in ipairs(state.hunks) do
      hunk.marks = nil
    end
    if style then
      draw(buf, state)
    else
      stop(buf)
    end
  end
  M.look_at(buffers.all())
end

api.nvim_create_autocmd({ "BufReadPost", "BufNewFile", "BufFilePost" }, {
  group = api.nvim_create_augroup("agent-workbench.hunks", {}),
  callback = function(event)
    if event.event == "BufFilePost" then
      stop(event.buf)
    end
    background.schedule(function()
      M.look_at({ event.buf })
    end)
  end,
})

daemon.on("hunks.changed", function(changed)
  local is_changed = {}
  for _, path in ipairs(changed.paths) do
    is_changed[path] = true
  end
  for _, buf in ipairs(buffers.all()) do
    if is_changed[buffers.path(buf) or ""] and (followed[buf] or M.style()) then
      M.flush(buf)
    end
  end
  M.changed:emit()
end)

daemon.on("connected", function()
  for buf in pairs(followed) do
    stop(buf)
  end
  M.look_at(buffers.all())
  M.changed:emit()
end)

require("agent-workbench.ui.highlights").install()

return M
