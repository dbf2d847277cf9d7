-- Keeps unsent prompts on disk. This is the editor's job, because a draft has to be safe while no daemon runs.
-- Each chat has a file of its own, named for its directory and its Neovim process, so that none replaces another.
local config = require("agent-workbench.core.config")

local M = {}

--- A prompt that the daemon does not have.
---@class AgentWorkbench.Draft
---@field text string The text as it is typed in the prompt.
---@field attachments AgentWorkbench.Attachment[]
---@field id? string The id with which it was sent before. Sending it again with that id cannot run it twice.

local SAVE_DELAY_MS = 100
local folder = vim.fn.stdpath("state") .. "/agent-workbench/drafts"

--- The drafts of this editor's closed chats, by directory.
---@type table<string, { key: integer|string, drafts: AgentWorkbench.Draft[] }[]>
local left = vim.defaulttable(function()
  return {}
end)
--- For each file that is due to be written, the function that gives its drafts.
---@type table<string, fun(): AgentWorkbench.Draft[]>
local unsaved = {}

--- Returns what takes the place of a directory for the drafts of a project on a host.
---@param host string
---@param project? string Without one, the next chat on that host takes the drafts, whatever its project.
---@return string
function M.scope_on(host, project)
  return require("agent-workbench.core.remote").name(host, project or "")
end

---@return AgentWorkbench.Draft
function M.blank()
  return { text = "", attachments = {} }
end

---@param draft AgentWorkbench.Draft
---@return boolean
function M.is_blank(draft)
  return not draft.text:find("%S") and #draft.attachments == 0
end

--- Returns whether two drafts have the same text and images.
---@param a AgentWorkbench.Draft
---@param b AgentWorkbench.Draft
---@return boolean
function M.are_equal(a, b)
  return a.text == b.text and vim.deep_equal(a.attachments, b.attachments)
end

--- Returns a draft that the daemon will read as a message. A leading space keeps it from being read as a command.
---@param draft AgentWorkbench.Draft
---@return AgentWorkbench.Draft
function M.as_message(draft)
  return { text = draft.text:gsub("^[!/]", " %0"), attachments = draft.attachments }
end

--- Removes this very table from a list of drafts or attachments.
---@generic T
---@param list T[]
---@param item T
function M.remove(list, item)
  for index = #list, 1, -1 do
    if list[index] == item then
      table.remove(list, index)
    end
  end
end

---@param cwd string
---@return string
local function prefix_of(cwd)
  return vim.fn.sha256(cwd):sub(1, 16)
end

---@param cwd string
---@param key integer|string
---@return string
local function path_of(cwd, key)
  return ("%s/%s-%d-%s.json"):format(folder, prefix_of(cwd), vim.fn.getpid(), key)
end

---@return string
local function new_key()
  return ("%.0f"):format(vim.uv.hrtime())
end

--- A file holds the first draft's fields, and the others as a list in `more`.
---@param path string
---@param drafts AgentWorkbench.Draft[]
local function write(path, drafts)
  if not drafts[1] then
    os.remove(path)
    return
  end
  vim.fn.mkdir(folder, "p", "0700")
  local stored = vim.tbl_extend("error", drafts[1], { more = vim.list_slice(drafts, 2) })
  vim.fn.writefile({ vim.json.encode(stored) }, path .. ".new", "S")
  assert(os.rename(path .. ".new", path))
end

---@param path string
---@return AgentWorkbench.Draft[]
local function read(path)
  local stored = vim.json.decode(vim.fn.readfile(path)[1])
  return { { text = stored.text, attachments = stored.attachments, id = stored.id }, unpack(stored.more or {}) }
end

--- Writes every file that is due.
function M.save_now()
  local due = unsaved
  unsaved = {}
  for path, current in pairs(config.get("prompt.draft.enabled") and due or {}) do
    local saved, problem = pcall(write, path, current())
    if not saved then
      vim.notify_once("Agent Workbench: drafts cannot be saved. " .. problem, vim.log.levels.WARN)
    end
  end
end

---@param cwd string
---@param key integer|string
---@param current fun(): AgentWorkbench.Draft[] Called when the file is written.
function M.save_soon(cwd, key, current)
  if not next(unsaved) then
    vim.defer_fn(M.save_now, SAVE_DELAY_MS)
  end
  unsaved[path_of(cwd, key)] = current
end

--- Keeps the drafts of a chat that has closed for the next chat in that directory.
---@param cwd string
---@param key integer|string
---@param drafts AgentWorkbench.Draft[]
function M.release(cwd, key, drafts)
  M.save_soon(cwd, key, function()
    return drafts
  end)
  left[cwd][#left[cwd] + 1] = drafts[1] and { key = key, drafts = drafts } or nil
end

--- Keeps a draft that has no chat for the next chat in that directory.
---@param cwd string
---@param draft AgentWorkbench.Draft
function M.leave(cwd, draft)
  M.release(cwd, new_key(), not M.is_blank(draft) and { draft } or {})
end

--- Drops a draft of a closed chat, because it has reached the daemon after all.
---@param cwd string
---@param draft AgentWorkbench.Draft
function M.forget(cwd, draft)
  local kept = left[cwd]
  left[cwd] = {}
  for _, each in ipairs(kept) do
    M.remove(each.drafts, draft)
    M.release(cwd, each.key, each.drafts)
  end
end

--- Returns the files of editors that have ended, the newest first.
---@param cwd string
---@return string[]
local function orphans_of(cwd)
  local found = {}
  for name in vim.fs.dir(folder) do
    local pid = tonumber(name:match("^" .. prefix_of(cwd) .. "%-(%d+)%-%d+%.json$"))
    found[#found + 1] = pid and not vim.uv.kill(pid, 0) and folder .. "/" .. name or nil
  end
  table.sort(found, function(a, b)
    return vim.fn.getftime(a) > vim.fn.getftime(b)
  end)
  return found
end

--- Returns the drafts that a closed chat left in `cwd`, which are from now on kept under `key`.
---@param cwd string
---@param key integer|string
---@param from_others boolean Whether to take those of an editor that has ended, if this editor has left none.
---@return AgentWorkbench.Draft[]
function M.adopt(cwd, key, from_others)
  M.save_now()
  local own = table.remove(left[cwd])
  if own then
    os.rename(path_of(cwd, own.key), path_of(cwd, key))
    return own.drafts
  end
  for _, orphan in ipairs(from_others and config.get("prompt.draft.enabled") and orphans_of(cwd) or {}) do
    local parsed, drafts = pcall(read, orphan)
    -- Of two editors that try at once, only one can rename it.
    if parsed and os.rename(orphan, path_of(cwd, key)) then
      return drafts
    end
  end
  return {}
end

--- Keeps a text on disk while it is on its way, for the next editor in case this one ends first.
---@param scope string Takes the place of a directory.
---@param text string
---@return fun() release
function M.hold(scope, text)
  local key, held = new_key(), { { text = text, attachments = {} } }
  local function current()
    return held
  end
  M.save_soon(scope, key, current)
  return function()
    held = {}
    M.save_soon(scope, key, current)
  end
end

--- Removes a text that was left or held under `scope`, and returns it.
---@param scope string
---@return string?
function M.take(scope)
  local key = new_key()
  local draft = M.adopt(scope, key, true)[1]
  if draft then
    M.release(scope, key, {})
  end
  return draft and draft.text
end

return M
