-- Buffer-local keys, and the `?` that lists them.
local M = {}

---@class AgentWorkbench.Binding
---@field key string|table|false A key, `{ key, modes = … }`, or a list of those.
---@field modes? string|string[] Unless the key names its own. Normal mode by default.
---@field desc string
---@field run function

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

--- The first key as the user would type it.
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
  local row, col = math.floor((vim.o.lines - #lines) / 2) - 2, math.floor((vim.o.columns - width) / 2) - 1
  local place = { relative = "editor", row = row, col = col, width = width, height = #lines, zindex = 70 }
  local win = vim.api.nvim_open_win(
    buf,
    true,
    vim.tbl_extend("error", place, { style = "minimal", border = "rounded", title = " Keys " })
  )
  local function close()
    pcall(vim.api.nvim_win_close, win, true)
  end
  for _, lhs in ipairs({ "q", "?", "<Esc>" }) do
    vim.keymap.set("n", lhs, close, { buffer = buf, nowait = true })
  end
  vim.api.nvim_create_autocmd("WinLeave", { buffer = buf, callback = vim.schedule_wrap(close) })
end

---@param buf integer
---@param bindings AgentWorkbench.Binding[]
function M.bind(buf, bindings)
  for _, binding in ipairs(bindings) do
    for _, key in ipairs(expand(binding.key, binding.modes or "n")) do
      vim.keymap.set(key.modes, key.lhs, binding.run, { buffer = buf, nowait = true, desc = binding.desc })
    end
  end
  vim.keymap.set("n", "?", function()
    show_help(bindings)
  end, { buffer = buf, desc = "List keys" })
end

return M
