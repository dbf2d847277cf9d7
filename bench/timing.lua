-- Clocks for the Neovim halves of the benchmarks, which run in a coroutine.
local M = {}

---@return number
function M.now()
  return vim.uv.hrtime() / 1e6
end

---@return number
function M.cpu_ms()
  local usage = assert(vim.uv.getrusage())
  return (usage.utime.sec + usage.stime.sec) * 1e3 + (usage.utime.usec + usage.stime.usec) / 1e3
end

---@param ms integer
function M.sleep(ms)
  local thread = coroutine.running()
  vim.defer_fn(function()
    assert(coroutine.resume(thread))
  end, ms)
  coroutine.yield()
end

--- Runs `act` once Neovim is up, writes what it returns for the other half, and quits.
---@param act fun(): table
function M.report(act)
  local function run()
    vim.fn.writefile({ vim.json.encode(act()) }, vim.json.decode(vim.env.BENCH_JOB).out)
    vim.cmd("qall!")
  end
  vim.api.nvim_create_autocmd("VimEnter", { callback = coroutine.wrap(run) })
end

return M
