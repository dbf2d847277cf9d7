-- The Neovim half of workbench.ts: used as init.lua, it runs one scene.
local job = vim.json.decode(vim.env.BENCH_JOB)
local timing = dofile(vim.fs.dirname(vim.env.BENCH_INIT) .. "/timing.lua")
local now, sleep = timing.now, timing.sleep

local KEY_PAUSE_MS = 60

local began = now()
vim.opt.runtimepath:prepend(job.plugin)
vim.cmd.runtime({ "plugin/agent-workbench.lua" })
local workbench = require("agent-workbench")
workbench.setup({ attention = { notify_on_completion = false }, layout = { default = "buffer" } })
local load_ms = now() - began

---@param condition fun(): any
local function wait_for(condition)
  local start = now()
  repeat
    sleep(20)
    if now() - start > job.limit_ms then
      vim.cmd("cquit")
    end
  until condition()
end

---@return AgentWorkbench.Chat
local function ready_chat()
  workbench.new_session()
  local chat = require("agent-workbench.chat.layout").current().chat
  wait_for(function()
    return chat.session and chat.session.model
  end)
  return chat
end

local scenes = {}

function scenes.load()
  -- What is put off until Neovim is up counts too.
  local start = now()
  if vim.fn.exists("#agent-workbench#VimEnter") == 1 then
    vim.api.nvim_exec_autocmds("VimEnter", { group = "agent-workbench" })
  end
  return load_ms + now() - start
end

--- The longest that a key took to reach the buffer.
function scenes.typing()
  ready_chat()
  local longest = 0
  for key in job.text:gmatch(".") do
    local start, thread = now(), coroutine.running()
    local id
    id = vim.api.nvim_create_autocmd({ "TextChangedI", "TextChangedP" }, {
      callback = function()
        longest = math.max(longest, now() - start)
        vim.api.nvim_del_autocmd(id)
        vim.schedule_wrap(coroutine.resume)(thread)
      end,
    })
    vim.api.nvim_input(key)
    coroutine.yield()
    sleep(KEY_PAUSE_MS)
  end
  wait_for(function()
    return not job.text:find("^@") or vim.fn.pumvisible() == 1
  end)
  return longest
end

function scenes.streaming()
  local chats, thread = {}, coroutine.running()
  for index = 1, job.sessions do
    chats[index] = ready_chat()
  end
  if job.hidden then
    workbench.toggle_chat()
  end
  sleep(500)
  local running, cpu = #chats, timing.cpu_ms()
  vim.api.nvim_create_autocmd("User", {
    pattern = "AgentWorkbenchTurnEnded",
    callback = function()
      running = running - 1
      if running == 0 then
        vim.schedule_wrap(coroutine.resume)(thread)
      end
    end,
  })
  for _, chat in ipairs(chats) do
    require("agent-workbench.prompt").submit(chat, { text = "play:long", attachments = {} })
  end
  coroutine.yield()
  return timing.cpu_ms() - cpu
end

timing.report(function()
  return { ms = scenes[job.scene]() }
end)
