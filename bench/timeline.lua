-- The Neovim half of history.ts, used as init.lua: seeks with all panes open.
local job = vim.json.decode(vim.env.BENCH_JOB)
local timing = dofile(vim.fs.dirname(vim.env.BENCH_INIT) .. "/timing.lua")

vim.opt.runtimepath:prepend(job.plugin)
require("agent-workbench").setup({})

timing.report(function()
  local playhead, thread = require("agent-workbench.timeline.playhead"), coroutine.running()
  local wanted = job.steps
  require("agent-workbench").timeline()
  table.insert(playhead.panes, {
    is_open = function()
      return true
    end,
    draw = function(frame)
      if frame.playhead.step == wanted then
        wanted = nil
        vim.cmd.redraw()
        assert(coroutine.resume(thread))
      end
    end,
  })
  coroutine.yield()
  local times = {}
  for seek = 1, job.seeks do
    timing.sleep(10)
    -- Far from the last step each time, and all over the timeline.
    wanted = math.floor(seek * 0.618034 % 1 * job.steps) + 1
    local start = timing.now()
    playhead.seek(wanted)
    coroutine.yield()
    times[seek] = timing.now() - start
  end
  return times
end)
