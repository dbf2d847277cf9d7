-- Completion in the prompt, with Neovim's own popup. The daemon finds the items, so typing never waits for them.
local daemon = require("agent-workbench.daemon")
local windows = require("agent-workbench.windows")

local M = {}

--- The text for which the popup was last brought up to date.
---@type string?
local settled
local is_asking = false
local uses_blink = false

--- The line up to the cursor, after a line end where it is not the first: only a prompt's start is a command.
---@return string
local function typed()
  return (vim.fn.line(".") > 1 and "\n" or "") .. vim.fn.getline("."):sub(1, vim.fn.col(".") - 1)
end

--- Calls back with the byte column, from 0, at which the items start.
---@param chat AgentWorkbench.Chat
---@param callback fun(start: integer, items: { word: string, description?: string }[])
function M.find(chat, callback)
  local text = typed()
  if not (text:find("^/") or text:find("@[^%s]*$") or text:find('@"[^"]*$')) then
    callback(0, {})
    return
  end
  chat:attach(function(problem)
    local params = not problem
      and {
        session = chat.session.id,
        text = text,
        commands = require("agent-workbench.prompt.slash").completions(),
        mentions = require("agent-workbench.prompt.mentions").completions(),
        launch = daemon.launch(),
      }
    if not params then
      callback(0, {})
      return
    end
    daemon.call("prompts.complete", params, function(found)
      callback(found and found.start - (text:find("^\n") or 0) or 0, found and found.items or {})
    end)
  end)
end

---@param start integer
---@param items { word: string, description?: string }[]
local function show(start, items)
  local users = vim.go.completeopt
  vim.go.completeopt = "menuone,noselect"
  vim.fn.complete(
    start + 1,
    vim.tbl_map(function(item)
      return { word = item.word, menu = require("agent-workbench.text").fitted(item.description or "", 50), equal = 1 }
    end, items)
  )
  vim.go.completeopt = users
  vim.b.agent_workbench_popup = #items > 0
end

---@return boolean
local function has_selection()
  return vim.fn.pumvisible() == 1 and vim.fn.complete_info({ "selected" }).selected >= 0
end

--- One question at a time: the answer to a stale one leads to the next.
---@param chat AgentWorkbench.Chat
function M.follow(chat)
  local is_typing = vim.fn.mode() == "i" and vim.api.nvim_get_current_buf() == chat.prompt
  if uses_blink or is_asking or not is_typing or typed() == settled or has_selection() then
    return
  end
  local asked = typed()
  is_asking = true
  M.find(chat, function(start, items)
    is_asking = false
    if vim.fn.mode() ~= "i" or vim.api.nvim_get_current_buf() ~= chat.prompt or has_selection() then
      return
    elseif typed() ~= asked then
      M.follow(chat)
      return
    end
    settled = asked
    if #items > 0 then
      show(start, items)
    else
      M.hide()
    end
  end)
end

function M.hide()
  if vim.fn.pumvisible() == 1 and vim.b.agent_workbench_popup then
    show(vim.fn.col(".") - 1, {})
  end
end

--- No popup until more is typed.
function M.rest()
  settled = typed()
end

--- Takes the selected item, and returns whether there was one. Otherwise the popup closes.
---@return boolean
function M.accept()
  if has_selection() then
    -- A folder leads on to what is in it.
    settled = not typed():find("/$") and typed() or nil
    windows.feed("<C-y>")
    return true
  end
  M.hide()
  settled = nil
  return false
end

---@return boolean
function M.select_next()
  if vim.fn.pumvisible() == 1 then
    windows.feed("<C-n>")
  end
  return vim.fn.pumvisible() == 1
end

--- Two popups would fight. blink.cmp completes here if it has our source, and otherwise stays out.
---@param chat AgentWorkbench.Chat
function M.install(chat)
  local function choose()
    local providers = vim.tbl_get(package.loaded, "blink.cmp.config", "sources", "providers") or {}
    uses_blink = vim.iter(pairs(providers)):any(function(_, provider)
      return provider.module == "agent-workbench.completion.blink" or provider.module == "pi.completion.blink"
    end)
    vim.b[chat.prompt].completion = uses_blink
  end
  choose()
  -- It is often loaded only on entering Insert mode.
  vim.api.nvim_create_autocmd("InsertEnter", { buffer = chat.prompt, callback = vim.schedule_wrap(choose) })
end

return M
