-- The Neovim half of hosts.ts, used as init.lua: it opens the only session from the overview, and types in its prompt.
local job = vim.json.decode(vim.env.BENCH_JOB)
local timing = dofile(vim.fs.dirname(vim.env.BENCH_INIT) .. "/timing.lua")

vim.opt.runtimepath:prepend(job.plugin)
require("agent-workbench").setup()

--- Returns a test of whether a window shows `text` near its end, either in the overview's preview or outside it.
---@param text string
---@param in_preview boolean
---@return fun(): boolean
local function shows(text, in_preview)
  return function()
    return vim.iter(vim.api.nvim_list_wins()):any(function(win)
      local buf = vim.api.nvim_win_get_buf(win)
      local last = table.concat(vim.api.nvim_buf_get_lines(buf, -41, -1, false), "\n")
      return (vim.bo[buf].filetype == "agent-workbench-preview") == in_preview and last:find(text, 1, true) ~= nil
    end)
  end
end

--- Types each character after a pause, and returns the milliseconds from the end of each pause until it is in the buffer.
---@param text string
---@return number[]
local function type_slowly(text)
  local thread, delays, due = coroutine.running(), {}, nil
  vim.api.nvim_buf_attach(0, false, {
    on_lines = vim.schedule_wrap(function()
      if due then
        table.insert(delays, timing.now() - due)
        due = nil
        assert(coroutine.resume(thread))
      end
    end),
  })
  for character in text:gmatch(".") do
    local planned = timing.now() + 37
    timing.sleep(37)
    due = math.min(planned, timing.now())
    vim.api.nvim_input(character)
    coroutine.yield()
  end
  return delays
end

timing.report(function()
  local preview = timing.watch(require("agent-workbench").sessions, shows("parser", true))
  local opening = timing.watch(function()
    vim.api.nvim_input("<CR>")
  end, shows("END-OF-HISTORY", false))
  local report = { preview = preview.shown_ms, opening = opening.shown_ms }
  if job.word then
    require("agent-workbench").focus_chat_prompt()
    timing.sleep(100)
    report.streaming = timing.watch(function()
      vim.api.nvim_input("<C-\\><C-n>Aplay:" .. job.word .. "<CR>")
    end, shows(job.word:upper(), false)).shown_ms
    vim.api.nvim_input("<C-\\><C-n>A")
    timing.sleep(100)
    report.keys = type_slowly(job.typed)
  end
  return report
end)
