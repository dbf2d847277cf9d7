-- The Neovim half of overview.ts, used as init.lua.
local job = vim.json.decode(vim.env.BENCH_JOB)
local timing = dofile(vim.fs.dirname(vim.env.BENCH_INIT) .. "/timing.lua")

--- The pauses between keys vary, so that keys also arrive while the list is being refreshed.
local PAUSES_MS = { 40, 73, 55, 91, 33 }

vim.opt.runtimepath:prepend(job.plugin)
require("agent-workbench").setup()

---@return integer?
local function preview_window()
  return vim.iter(vim.api.nvim_list_wins()):find(function(win)
    return vim.bo[vim.api.nvim_win_get_buf(win)].filetype == "agent-workbench-preview"
  end)
end

--- Returns the name of the previewed session. The title changes together with the text.
---@return string?
local function previewed()
  local win = preview_window()
  local title = win and vim.api.nvim_win_get_config(win).title
  return title and title[1] and title[1][1]:match("%S+")
end

---@type fun()?
local on_preview_changed

--- Presses a key after a pause, and returns the milliseconds from the end of that pause until another preview is drawn.
---@param key string
---@param pause_ms integer
---@return number
local function move(key, pause_ms)
  local due, thread = timing.now() + pause_ms, coroutine.running()
  timing.sleep(pause_ms)
  due = math.min(due, timing.now())
  local before = previewed()
  function on_preview_changed()
    if previewed() ~= before then
      on_preview_changed = nil
      vim.cmd.redraw()
      assert(coroutine.resume(thread, timing.now() - due))
    end
  end
  vim.api.nvim_input(key)
  return coroutine.yield()
end

---@param pid integer
---@return number
local function megabytes_of(pid)
  return table.concat(vim.fn.readfile(("/proc/%d/smaps_rollup"):format(pid)), " "):match("Pss:%s+(%d+)") / 1024
end

timing.report(function()
  local opening = timing.watch(require("agent-workbench").sessions, previewed)
  vim.api.nvim_buf_attach(vim.api.nvim_win_get_buf(assert(preview_window())), false, {
    on_lines = vim.schedule_wrap(function()
      if on_preview_changed then
        on_preview_changed()
      end
    end),
  })
  local moves = {}
  for index = 0, job.moves - 1 do
    local key = math.floor(index / (job.rows - 1)) % 2 == 0 and "<C-n>" or "<C-p>"
    local ms = move(key, PAUSES_MS[index % #PAUSES_MS + 1])
    table.insert(moves, { ms = ms, name = previewed() })
  end
  local megabytes = megabytes_of(vim.uv.os_getpid()) + megabytes_of(vim.uv.os_getppid())
  return { moves = moves, opening = opening.shown_ms, megabytes = megabytes }
end)
