-- Opens the files that a chat names.
local Chat = require("agent-workbench.chat")
local layout = require("agent-workbench.chat.layout")
local notify = require("agent-workbench.ui.notify")
local placement = require("agent-workbench.chat.placement")
local windows = require("agent-workbench.ui.windows")

local api = vim.api
local M = {}

--- Shows a buffer in a window where files are edited. Unless the chat stands at the side, it makes way.
---@param buf integer
---@param line? integer
---@param column? integer
function M.show_buffer(buf, line, column)
  windows.stop_insert()
  local view = layout.current()
  if view and view.kind == "buffer" and layout.is_intact(view) then
    -- The file takes the history's window, so that <C-o> leads back to it.
    api.nvim_set_current_win(view.history_win)
  else
    if view and view.kind ~= "side" then
      layout.hide(view)
    end
    api.nvim_set_current_win(placement.editing_window(view and { view.history_win, view.prompt_win }))
  end
  if not api.nvim_buf_is_loaded(buf) then
    -- Only a typed command can ask about a swap file and then go on: in a script, that question is an error.
    local jump = line and ([[+call\ cursor(%d,%d)]]):format(line, column or 1) or ""
    windows.feed(("<Cmd>hide edit %s #%d<CR>"):format(jump, buf))
    return
  end
  windows.show(0, buf)
  if view and view.kind == "buffer" then
    layout.hide(view)
  end
  if line then
    vim.fn.cursor(line, column or 1)
  end
end

--- Opens a file as :edit does, in a window that `show_buffer` chooses.
---@param path string
---@param line? integer
---@param column? integer
function M.edit(path, line, column)
  local buf = vim.fn.bufadd(vim.fn.fnamemodify(path, ":."))
  require("agent-workbench.editor.reload").if_changed(buf)
  M.show_buffer(buf, line, column)
  if api.nvim_buf_is_loaded(buf) then
    vim.bo[buf].buflisted = true
  end
end

--- Returns each way to read the text under the cursor as a reference to a file, the likeliest first.
---@return string[]
local function candidates()
  local row, column = vim.fn.getline("."), vim.fn.col(".")
  local found = {}
  for _, pattern in ipairs({
    '()@?"([^"]+"#?L?%d*)()',
    "()`([^`]+)`()",
    "()%[[^%]]*%]%(([^)]+)%)()",
    "()([^%s`'\"()<>%[%],;*]+)()",
  }) do
    for from, reference, to in row:gmatch(pattern) do
      found[#found + 1] = from <= column and column < to and (reference:gsub('"', "")) or nil
    end
  end
  -- On a step's heading the path may have spaces, and the cursor may be anywhere.
  found[#found + 1] = row:match("^%S+ %S+ %a+ (.-)  ") or row:match("^%S+ %S+ %a+ (.+)$")
  table.insert(found, vim.trim(row))
  return found
end

function M.goto_file_under_cursor()
  local chat = Chat.of_buffer(0)
  local worksheet = chat and chat:worksheet_in(api.nvim_get_current_buf())
  local roots = worksheet and worksheet:directories()
    or { chat and chat.session and chat.session.cwd or vim.fn.getcwd() }
  for _, reference in ipairs(candidates()) do
    local bare = reference:gsub("[.:!?]+$", "")
    local name, line, column = bare:match("^(.-):(%d+):?(%d*)")
    if not name then
      name, line = bare:match("^(.-)#L(%d+)")
    end
    name = name or bare
    for _, written in ipairs({ name, (name:gsub("^@", "")), (name:gsub("^[ab]/", "")) }) do
      for _, root in ipairs(roots) do
        local path = written:find("^[/~]") and vim.fn.fnamemodify(written, ":p") or root .. "/" .. written
        if written ~= "" and vim.uv.fs_stat(path) then
          M.edit(path, tonumber(line), tonumber(column or ""))
          return
        end
      end
    end
  end
  notify.info("There is no file under the cursor.")
end

return M
