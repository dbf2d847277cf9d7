-- Names the paths of other machines. The same path often exists here too, so a host's path must never be used as it is.
-- Whatever opens, lists or hands on a path from the daemon first passes it through `name`, together with its host.
local M = {}

--- A directory, on this machine unless it has a host.
---@alias AgentWorkbench.Place { cwd: string, host?: string }

M.SCHEME = "awb://"

--- Returns the name under which this editor knows a file: its path, or for a host's file `awb://HOST/PATH`.
---@param host? string
---@param path string
---@return string
function M.name(host, path)
  return host and M.SCHEME .. host .. path:gsub("^/?", "/") or path
end

--- Undoes `name`.
---@param name string
---@return string? host, string path
function M.split(name)
  local host, path = name:match("^" .. M.SCHEME .. "([^/]+)(/.*)$")
  return host, path or name
end

--- Returns `words` as the user reads them about something on a host, which is `HOST:words`.
---@param host? string
---@param words string
---@return string
function M.label(host, words)
  return host and host .. ":" .. words or words
end

--- Returns the fields by which a quickfix entry names a file. A host's file is shown by a short label.
---@param place AgentWorkbench.Place
---@param path string
---@return { filename: string, module?: string }
function M.quickfix_file(place, path)
  local short = vim.startswith(path, place.cwd .. "/") and path:sub(#place.cwd + 2) or path
  return { filename = M.name(place.host, path), module = place.host and M.label(place.host, short) }
end

--- Returns the directory that a session's work belongs to. For a worktree, that is the one which it was made from.
---@param session AgentWorkbench.Session
---@return string?
function M.project_of(session)
  return session.worktree and session.worktree.origin or session.roots[1] and session.roots[1].path
end

--- Returns the message for something that cannot be done with a session or a file on a host.
---@param what string A subject and its verb, such as "Blame works".
---@param host string
---@return string
function M.only_local(what, host)
  return ("%s only on this machine, and this is on %s."):format(what, host)
end

local PATH_FIELDS = { "cwd", "file", "path", "paths", "outside", "main", "origin" }

--- Returns a session, a request or an event's data for the user's own code, which may know nothing of hosts.
--- If it has a host, the result is a copy in which every path is an `awb://` name.
---@generic T
---@param data T
---@return T
function M.for_user(data)
  local host = type(data) == "table" and data.host
  if not host then
    return data
  end
  ---@param value any
  ---@param is_path? boolean
  ---@return any
  local function renamed(value, is_path)
    if type(value) ~= "table" then
      return is_path and type(value) == "string" and M.name(host, value) or value
    end
    local copy = {}
    for key, each in pairs(value) do
      copy[key] = renamed(each, type(key) == "number" and is_path or vim.list_contains(PATH_FIELDS, key))
    end
    return copy
  end
  return renamed(data)
end

return M
