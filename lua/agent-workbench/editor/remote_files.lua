-- Shows a host's files in read-only buffers, which are named as core/remote.lua says and read through the daemon.
local config = require("agent-workbench.core.config")
local daemon = require("agent-workbench.daemon")
local keys = require("agent-workbench.ui.keys")
local notify = require("agent-workbench.ui.notify")
local reload = require("agent-workbench.editor.reload")
local remote = require("agent-workbench.core.remote")
local windows = require("agent-workbench.ui.windows")

local api = vim.api
local M = {}

--- Neovim's own commands on these keys would open the file of that name on this machine.
local FILE_KEYS = { "gf", "gF", "<C-w>f", "<C-w>F", "<C-w><C-f>", "<C-w>gf", "<C-w>gF" }

---@alias AgentWorkbench.RemoteFile { kind: "code"|"large", start: string }

--- The text that each buffer last had. It stays on the screen while :edit waits for the host, and if that fails.
---@type table<integer, string>
local texts = {}
--- The buffer that `load` is loading with a text that has only just arrived.
---@type integer?
local fresh
---@type table<string, AgentWorkbench.Session>
local sessions = {}

--- Marks a buffer as holding text from a host, so that the paths in it lead to that host's files.
---@param buf integer
---@param place? AgentWorkbench.Place Where a relative path starts. Without a host, the mark is removed.
function M.mark(buf, place)
  if not api.nvim_buf_is_valid(buf) then
    return
  elseif not (place and place.host) then
    for _, lhs in ipairs(M.place_of(buf) and FILE_KEYS or {}) do
      pcall(vim.keymap.del, { "n", "x" }, lhs, { buffer = buf })
    end
    vim.b[buf].agent_workbench_place = nil
    return
  end
  local function bind()
    local binding = keys.action(FILE_KEYS, "goto_file_under_cursor")
    for _, lhs in ipairs(M.place_of(buf) and FILE_KEYS or {}) do
      vim.keymap.set({ "n", "x" }, lhs, binding.run, { buffer = buf, desc = binding.desc })
    end
  end
  local is_new = not M.place_of(buf)
  vim.b[buf].agent_workbench_place = { host = place.host, cwd = place.cwd }
  if is_new then
    -- A filetype's plugin may map these keys too.
    api.nvim_create_autocmd("FileType", { buffer = buf, callback = bind })
    bind()
  end
end

--- Returns the place that a buffer was marked with.
---@param buf integer
---@return { host: string, cwd: string }?
function M.place_of(buf)
  return vim.b[buf].agent_workbench_place
end

--- Returns true if the current buffer is from a host, after telling the user that this cannot be done there.
---@param what string A subject and its verb, such as "Blame works".
---@return boolean
function M.refuses(what)
  local place = M.place_of(0)
  if place then
    notify.info(remote.only_local(what, place.host))
  end
  return place ~= nil
end

--- Notes a session through which files may be read, which saves looking for one.
---@param session AgentWorkbench.Session
function M.remember(session)
  sessions[session.id] = session.host and session or nil
end

--- Returns a session on `host` that has `path` in a root, since the daemon reads no other file. Without `path`, any does.
---@param host string
---@param path? string
---@return AgentWorkbench.Session?
local function session_with(host, path)
  return vim.iter(vim.tbl_values(sessions)):find(function(session)
    return session.host == host
      and (
        not path
        or vim.iter(session.roots):any(function(root)
          return root.available and vim.startswith(path, root.path:gsub("/?$", "/", 1))
        end)
      )
  end)
end

--- Calls back with a file's text, or with the reason why there is none. A file that does not exist gives neither.
---@param name string
---@param callback fun(file?: AgentWorkbench.RemoteFile, problem?: string)
function M.read(name, callback)
  local host, path = remote.split(name)
  ---@cast host string
  local function read()
    local session = session_with(host, path) or session_with(host)
    if not session then
      callback(nil, ("No session on %s has %s in its folders."):format(host, path))
      return
    end
    daemon.call("files.read", { session = session.id, path = path, plain = true }, function(file, problem)
      local is_binary = file and file.kind == "binary"
      callback(file and file.start and file, is_binary and vim.fs.basename(path) .. " is not text." or problem)
    end)
  end
  if session_with(host, path) then
    read()
    return
  end
  daemon.call("sessions.overview", {}, function(rows)
    vim.iter(rows or {}):each(M.remember)
    read()
  end)
end

--- Is called under :lockmarks, so that the quickfix list keeps its line numbers.
---@param buf integer
function M.fill(buf)
  windows.fill(buf, texts[buf] or vim.b[buf].agent_workbench_placeholder or "")
