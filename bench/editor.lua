-- The Neovim half of editor.ts: used as init.lua, it acts as the user and times the main loop.
local job = vim.json.decode(vim.env.BENCH_JOB)
local timing = dofile(vim.fs.dirname(vim.env.BENCH_INIT) .. "/timing.lua")
local sleep = timing.sleep

-- True once a buffer in some window has `text` among its last lines.
---@param text string
---@return boolean?
local function is_shown(text)
  for _, win in ipairs(vim.api.nvim_tabpage_list_wins(0)) do
    local lines = vim.api.nvim_buf_get_lines(vim.api.nvim_win_get_buf(win), -41, -1, false)
    if table.concat(lines, "\n"):find(text, 1, true) then
      return true
    end
  end
end

---@param action fun()
---@param text string
---@return table
local function measure(action, text)
  return timing.watch(action, function()
    return is_shown(text)
  end)
end

---@param prompt string
local function type_prompt(prompt)
  vim.api.nvim_input("<C-\\><C-n>")
  sleep(100)
  require("agent-workbench").focus_chat_prompt()
  sleep(100)
  vim.api.nvim_input("<C-\\><C-n>A" .. prompt)
  sleep(300)
end

if job.loader then
  vim.loader.enable()
end
vim.opt.runtimepath:prepend(job.plugin)
require("agent-workbench").setup({})

timing.report(function()
  local result = {}
  sleep(200)
  result.resume = measure(function()
    vim.cmd("AgentWorkbenchContinue")
  end, job.resumed_text)
  if job.prompt and result.resume.shown_ms ~= vim.NIL then
    sleep(3000)
    type_prompt(job.prompt)
    result.stream = measure(function()
      vim.api.nvim_input("<CR>")
    end, job.streamed_text)
  end
  result.rss_mb = math.floor(vim.uv.resident_set_memory() / 2 ^ 20)
  return result
end)
