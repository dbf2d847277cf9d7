-- The least a chat plugin can do, as the baseline for bench/editor.ts:
-- show the end of the saved session as plain text, and append what pi streams, 30 times a second.
local M = {}
local history, prompt_win, pi
local unread, pending = "", {}

---@param text string
local function append(text)
  vim.api.nvim_buf_set_text(history, -1, -1, -1, -1, vim.split(text, "\n"))
  vim.api.nvim_win_set_cursor(vim.fn.bufwinid(history), { vim.api.nvim_buf_line_count(history), 0 })
end

local function flush()
  append(table.concat(pending))
  pending = {}
end

---@param _ string?
---@param data string?
local function on_stdout(_, data)
  local lines = vim.split(unread .. (data or ""), "\n")
  unread = table.remove(lines)
  for _, line in ipairs(lines) do
    local event = vim.json.decode(line).assistantMessageEvent
    if event and event.type == "text_delta" then
      if #pending == 0 then
        vim.defer_fn(flush, 33)
      end
      table.insert(pending, event.delta)
    end
  end
end

local function continue()
  local path = vim.fn.glob("~/.pi/agent/sessions/*/*.jsonl")
  history = vim.api.nvim_get_current_buf()
  append(vim.json.decode(vim.fn.readfile(path, "", -1)[1]).message.content[1].text)
  pi = vim.system({ "pi", "--mode", "rpc", "--session", path }, { stdin = true, stdout = on_stdout })
  vim.cmd("botright 5new")
  prompt_win = vim.api.nvim_get_current_win()
  vim.keymap.set("i", "<CR>", function()
    pi:write(vim.json.encode({ type = "prompt", message = vim.api.nvim_get_current_line() }) .. "\n")
  end, { buffer = true })
end

function M.focus_chat_prompt()
  vim.api.nvim_set_current_win(prompt_win)
end

function M.setup()
  vim.api.nvim_create_user_command("AgentWorkbenchContinue", continue, {})
end

return M