end

---@param buf integer
local function show(buf)
  reload.keeping_views(buf, function()
    vim.cmd(("lockmarks lua require('agent-workbench.editor.remote_files').fill(%d)"):format(buf))
  end)
  if texts[buf] then
    local _, path = remote.split(api.nvim_buf_get_name(buf))
    windows.set_filetype(buf, vim.filetype.match({ filename = path, buf = buf }) or "")
  end
end

---@param buf integer
---@param file AgentWorkbench.RemoteFile
local function keep_text(buf, file)
  texts[buf] = file.start:gsub("^\239\187\191", ""):gsub("\r\n", "\n")
  if file.kind == "large" then
    notify.warn(("Only the first megabyte of %s is shown."):format(vim.fs.basename(api.nvim_buf_get_name(buf))))
  end
end

--- A jump from the quickfix or location list found the buffer still empty, so the cursor goes to that entry now.
---@param buf integer
local function finish_jump(buf)
  for _, win in ipairs(vim.fn.win_findbuf(buf)) do
    local entry = vim
      .iter({ vim.fn.getloclist(win, { idx = 0, items = 0 }), vim.fn.getqflist({ idx = 0, items = 0 }) })
      :map(function(list)
        return list.items[list.idx]
      end)
      :find(function(item)
        return item.bufnr == buf
      end)
    if entry then
      vim.fn.win_execute(win, ("call cursor(%d, %d) | normal! zz"):format(entry.lnum, math.max(1, entry.col)))
    end
  end
end

--- Reads a buffer's file again. Its text stays until the new one has come, and also if that fails.
---@param buf integer
function M.refresh(buf)
  local name = api.nvim_buf_get_name(buf)
  M.read(name, function(file, problem)
    if not api.nvim_buf_is_loaded(buf) then
      return
    end
    local is_first = texts[buf] == nil
    problem = problem or remote.label(remote.split(name)) .. " does not exist."
    if file then
      keep_text(buf, file)
    elseif is_first then
      vim.b[buf].agent_workbench_placeholder = problem .. "\n:edit tries again."
    else
      notify.news("WARN", "The old text stays. " .. problem)
    end
    show(buf)
    if file and is_first then
      finish_jump(buf)
    end
  end)
end

--- Does the work of :edit for an `awb://` name. It returns at once, and the text follows.
---@param buf integer
function M.on_read(buf)
  local options, host, path = vim.bo[buf], remote.split(api.nvim_buf_get_name(buf))
  options.buftype, options.swapfile, options.undofile = "nowrite", false, false
  options.modeline, options.modifiable, options.filetype = false, false, ""
  vim.b[buf].agent_workbench_placeholder = host and ("Reading from %s…"):format(host)
    or ("A host's file is named %sHOST/PATH."):format(remote.SCHEME)
  -- :bdelete has removed the maps.
  vim.b[buf].agent_workbench_place = nil
  M.mark(buf, { host = host, cwd = vim.fs.dirname(path) })
  show(buf)
  if host and buf ~= fresh then
    M.refresh(buf)
  end
end

--- Returns the loaded buffer for a file that `read` has just given.
---@param name string
---@param file AgentWorkbench.RemoteFile
---@return integer
function M.load(name, file)
  local buf = vim.fn.bufadd(name)
  keep_text(buf, file)
  fresh, vim.bo[buf].swapfile = buf, false
  vim.fn.bufload(buf)
  fresh = nil
  show(buf)
  return buf
end

local group = api.nvim_create_augroup("agent-workbench.remote-files", {})
-- A jump from the quickfix window reuses only a window of an ordinary buffer, and would otherwise split for every file.
api.nvim_create_autocmd({ "WinEnter", "BufWinEnter" }, {
  group = group,
  callback = function()
    local kind = vim.bo.buftype == "quickfix" and "" or "nowrite"
    for buf in pairs(texts) do
      if api.nvim_buf_is_loaded(buf) and vim.bo[buf].buftype ~= kind then
        vim.bo[buf].buftype = kind
      end
    end
  end,
})
api.nvim_create_autocmd("BufWipeout", {
  group = group,
  callback = function(event)
    texts[event.buf] = nil
  end,
})

daemon.on("session.deleted", function(deleted)
  sessions[deleted.session] = nil
end)

daemon.on("files.changed", function(changed)
  local names = changed.host and config.get("reload.mode") and remote.for_user(changed).paths or {}
  for buf in pairs(texts) do
    if api.nvim_buf_is_loaded(buf) and vim.list_contains(names, api.nvim_buf_get_name(buf)) then
      M.refresh(buf)
    end
  end
end)

return M
