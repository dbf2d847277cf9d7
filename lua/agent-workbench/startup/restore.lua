-- :mksession keeps only the names of our buffers. This puts the sessions back into their windows.
local background = require("agent-workbench.core.background")
local windows = require("agent-workbench.ui.windows")

local api = vim.api
local M = {}

local is_due = false
--- The real names of our buffers that `make_way` has renamed.
---@type table<integer, string>
local set_aside = {}

local function restore()
  is_due = false
  local chats, current = {}, api.nvim_get_current_win()
  for _, buf in ipairs(api.nvim_list_bufs()) do
    local name = api.nvim_buf_is_valid(buf) and api.nvim_buf_get_name(buf) or ""
    if vim.startswith(name, windows.SCHEME) and not vim.b[buf].agent_workbench then
      local id = name:match("^agent%-workbench://(%x+%-[%x-]+)/")
      for _, win in ipairs(vim.fn.win_findbuf(buf)) do
        local tab, is_side = api.nvim_win_get_tabpage(win), vim.wo[win].winfixwidth
        chats[#chats + 1] = id and { id = id, tab = tab, win = win, kind = is_side and "side" or "buffer" }
        if id and not is_side or #api.nvim_tabpage_list_wins(tab) == 1 then
          api.nvim_win_set_buf(win, api.nvim_create_buf(false, true))
        end
      end
      api.nvim_buf_delete(buf, { force = true })
    end
  end
  for buf, name in pairs(set_aside) do
    if api.nvim_buf_is_valid(buf) then
      windows.rename(buf, name)
    end
  end
  set_aside = {}
  for _, saved in ipairs(chats) do
    if vim.fn.win_gotoid(saved.win) == 1 or pcall(api.nvim_set_current_tabpage, saved.tab) then
      local chat = require("agent-workbench.session.open").chat_of(saved.id)
      require("agent-workbench.chat.layout").open(chat, saved.kind, true)
    end
  end
  vim.fn.win_gotoid(current)
end

--- A session file gives our buffers' names to new buffers, which is an error while ours still have them.
function M.make_way()
  for _, buf in ipairs(api.nvim_list_bufs()) do
    if api.nvim_buf_is_loaded(buf) and vim.b[buf].agent_workbench and not set_aside[buf] then
      set_aside[buf] = api.nvim_buf_get_name(buf):sub(#windows.SCHEME + 1)
      windows.rename(buf, "set aside " .. buf)
    end
  end
end

--- Neovim calls this once for each buffer of a session that it has loaded.
function M.after_session()
  -- Neovim 0.10 announces each of our buffers, and would then wait for a key.
  if vim.startswith(api.nvim_buf_get_name(0), windows.SCHEME) then
    vim.cmd.redraw()
  end
  if not is_due then
    is_due = true
    background.schedule(restore)
  end
end

return M
