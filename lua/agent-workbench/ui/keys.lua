-- Maps keys in a buffer, along with the `?` that lists them.
local background = require("agent-workbench.core.background")
local windows = require("agent-workbench.ui.windows")

local M = {}

---@class AgentWorkbench.Binding
---@field key string|table|false A key, `{ key, modes = … }`, or a list of those.
---@field modes? string|string[] These apply unless the key names its own. The default is Normal mode.
---@field desc string
---@field run function

---@type AgentWorkbench.Binding
M.CLOSE = {
  key = "q",
  desc = "Close",
  run = function()
    vim.cmd("silent! close")
  end,
}

--- Returns a binding that runs an entry of the action table, and takes its description from there.
---@param key string|table|false
---@param name string
---@param modes? string|string[]
---@return AgentWorkbench.Binding
function M.action(key, name, modes)
  local actions = require("agent-workbench.core.actions")
  local function run()
    actions.run(name)
  end
  return { key = key, modes = modes, desc = actions.by_name[name].desc, run = run }
end

--- Returns a binding whose key keeps its usual meaning unless `act` returns true.
---@param key string
---@param modes string|string[]
---@param desc string
---@param act fun(): boolean?
---@return AgentWorkbench.Binding
function M.overlay(key, modes, desc, act)
  local function run()
    if not act() then
      windows.feed((vim.v.count > 0 and vim.fn.mode() == "n" and vim.v.count or "") .. key)
    end
  end
  return { key = key, modes = modes, desc = desc, run = run }
end

--- Maps <C-h> and its like to move between windows, and at the edge of the editor on to the next tmux pane.
---@param buf integer
local function bind_window_moves(buf)
  for letter, flag in pairs({ h = "-L", j = "-D", k = "-U", l = "-R" }) do
    vim.keymap.set("n", "<C-" .. letter .. ">", function()
      local before = vim.api.nvim_get_current_win()
      vim.cmd.wincmd(letter)
      if vim.api.nvim_get_current_win() == before and vim.env.TMUX then
        vim.system({ "tmux", "select-pane", flag, "-t", vim.env.TMUX_PANE })
      end
    end, { buffer = buf, desc = "Move to the next window or tmux pane" })
  end
end

---@param key string|table|false
---@param modes string|string[]
---@return { lhs: string, modes: string|string[] }[]
local function expand(key, modes)
  if type(key) == "string" then
    return { { lhs = key, modes = modes } }
  end
  local all = {}
  for _, item in ipairs(key or {}) do
    vim.list_extend(all, expand(item, key and key.modes or modes))
  end
  return all
end

--- Returns every key that the bindings map.
---@param bindings AgentWorkbench.Binding[]
---@return string[]
function M.all_of(bindings)
  local all = {}
  for _, binding in ipairs(bindings) do
    for _, key in ipairs(expand(binding.key, "n")) do
      table.insert(all, key.lhs)
    end
  end
  return all
end

--- Returns a binding's first key as the user would type it.
---@param key string|table|false
---@return string
function M.label(key)
  local first = expand(key, "n")[1]
  local leader = vim.fn.keytrans(vim.g.mapleader or "\\"):gsub("%%", "%%%%")
  return first and first.lhs:gsub("<[Ll]eader>", leader) or "(no key)"
end

---@param bindings AgentWorkbench.Binding[]
local function show_help(bindings)
  local lines, width = {}, 0
  for _, binding in ipairs(bindings) do
    table.insert(lines, (" %-12s %s "):format(M.label(binding.key), binding.desc))
    width = math.max(width, vim.fn.strdisplaywidth(lines[#lines]))
  end
  local buf = vim.api.nvim_create_buf(false, true)
  vim.api.nvim_buf_set_lines(buf, 0, -1, false, lines)
  vim.bo[buf].modifiable, vim.bo[buf].bufhidden = false, "wipe"
  vim.b[buf].agent_workbench_keys = true
  local place = windows.centred(width, #lines, "Keys")
  place.zindex = 70
  local win = vim.api.nvim_open_win(buf, true, place)
  local look = { wrap = true, linebreak = true, breakindent = true, breakindentopt = "shift:13", foldenable = false }
  windows.set_options(win, look)
  vim.api.nvim_win_set_config(win, windows.centred(width, vim.api.nvim_win_text_height(win, {}).all, "Keys"))
  local function close()
    pcall(vim.api.nvim_win_close, win, true)
  end
  for _, lhs in ipairs({ "q", "?", "<Esc>" }) do
    vim.keymap.set("n", lhs, close, { buffer = buf, nowait = true })
  end
  vim.api.nvim_create_autocmd("WinLeave", { buffer = buf, callback = background.wrap(close) })
end

---@param buf integer
---@param bindings AgentWorkbench.Binding[]
---@param help_key? "g?" Give it for text that the user may search, and `?` then keeps its meaning.
function M.bind(buf, bindings, help_key)
  for _, binding in ipairs(bindings) do
    for _, key in ipairs(expand(binding.key, binding.modes or "n")) do
      vim.keymap.set(key.modes, key.lhs, binding.run, { buffer = buf, nowait = true, desc = binding.desc })
    end
  end
  if require("agent-workbench.core.config").get("tmux_navigation") then
    bind_window_moves(buf)
  end
  for _, lhs in ipairs({ "g?", help_key or "?" }) do
    vim.keymap.set("n", lhs, function()
      show_help(bindings)
    end, { buffer = buf, desc = "List keys" })
  end
end

return M
