-- The Neovim half of shell.ts: used as init.lua, it types commands into bash, in the worksheet or in :terminal.
local job = vim.json.decode(vim.env.BENCH_JOB)
local timing = dofile(vim.fs.dirname(vim.env.BENCH_INIT) .. "/timing.lua")
local sleep = timing.sleep

vim.opt.runtimepath:prepend(job.plugin)
local workbench = require("agent-workbench")
workbench.setup({ worksheet = { shell = "bash" }, layout = { default = "buffer" } })

---@param line string
---@return fun(): boolean
local function shows(line)
  return function()
    return vim.list_contains(vim.api.nvim_buf_get_lines(0, -61, -1, false), line)
  end
end

---@param keys string
---@return fun()
local function typing(keys)
  return function()
    vim.api.nvim_feedkeys(vim.keycode(keys), "t", false)
  end
end

---@return number
local function daemon_mb()
  local state = vim.fs.joinpath(vim.env.HOME, ".local/state/agent-workbench/daemon.json")
  local pid = vim.json.decode(table.concat(vim.fn.readfile(state))).pid
  return tonumber(vim.fn.system({ "ps", "-o", "rss=", "-p", tostring(pid) })) / 1024
end

---@return integer
local function interrupt_ms()
  local worksheet = assert(require("agent-workbench.chat.layout").current().chat.worksheet, "no worksheet")
  return timing.watch(typing("<C-c>"), function()
    return not worksheet:is_running()
  end).shown_ms
end

timing.report(function()
  -- Inside VimEnter, a terminal would not get its default 'scrollback'.
  sleep(100)
  if job.surface == "worksheet" then
    workbench.focus_terminal()
  else
    vim.cmd("terminal bash")
    vim.cmd.startinsert()
  end
  sleep(1000)
  timing.watch(typing("echo ready<CR>"), shows("ready"))
  sleep(3000)
  local seq = timing.watch(typing("seq 1000000<CR>"), shows("1000000"))
  local report = { seq_ms = seq.shown_ms, stall_ms = seq.stall_max_ms }

  if job.surface == "worksheet" then
    vim.api.nvim_input("sleep 100<CR>")
    sleep(1000)
    report.quiet_interrupt_ms = interrupt_ms()
    vim.api.nvim_input("yes<CR>")
    sleep(10000)
    report.early_mb = daemon_mb()
    sleep(20000)
    report.late_mb = daemon_mb()
    report.interrupt_ms = interrupt_ms()
  end
  return report
end)
