-- From the chat to the files that it names.
local Chat = require("agent-workbench.chat")
local layout = require("agent-workbench.chat.layout")
local notify = require("agent-workbench.ui.notify")
local placement = require("agent-workbench.chat.placement")
local windows = require("agent-workbench.ui.windows")

local api = vim.api
local M = {}

--- Shows a buffer where files are edited. Unless the chat stands at the side, it makes way.
---@param buf integer
function M.show_buffer(buf)
  windows.stop_insert()
  local view = layout.current()
  if view and view.kind ~= "side" then
    -- Straight from the history, so that <C-o> leads back to it.
    view.covered = view.kind == "buffer" and layout.is_intact(view) and buf or view.covered
    layout.hide(view)
  end
  api.nvim_set_current_win(placement.editing_window(view and { view.history_win, view.prompt_win }))
  if api.nvim_get_current_buf() ~= buf then
    vim.cmd("hide buffer " .. buf)
  end
end

---@param path string
---@param line? integer
---@param column? integer
function M.edit(path, line, column)
  local buf = vim.fn.bufadd(path)
  vim.bo[buf].buflisted = true
  require("agent-workbench.editor.reload").if_changed(buf)
  M.show_buffer(buf)
  if line then
    vim.fn.cursor(line, column or 1)
  end
end

--- The ways to read what is under the cursor as a reference, the likeliest first.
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
