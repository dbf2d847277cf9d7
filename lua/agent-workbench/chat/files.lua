-- Opens the files that a chat names.
local Chat = require("agent-workbench.chat")
local layout = require("agent-workbench.chat.layout")
local notify = require("agent-workbench.ui.notify")
local placement = require("agent-workbench.chat.placement")
local remote = require("agent-workbench.core.remote")
local remote_files = require("agent-workbench.editor.remote_files")
local windows = require("agent-workbench.ui.windows")

local api = vim.api
local M = {}

local NO_FILE = "There is no file under the cursor."

---@alias AgentWorkbench.Target { name: string, line?: integer, column?: integer }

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

--- Opens the first of a host's files that exists, unless the user has gone elsewhere meanwhile.
--- All are asked for at once, so that it takes one round trip.
---@param targets AgentWorkbench.Target[]
---@param if_missing string
local function edit_remote(targets, if_missing)
  local from, replies, is_settled = api.nvim_get_current_buf(), {}, false
  local function settle()
    local problem
    for index, target in ipairs(targets) do
      local reply = replies[index]
      if not reply then
        return
      elseif reply.file then
        is_settled = true
        local buf = remote_files.load(target.name, reply.file)
        M.show_buffer(buf, target.line, target.column)
        vim.bo[buf].buflisted = true
        return
      end
      problem = problem or reply.problem
    end
    notify.info(problem or if_missing)
  end
  for index, target in ipairs(targets) do
    remote_files.read(target.name, function(file, problem)
      replies[index] = { file = file, problem = problem }
      if not is_settled and api.nvim_get_current_buf() == from then
        settle()
      end
    end)
  end
end

--- Opens a file as :edit does, in a window that `show_buffer` chooses.
---@param path string A result of `remote.name`.
---@param line? integer
---@param column? integer
function M.edit(path, line, column)
  if remote.split(path) then
    local if_missing = remote.label(remote.split(path)) .. " does not exist."
    edit_remote({ { name = path, line = line, column = column } }, if_missing)
    return
  end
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

--- Returns the files that the text under the cursor may name, the likeliest first.
---@param roots string[]
---@param host? string
---@return AgentWorkbench.Target[]
local function targets_in(roots, host)
  local targets, seen = {}, {}
  for _, reference in ipairs(candidates()) do
    local bare = reference:gsub("[.:!?]+$", "")
    local name, line, column = bare:match("^(.-):(%d+):?(%d*)")
    if not name then
      name, line = bare:match("^(.-)#L(%d+)")
    end
    name = name or bare
    for _, written in ipairs({ name, (name:gsub("^@", "")), (name:gsub("^[ab]/", "")) }) do
      for _, root in ipairs(written ~= "" and roots or {}) do
        local path = written:find("^/") and written or root .. "/" .. written
        path = host and remote.name(host, vim.fs.normalize(path, { expand_env = false }))
          or written:find("^[/~]") and vim.fn.fnamemodify(written, ":p")
          or path
        targets[#targets + 1] = not seen[path]
            and { name = path, line = tonumber(line), column = tonumber(column or "") }
          or nil
        seen[path] = true
      end
    end
  end
  return targets
end

function M.goto_file_under_cursor()
  local chat, place = Chat.of_buffer(0), remote_files.place_of(0)
  local worksheet = chat and chat:worksheet_in(api.nvim_get_current_buf())
  local host = chat and chat.host or place and place.host
  local roots = worksheet and worksheet:directories()
    or { chat and chat.session and chat.session.cwd or place and place.cwd or vim.fn.getcwd() }
  -- Until a chat has its session, no folder on its host is known.
  roots = chat and host and not chat.session and {} or roots
  -- In a host's file, as in a local one, a path may also start at the project's folder.
  local current = not chat and host and layout.current_chat()
  roots[#roots + 1] = current and current.host == host and current.session and current.session.cwd or nil
  local targets = targets_in(roots, host)
  local found = not host and vim.iter(targets):find(function(target)
    return vim.uv.fs_stat(target.name)
  end)
  if found then
    M.edit(found.name, found.line, found.column)
  elseif host and targets[1] then
    edit_remote(targets, NO_FILE)
  else
    notify.info(NO_FILE)
  end
end

return M
