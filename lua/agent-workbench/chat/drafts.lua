-- Unsent prompts on disk. Each is its own file, named for its workspace and Neovim process, so none replaces another.
-- This is the editor's job, as a draft has to be safe while no daemon runs.
local config = require("agent-workbench.core.config")

local M = {}

---@alias AgentWorkbench.Draft { text: string, attachments: AgentWorkbench.Attachment[] }

local SAVE_DELAY_MS = 100
local folder = vim.fn.stdpath("state") .. "/agent-workbench/drafts"

--- The drafts of this editor whose chat has closed, by directory.
---@type table<string, { key: integer|string, draft: AgentWorkbench.Draft }[]>
local left = vim.defaulttable(function()
  return {}
end)
---@type table<string, fun(): AgentWorkbench.Draft>
local unsaved = {}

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

---@param draft AgentWorkbench.Draft
---@return boolean
local function is_blank(draft)
  return not draft.text:find("%S") and #draft.attachments == 0
end

local function save_all()
  local due = unsaved
  unsaved = {}
  for path, current in pairs(config.get("prompt.draft.enabled") and due or {}) do
    local draft = current()
    local saved, problem = pcall(function()
      if is_blank(draft) then
        os.remove(path)
        return
      end
      vim.fn.mkdir(folder, "p", "0700")
      vim.fn.writefile({ vim.json.encode(draft) }, path .. ".new", "S")
      assert(os.rename(path .. ".new", path))
    end)
    if not saved then
      vim.notify_once("Agent Workbench: drafts cannot be saved. " .. problem, vim.log.levels.WARN)
    end
  end
end

---@param cwd string
---@param key integer|string
---@param current fun(): AgentWorkbench.Draft
function M.save_soon(cwd, key, current)
  if not next(unsaved) then
    vim.defer_fn(save_all, SAVE_DELAY_MS)
  end
  unsaved[path_of(cwd, key)] = current
end

--- Its chat has closed: the next one in that directory takes it.
---@param cwd string
---@param key integer|string
---@param draft AgentWorkbench.Draft
function M.release(cwd, key, draft)
  M.save_soon(cwd, key, function()
    return draft
  end)
  left[cwd][#left[cwd] + 1] = not is_blank(draft) and { key = key, draft = draft } or nil
end

---@param cwd string
---@param text string
---@param attachments? AgentWorkbench.Attachment[]
function M.leave(cwd, text, attachments)
  M.release(cwd, ("%.0f"):format(vim.uv.hrtime()), { text = text, attachments = attachments or {} })
end

--- The files of editors that are gone, the newest first.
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

--- A draft that a closed chat or a finished editor left in `cwd`, which is from now on kept under `key`.
---@param cwd string
---@param key integer
---@param from_others boolean
---@return AgentWorkbench.Draft
function M.adopt(cwd, key, from_others)
  save_all()
  local own = table.remove(left[cwd])
  if own then
    os.rename(path_of(cwd, own.key), path_of(cwd, key))
    return own.draft
  end
  for _, orphan in ipairs(from_others and config.get("prompt.draft.enabled") and orphans_of(cwd) or {}) do
    local parsed, draft = pcall(function()
      return vim.json.decode(vim.fn.readfile(orphan)[1])
    end)
    -- Of two editors that try at once, only one can rename it.
    if parsed and os.rename(orphan, path_of(cwd, key)) then
      return draft
    end
  end
  return { text = "", attachments = {} }
end

vim.api.nvim_create_autocmd("VimLeavePre", {
  group = vim.api.nvim_create_augroup("agent-workbench.drafts", {}),
  callback = save_all,
})

return M
