-- Tracks which buffers belong to which tab. Those of other tabs are unlisted, so buffer commands and pickers skip them.
local background = require("agent-workbench.core.background")
local config = require("agent-workbench.core.config")

local api = vim.api
local M = {}

--- The set of buffers that each tab page has.
---@type table<integer, table<integer, boolean>>
local owned = vim.defaulttable(function()
  return {}
end)

---@param buf integer
---@param listed boolean
local function set_listed(buf, listed)
  if api.nvim_buf_is_valid(buf) and vim.bo[buf].buflisted ~= listed then
    -- Other plugins would take BufDelete for the end of the buffer.
    vim.cmd(("noautocmd call setbufvar(%d, '&buflisted', %d)"):format(buf, listed and 1 or 0))
  end
end

---@param everything? boolean
local function relist(everything)
  local own = owned[api.nvim_get_current_tabpage()]
  everything = everything or not config.get("workspace_buffers.enabled")
  for _, bufs in pairs(owned) do
    for buf in pairs(bufs) do
      set_listed(buf, everything or own[buf] == true)
    end
  end
end

--- Returns whether a buffer is listed in this tab or in another.
---@param buf integer
---@return boolean
function M.is_listed(buf)
  return vim.bo[buf].buflisted or vim.iter(pairs(owned)):any(function(_, bufs)
    return bufs[buf]
  end)
end

---@param tab integer
---@return integer[]
function M.of(tab)
  local bufs =
    vim.tbl_filter(api.nvim_buf_is_valid, vim.tbl_keys(owned[tab == 0 and api.nvim_get_current_tabpage() or tab]))
  table.sort(bufs)
  return bufs
end

--- Adds a buffer to this tab.
---@param buf integer
function M.add(buf)
  owned[api.nvim_get_current_tabpage()][buf] = true
  set_listed(buf, true)
end

--- Moves a buffer from this tab to `tab`.
---@param buf integer
---@param tab integer
function M.move(buf, tab)
  owned[api.nvim_get_current_tabpage()][buf], owned[tab][buf] = nil, true
  relist()
end

--- Gives this tab the buffers of tabs that have closed, so that none becomes unreachable.
local function inherit()
  local own = owned[api.nvim_get_current_tabpage()]
  for tab, bufs in pairs(owned) do
    if not api.nvim_tabpage_is_valid(tab) then
      owned[tab] = nil
      for buf in pairs(bufs) do
        local is_kept = api.nvim_buf_is_valid(buf) and (vim.bo[buf].modified or api.nvim_buf_get_name(buf) ~= "")
        local is_shared = vim.iter(pairs(owned)):any(function(other, others)
          return api.nvim_tabpage_is_valid(other) and others[buf]
        end)
        own[buf] = is_kept and not is_shared or own[buf]
        set_listed(buf, own[buf] == true)
      end
    end
  end
  relist()
end

for _, info in ipairs(vim.fn.getbufinfo({ buflisted = 1 })) do
  for _, win in ipairs(info.windows[1] and info.windows or { 0 }) do
    owned[api.nvim_win_get_tabpage(win)][info.bufnr] = true
  end
end
relist()

local group = api.nvim_create_augroup("agent-workbench.buffers", {})
api.nvim_create_autocmd({ "BufAdd", "BufWinEnter" }, {
  group = group,
  callback = function(event)
    -- A new tab shows the old buffer for a moment, and a float only previews one.
    local win = api.nvim_get_current_win()
    local is_passing = event.event == "BufWinEnter"
      and (vim.fn.win_gettype(win) ~= "" or api.nvim_win_get_buf(win) ~= event.buf)
    if not is_passing and M.is_listed(event.buf) then
      M.add(event.buf)
    end
  end,
})
api.nvim_create_autocmd({ "BufDelete", "BufWipeout" }, {
  group = group,
  callback = function(event)
    for _, bufs in pairs(owned) do
      bufs[event.buf] = nil
    end
  end,
})
api.nvim_create_autocmd("TabEnter", { group = group, callback = inherit })
-- In Neovim 0.10 the tab is still valid during the event.
api.nvim_create_autocmd("TabClosed", { group = group, callback = background.wrap(inherit) })
-- All buffers are listed again, so that a session which is saved on leaving has them all.
api.nvim_create_autocmd("ExitPre", {
  group = group,
  callback = function()
    relist(true)
    background.schedule(relist)
  end,
})

return M
