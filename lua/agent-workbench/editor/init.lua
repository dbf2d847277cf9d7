-- Connects this editor to agents: it reports its state, answers calls, and follows changes on disk.
local background = require("agent-workbench.core.background")
local buffers = require("agent-workbench.editor.buffers")
local daemon = require("agent-workbench.daemon")
local notify = require("agent-workbench.ui.notify")
local report = require("agent-workbench.editor.report")
local state = require("agent-workbench.editor.state")
local unsaved = require("agent-workbench.editor.unsaved")

local api = vim.api

local HEARTBEAT_MS = 5000

local heartbeat = assert(vim.uv.new_timer())

---@param changed { session?: string, host?: string, paths: string[] }
local function follow_files(changed)
  local is_changed, mode = {}, require("agent-workbench.core.config").get("reload.mode")
  for _, path in ipairs(not changed.host and changed.paths or {}) do
    is_changed[path] = true
  end
  for _, buf in ipairs(buffers.all()) do
    local name = api.nvim_buf_get_name(buf)
    if is_changed[name] or is_changed[buffers.path(buf) or ""] then
      local short = vim.fs.basename(name)
      if not vim.uv.fs_stat(name) then
        notify.warn(short .. " was deleted; its buffer is kept.")
      elseif vim.bo[buf].modified and unsaved.can_merge(buf) then
        report.request_merge(buf, changed.session)
      elseif vim.bo[buf].modified then
        notify.warn(short .. " changed on disk; your unsaved text is kept.")
      elseif mode then
        -- A failing autocommand of another plugin must not keep the other buffers from being reloaded.
        local is_reloaded, problem = pcall(require("agent-workbench.editor.reload").reload, buf)
        if not is_reloaded then
          notify.warn(("Reloading %s gave an error: %s"):format(short, problem))
        elseif mode == "notify" then
          notify.info(short .. " was reloaded.")
        end
      end
    end
  end
  require("agent-workbench.core.events").emit("FilesChanged", changed)
end

---@param call { call: integer, method: string, params: table, deadline?: number }
local function answer(call)
  local seconds, microseconds = vim.uv.gettimeofday()
  if call.deadline and seconds * 1000 + microseconds / 1000 > call.deadline then
    return
  end
  local ok, result = pcall(require("agent-workbench.editor.calls")[call.method], call.params)
  -- The report goes ahead of the reply, so that the next call finds what this one did.
  report.now()
  daemon.tell("editor.reply", { call = call.call, [ok and "result" or "error"] = result })
end

--- How many calls and changed files wait until Neovim can take them.
local enqueued = 0

---@param handle fun(params: table)
---@param params table
local function enqueue(handle, params)
  enqueued = enqueued + 1
  background.run(function()
    enqueued = enqueued - 1
    handle(params)
  end)
end

--- A call that only looks keeps an agent going while the user is at a prompt, unless a change to a buffer is ahead of it.
---@param call { method: string, params: table }
---@return boolean
local function can_answer_at_once(call)
  if call.method == "read" then
    return enqueued == 0 and (not call.params.load or buffers.find(call.params.path) ~= nil)
  end
  return call.method == "state" or call.method == "diagnostics"
end

local group = api.nvim_create_augroup("agent-workbench.editor", {})

---@param events string|string[]
---@param act fun(event: { buf: integer, event: string, match: string })
---@param pattern? string
local function on(events, act, pattern)
  api.nvim_create_autocmd(events, { group = group, pattern = pattern, callback = act })
end

on({ "BufReadPost", "BufNewFile", "BufWritePost" }, function(event)
  if event.event ~= "BufWritePost" or event.match == api.nvim_buf_get_name(event.buf) then
    buffers.forget_path(event.buf)
    unsaved.remember_base(event.buf)
    vim.schedule(report.now)
  end
end)
on({ "BufUnload", "BufFilePost" }, function(event)
  unsaved.forget(event.buf)
  report.soon()
end)
on("ModeChanged", state.keep_selection, "[vV\22]*:[^vV\22]*")
on("WinLeave", function()
  state.file_window()
end)
on(
  { "CursorMoved", "CursorMovedI", "ModeChanged", "BufEnter", "WinEnter", "TextChanged", "DirChanged", "FocusGained" },
  report.soon
)
on("WinScrolled", function()
  if buffers.is_file(api.nvim_get_current_buf()) then
    report.soon()
  end
end)

for _, buf in ipairs(buffers.all()) do
  unsaved.adopt(buf)
end
state.recall_selection()
heartbeat:start(HEARTBEAT_MS, HEARTBEAT_MS, vim.schedule_wrap(report.now))
daemon.on("connected", report.now)
daemon.on_arrival("editor.call", function(call)
  if can_answer_at_once(call) then
    answer(call)
  else
    enqueue(answer, call)
  end
end)
daemon.on_arrival("files.changed", function(changed)
  enqueue(follow_files, changed)
end)
