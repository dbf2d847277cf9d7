-- The one queue for all that the plugin does unasked: the daemon's messages, timers, and reactions to events.
-- Tasks run in order on the main loop, and wait for as long as Neovim cannot take a change of windows or buffers.
local M = {}

--- Neovim has no event for the end of a text lock, nor for that of a wait inside an autocommand.
local POLL_MS = 25

---@type table<integer, fun()>
local queue = {}
local first, last = 1, 0
local poll = assert(vim.uv.new_timer())
local is_own_prompt = false

--- Neovim checks the lock before it looks at the window, and offers no other way to ask about it.
---@return boolean
local function is_text_locked()
  return select(2, pcall(vim.api.nvim_win_hide, -1)):find("E565") ~= nil
end

--- Returns true in the command-line window, at a prompt or the command line, while an operator waits for its motion,
--- under a text lock, and while another plugin waits inside an autocommand, as formatters do on save.
---@return boolean
function M.is_blocked()
  local mode = vim.api.nvim_get_mode().mode
  return mode:find("^no") ~= nil
    or mode:find("^[r!]") ~= nil
    or vim.fn.getcmdwintype() ~= ""
    or vim.fn.getcmdtype() ~= "" and not is_own_prompt
    or vim.fn.state("x") ~= ""
    or is_text_locked()
end

local function drain()
  while first <= last do
    if M.is_blocked() then
      poll:start(POLL_MS, 0, vim.schedule_wrap(drain))
      return
    end
    local task = queue[first]
    queue[first], first = nil, first + 1
    local ran, problem = xpcall(task, debug.traceback)
    if not ran then
      -- One failing task must not hold up the others.
      vim.schedule(drain)
      error(problem, 0)
    end
  end
end

--- Runs `task` at once if nothing is in its way, and otherwise in its turn. Call it only on the main loop.
---@param task fun()
function M.run(task)
  last = last + 1
  queue[last] = task
  drain()
end

--- Like `vim.schedule`, but the task waits until Neovim can take it.
---@param task fun()
function M.schedule(task)
  vim.schedule(function()
    M.run(task)
  end)
end

--- Like `vim.schedule_wrap`, but the task waits until Neovim can take it.
---@param task function
---@return function
function M.wrap(task)
  return function(...)
    local arguments = vim.F.pack_len(...)
    M.schedule(function()
      task(vim.F.unpack_len(arguments))
    end)
  end
end

--- Like `vim.defer_fn`, but the task waits until Neovim can take it.
---@param task fun()
---@param delay_ms integer
function M.defer(task, delay_ms)
  vim.defer_fn(function()
    M.run(task)
  end, delay_ms)
end

--- Calls `prompt` as `pcall` does, and lets tasks go on while it waits for input, so that the screen stays current.
---@param prompt function
---@param ... any
---@return boolean, any
function M.continue_during(prompt, ...)
  is_own_prompt = true
  local ran, result = pcall(prompt, ...)
  is_own_prompt = false
  return ran, result
end

return M
