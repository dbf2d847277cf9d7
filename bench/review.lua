-- The Neovim half of review.ts, used as init.lua.
local job = vim.json.decode(vim.env.BENCH_JOB)
local timing = dofile(vim.fs.dirname(vim.env.BENCH_INIT) .. "/timing.lua")

vim.opt.runtimepath:prepend(job.plugin)
local workbench = require("agent-workbench")
workbench.setup({})

---@return boolean
local function is_listed()
  return vim.iter(vim.api.nvim_tabpage_list_wins(0)):any(function(win)
    return vim.fn.line("$", win) == job.files
  end)
end

timing.report(function()
  timing.sleep(200)
  local edit = timing.watch(function()
    vim.cmd.edit("mod0/part0.ts")
  end, vim.api.nvim_get_current_buf)
  local start = timing.now()
  vim.system({ "git", "diff", "--numstat" }):wait()
  local git_ms = timing.now() - start
  return vim.tbl_extend(
    "error",
    timing.watch(workbench.review, is_listed),
    { git_ms = git_ms, edit_stall_ms = edit.stall_max_ms }
  )
end)
