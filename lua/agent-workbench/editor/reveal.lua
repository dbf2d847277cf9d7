-- Shows the user a place in a file, without taking the cursor or the window that they are in.
local state = require("agent-workbench.editor.state")
local windows = require("agent-workbench.ui.windows")

local api = vim.api
local M = {}

local namespace = api.nvim_create_namespace("agent-workbench.highlight")

---@param buf integer
---@return integer
local function window_for(buf)
  local current = api.nvim_get_current_win()
  local origin = vim.t.agent_workbench_origin
  local tab = origin and api.nvim_tabpage_is_valid(origin) and origin or api.nvim_get_current_tabpage()
  local wins = vim.tbl_filter(function(win)
    return not windows.is_float(win)
  end, api.nvim_tabpage_list_wins(tab))
  local showing = vim.iter(wins):find(function(win)
    return api.nvim_win_get_buf(win) == buf
  end)
  if showing then
    return showing
  end
  -- The current window keeps its buffer, because the user's next keys are meant for what they see.
  local free = vim.iter({ state.file_window() or -1, unpack(wins) }):find(function(win)
    local is_free = win ~= current and vim.list_contains(wins, win)
    return is_free
      and vim.bo[api.nvim_win_get_buf(win)].buftype == ""
      and not vim.wo[win].winfixbuf
      and not vim.wo[win].diff
  end)
  if not free then
    return api.nvim_open_win(
      buf,
      false,
      { split = "left", win = tab == api.nvim_get_current_tabpage() and -1 or wins[1] }
    )
  end
  windows.show(free, buf)
  return free
end

--- Shows a line of a buffer, and returns its window. With `at_top`, the line is near the top of that window.
---@param buf integer
---@param line? integer
---@param column? integer
---@param at_top? boolean
---@return integer win
function M.show_line(buf, line, column, at_top)
  local win = window_for(buf)
  if line and (win ~= api.nvim_get_current_win() or api.nvim_get_mode().mode == "n") then
    api.nvim_win_call(win, function()
      vim.cmd("normal! m'")
      vim.fn.cursor(line, column or 1)
      vim.cmd("normal! zv")
      vim.fn.winrestview({
        topline = math.max(1, vim.fn.line(".") - (at_top and 3 or math.floor(vim.fn.winheight(0) / 3))),
      })
    end)
  end
  return win
end

---@param buf integer
---@param first integer
---@param last integer
---@param label? string
function M.highlight(buf, first, last, label)
  local count = api.nvim_buf_line_count(buf)
  if first > count then
    error(("The buffer has only %d lines."):format(count), 0)
  end
  require("agent-workbench.ui.highlights").install()
  api.nvim_buf_set_extmark(buf, namespace, first - 1, 0, {
    end_row = math.min(last, count),
    hl_group = "AgentWorkbenchHighlight",
    hl_eol = true,
    virt_text = label and { { " ◂ " .. label:gsub("%c", " "), "AgentWorkbenchNote" } },
    hl_mode = "combine",
    strict = false,
  })
  M.show_line(buf, first)
end

function M.clear_highlights()
  for _, buf in ipairs(api.nvim_list_bufs()) do
    api.nvim_buf_clear_namespace(buf, namespace, 0, -1)
  end
end

-- Marks do not follow their text through a reload.
api.nvim_create_autocmd("BufReadPost", {
  callback = function(event)
    api.nvim_buf_clear_namespace(event.buf, namespace, 0, -1)
  end,
})

return M
