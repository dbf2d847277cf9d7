-- The Neovim half of hunks.ts, used as init.lua.
local job = vim.json.decode(vim.env.BENCH_JOB)
local timing = dofile(vim.fs.dirname(vim.env.BENCH_INIT) .. "/timing.lua")

--- The pauses between keys vary around the plugin's own, so that keys also arrive while it talks to the daemon.
local PAUSES_MS = { 20, 101, 40, 104, 20, 108, 60, 114, 125 }

vim.opt.runtimepath:prepend(job.plugin)
-- Colouring a long file costs far more than hunks do, and would hide their cost.
vim.cmd("syntax off | filetype off")
local workbench = require("agent-workbench")
workbench.setup({ hunks = { show = job.show } })

--- Types keys after a pause, and returns the milliseconds from the end of that pause until the screen shows them.
---@param keys string
---@param pause_ms integer
---@return number
local function press(keys, pause_ms)
  local due, thread = timing.now() + pause_ms, coroutine.running()
  timing.sleep(pause_ms)
  due = math.min(due, timing.now())
  vim.api.nvim_create_user_command("BenchShown", function()
    vim.cmd.redraw()
    local shown = timing.now()
    vim.schedule(function()
      assert(coroutine.resume(thread, shown - due))
    end)
  end, {})
  vim.api.nvim_input(keys .. "<Cmd>BenchShown<CR>")
  return coroutine.yield()
end

timing.report(function()
  require("agent-workbench.daemon").connect()
  press(":edit next.txt<CR>", 300)
  local opening = press(":edit plain.js<CR>", 300)
  local long = timing.watch(function()
    vim.cmd.edit("long.js")
  end, function()
    return workbench.hunk_count() == (job.show and job.hunks or 0)
  end)
  local times, most_cpu = {}, 0
  for index, key in ipairs(job.keys) do
    local cpu = timing.cpu_ms()
    times[index] = press(key, PAUSES_MS[index % #PAUSES_MS + 1])
    most_cpu = math.max(most_cpu, timing.cpu_ms() - cpu)
  end
  table.sort(times)
  vim.bo.modified = false
  return {
    slowest = times[#times],
    usual = times[math.ceil(#times / 2)],
    cpu = most_cpu,
    opening = opening,
    stall = long.stall_max_ms,
    shown = long.shown_ms,
  }
end)
