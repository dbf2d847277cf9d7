-- Lets the user choose another machine, and a folder on it. The lists come from this machine's daemon, and wait for no host.
local Menu = require("agent-workbench.ui.menu")
local daemon = require("agent-workbench.daemon")
local discovery = require("agent-workbench.daemon.discovery")
local layout = require("agent-workbench.chat.layout")

local M = {}

local MAX_RECENT_FOLDERS = 8
local COMPLETION_TIMEOUT_MS = 2000

--- Calls back with the names of the configured hosts. A daemon that is too old to have any gives none.
---@param callback fun(names: string[])
function M.list(callback)
  daemon.call("hosts.list", {}, function(hosts)
    callback(vim.tbl_map(function(host)
      return host.name
    end, hosts or {}))
  end)
end

--- Offers the folders in which the host's latest sessions work, or has the user type one.
---@param host string
---@param on_chosen fun(place: AgentWorkbench.Place)
function M.choose_folder(host, on_chosen)
  ---@param cwd? string
  local function choose(cwd)
    if cwd and cwd:find("%S") then
      on_chosen({ host = host, cwd = vim.trim(cwd) })
    end
  end
  local function ask()
    vim.ui.input({ prompt = ("Folder on %s: "):format(host), default = "~/" }, choose)
  end
  daemon.ask("overview.folders", { host = host }, function(folders)
    local choices = vim.tbl_map(function(folder)
      return { folder, choose, folder }
    end, vim.list_slice(folders, 1, MAX_RECENT_FOLDERS))
    if choices[1] then
      table.insert(choices, { "Another folder…", ask })
      Menu.offer("Folder on " .. host, {}, choices)
    else
      ask()
    end
  end)
end

--- Completes `host=` or `dir=` on the command line, where no reply of the daemon can be taken, so `awb` is asked.
---@param typed string
---@param line string The whole command line.
---@return string[]
function M.complete(typed, line)
  local option, start = typed:match("^(%a+)=(.*)")
  local host = line:match("%shost=(%S+)") or not line:find("%snohost") and layout.current_place().host or nil
  local words
  if option == "dir" and not host then
    words = vim.fn.getcompletion(start, "dir")
  else
    local asked = option == "dir" and { "--host", host, "--dir", start } or { "--host", start }
    local found = vim.system({ discovery.awb, "complete", "--", "run", unpack(asked) }):wait(COMPLETION_TIMEOUT_MS)
    words = vim.split(found and found.stdout or "", "\n", { trimempty = true })
  end
  return vim.tbl_map(function(word)
    return option .. "=" .. vim.fn.escape(word:match("^[^\t]*"), ' \\|"')
  end, words)
end

return M
