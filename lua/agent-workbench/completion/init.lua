-- Completes in the prompt and the worksheet with Neovim's own popup. Typing never waits for the daemon's items.
local background = require("agent-workbench.core.background")
local windows = require("agent-workbench.ui.windows")

local M = {}

--- Calls back with what could complete the text before the cursor, and the byte column, from 0, at which that starts.
---@alias AgentWorkbench.Completer fun(callback: fun(start: integer, items: { word: string, description?: string }[]))

--- The completer of each buffer that has one.
---@type table<integer, AgentWorkbench.Completer>
M.completers = {}

--- The text for which the popup was last brought up to date.
---@type string?
local updated_for
--- The buffers that wait for items. A host that hangs must not hold up another buffer's.
---@type table<integer, boolean>
local is_asking = {}
--- The text on which the user pressed <Tab>. Its first item is selected as soon as the items arrive.
---@type string?
local selects_first_for

--- Returns the current line up to the cursor.
---@return string
local function typed()
  return vim.fn.getline("."):sub(1, vim.fn.col(".") - 1)
end

---@param start integer
---@param items { word: string, description?: string }[]
local function show(start, items)
  local users = vim.go.completeopt
  vim.go.completeopt = "menuone,noselect"
  vim.fn.complete(
    start + 1,
    vim.tbl_map(function(item)
      return {
        word = item.word,
        menu = require("agent-workbench.core.text").fitted(item.description or "", 50),
        equal = 1,
      }
    end, items)
  )
  vim.go.completeopt = users
  vim.b.agent_workbench_popup = #items > 0
end

---@return boolean
local function has_selection()
  return vim.fn.pumvisible() == 1 and vim.fn.complete_info({ "selected" }).selected >= 0
end

--- Brings the popup up to date. Only one request runs at a time, and a stale reply starts the next.
function M.update()
  local buf = vim.api.nvim_get_current_buf()
  local is_typing = vim.fn.mode() == "i" and M.completers[buf]
  if vim.b.completion or is_asking[buf] or not is_typing or typed() == updated_for or has_selection() then
    return
  end
  local asked = typed()
  is_asking[buf] = true
  M.completers[buf](function(start, items)
    is_asking[buf] = nil
    if vim.fn.mode() ~= "i" or vim.api.nvim_get_current_buf() ~= buf or has_selection() then
      return
    elseif typed() ~= asked then
      M.update()
      return
    end
    updated_for = asked
    if #items > 0 then
      show(start, items)
      if selects_first_for == asked then
        M.select_next()
      end
    else
      M.hide()
    end
    selects_first_for = nil
  end)
end

function M.select_first()
  updated_for, selects_first_for = nil, typed()
  M.update()
end

function M.hide()
  if vim.fn.pumvisible() == 1 and vim.b.agent_workbench_popup then
    show(vim.fn.col(".") - 1, {})
  end
end

--- Keeps the popup closed until more is typed.
function M.suppress()
  updated_for = typed()
end

--- Takes the selected item, and returns whether there was one. Otherwise the popup closes.
---@return boolean
function M.accept()
  if has_selection() then
    -- After a folder, completion goes on with its contents.
    updated_for = not typed():find("/$") and typed() or nil
    windows.feed("<C-y>")
    return true
  end
  M.hide()
  updated_for = nil
  return false
end

---@return boolean
function M.select_next()
  if vim.fn.pumvisible() == 1 then
    windows.feed("<C-n>")
  end
  return vim.fn.pumvisible() == 1
end

--- Sets completion up for a buffer. To avoid two popups, blink.cmp is off there unless it has our source.
---@param buf integer
---@param completer AgentWorkbench.Completer
---@param offers_blink? boolean
function M.install(buf, completer, offers_blink)
  M.completers[buf] = completer
  local function forget()
    M.completers[buf] = nil
  end
  vim.api.nvim_create_autocmd("BufWipeout", { buffer = buf, callback = forget })
  local function choose()
    local providers = offers_blink and vim.tbl_get(package.loaded, "blink.cmp.config", "sources", "providers") or {}
    if vim.api.nvim_buf_is_valid(buf) then
      vim.b[buf].completion = vim.iter(pairs(providers)):any(function(_, provider)
        return provider.module == "agent-workbench.completion.blink" or provider.module == "pi.completion.blink"
      end)
    end
  end
  choose()
  -- blink.cmp is often loaded only on entering Insert mode.
  vim.api.nvim_create_autocmd("InsertEnter", { buffer = buf, callback = background.wrap(choose) })
end

return M
