-- Provides the @mentions whose text only the editor has, and writes a mention of the current file. The daemon expands the rest.
local config = require("agent-workbench.core.config")
local remote = require("agent-workbench.core.remote")
local windows = require("agent-workbench.ui.windows")

local M = {}

---@alias AgentWorkbench.Provider { description?: string, lang?: string, fn: fun(): any }

---@param items { bufnr: integer, lnum: integer, col: integer, text: string }[]
---@return string
local function format_items(items)
  return table.concat(
    vim.tbl_map(function(item)
      local name = item.bufnr > 0 and vim.fn.fnamemodify(vim.api.nvim_buf_get_name(item.bufnr), ":.")
      return (name and ("%s:%d:%d: "):format(name, item.lnum, item.col) or "") .. item.text
    end, items),
    "\n"
  )
end

---@return table<string, AgentWorkbench.Provider>
local function providers()
  local all = {
    ["lsp-errors"] = {
      description = "Errors that diagnostics report",
      fn = function()
        return format_items(
          vim.diagnostic.toqflist(vim.diagnostic.get(nil, { severity = vim.diagnostic.severity.ERROR }))
        )
      end,
    },
    quickfix = {
      description = "The quickfix list",
      fn = function()
        return format_items(vim.fn.getqflist())
      end,
    },
  }
  for name, provider in pairs(config.get("mention_providers")) do
    all[tostring(name)] = type(provider) == "table" and provider or { fn = provider }
  end
  return all
end

---@return { word: string, description?: string }[]
function M.completions()
  local items = {}
  for name, provider in vim.spairs(providers()) do
    table.insert(items, { word = name, description = provider.description })
  end
  return items
end

--- Runs the providers that `text` mentions. If one fails, or its text would go to a host, it returns nil and the cause.
---@param text string
---@param host? string
---@return table[]? provided, string? problem
function M.provided(text, host)
  local provided = {}
  for name, provider in pairs(providers()) do
    if (" " .. text .. " "):find("[%s(%[]@" .. vim.pesc(name) .. "[.,;:!?)%]'\"]*%s") then
      if host then
        return nil, ("@%s comes from this editor, so it is not sent to %s. Paste what it needs."):format(name, host)
      end
      local ran, result = pcall(function()
        local value = provider.fn()
        return type(value) == "table" and table.concat(value, "\n") or tostring(value or "")
      end)
      if not ran then
        return nil, ("The provider of @%s failed: %s"):format(name, result)
      end
      table.insert(provided, { name = name, text = result, language = provider.lang })
    end
  end
  return provided
end

--- Returns the worktree's own copy of a file of the main checkout, so that the agent is not led out of its worktree.
---@param session? AgentWorkbench.Session
---@param path string
---@param buf? integer The copy has to read as this buffer does, because some of its lines are named.
---@return string?
local function twin_in_worktree(session, path, buf)
  local worktree = session and session.worktree
  if not (worktree and vim.startswith(path, worktree.main .. "/")) then
    return nil
  end
  local twin = worktree.path .. path:sub(#worktree.main + 1)
  local fits = vim.fn.filereadable(twin) == 1
    and (not buf or vim.deep_equal(vim.fn.readfile(twin), vim.api.nvim_buf_get_lines(buf, 0, -1, false)))
  return fits and twin or nil
end

--- Returns lines of a buffer as a block of code, for a session that cannot read its file.
---@param buf integer
---@param first integer
---@param last integer
---@return string
local function quotation_of(buf, first, last)
  local code, fence = table.concat(vim.api.nvim_buf_get_lines(buf, first - 1, last, false), "\n"), "```"
  while code:find(fence, 1, true) do
    fence = fence .. "`"
  end
  local lines = first == last and "Line " .. first or ("Lines %d-%d"):format(first, last)
  local name = vim.fs.basename(vim.api.nvim_buf_get_name(buf))
  return ("%s of %s, on another machine:\n%s%s\n%s\n%s\n"):format(lines, name, fence, vim.bo[buf].filetype, code, fence)
end

---@param call? { range: integer, line1: integer, line2: integer }
function M.send_mention(call)
  local buf, host, path = vim.api.nvim_get_current_buf(), remote.split(vim.fn.expand("%:p"))
  if not host and vim.bo.buftype ~= "" or path == "" then
    require("agent-workbench.ui.notify").info("Put the cursor in a file first.")
    return
  end
  local first, last, has_range = windows.take_lines()
  if not has_range and call and (call.range or 0) > 0 then
    first, last, has_range = call.line1, call.line2, true
  end
  require("agent-workbench.chat.navigation").focus_chat_prompt()
  local chat = assert(require("agent-workbench.chat.layout").current()).chat
  local typed = windows.text(chat.prompt)
  if host ~= chat.host then
    if has_range then
      chat:set_text(typed .. (typed:find("[^\n]$") and "\n" or "") .. quotation_of(buf, first, last))
      windows.append()
    else
      local why = "The session runs on %s, and cannot read that file. Select lines to send their text."
      chat:show_notice(why:format(chat.host or "this machine"), "Warning")
    end
    return
  end
  local root = (chat.session and chat.session.cwd or chat.cwd) .. "/"
  path = not host and twin_in_worktree(chat.session, path, has_range and buf or nil) or path
  local name = vim.startswith(path, root) and path:sub(#root + 1) or path
  local lines = not has_range and "" or first == last and "#L" .. first or ("#L%d-%d"):format(first, last)
  chat:set_text(
    ("%s%s@%s%s "):format(
      typed,
      typed:find("%S$") and " " or "",
      name:find("[%s#]") and '"' .. name .. '"' or name,
      lines
    )
  )
  windows.append()
end

return M
