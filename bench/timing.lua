-- Clocks for the Neovim halves of the benchmarks, which run in a coroutine.
local M = {}

local TICK_MS = 5
local job = vim.json.decode(vim.env.BENCH_JOB)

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

--- Times `action` until its result shows. A stall is how late a timer tick ran: how long a key would have waited.
---@param action fun()
---@param is_shown fun(): any
---@return table
function M.watch(action, is_shown)
  local start, cpu, stalls = M.now(), M.cpu_ms(), {}
  local last, shown_at = start, nil
  action()
  repeat
    M.sleep(TICK_MS)
    table.insert(stalls, math.max(0, M.now() - last - TICK_MS))
    last = M.now()
    shown_at = shown_at or (is_shown() and last or nil)
  until shown_at and last - shown_at > 500 or last - start > job.limit_ms
  table.sort(stalls)
  return {
    shown_ms = shown_at and math.floor(shown_at - start) or vim.NIL,
    stall_max_ms = math.floor(stalls[#stalls]),
    stall_p99_ms = math.ceil(stalls[math.ceil(#stalls * 0.99)] * 10) / 10,
    cpu_ms = math.floor(M.cpu_ms() - cpu),
  }
end

--- Runs `act` once Neovim is up, writes what it returns for the other half, and quits.
---@param act fun(): table
function M.report(act)
  local function run()
    vim.fn.writefile({ vim.json.encode(act()) }, job.out)
    vim.cmd("qall!")
  end
  vim.api.nvim_create_autocmd("VimEnter", { callback = coroutine.wrap(run) })
end

return M
