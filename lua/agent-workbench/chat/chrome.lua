-- How a chat's windows look: their options, title, state line and key hints.
local bar = require("agent-workbench.highlights").bar
local config = require("agent-workbench.config")
local state_line = require("agent-workbench.chat.state_line")
local windows = require("agent-workbench.windows")

local M = {}

local PLAIN = {
  number = false,
  relativenumber = false,
  signcolumn = "no",
  foldcolumn = "0",
  statuscolumn = "",
  colorcolumn = "",
  foldenable = false,
  cursorline = false,
  list = false,
  spell = false,
  wrap = true,
  linebreak = true,
  breakindent = true,
  fillchars = "eob: ",
  winhighlight = "NormalFloat:Normal,FloatBorder:AgentWorkbenchDim,WinBar:Normal,WinBarNC:Normal",
}

---@param view AgentWorkbench.View
function M.dress(view)
  windows.set_options(view.prompt_win, PLAIN)
  windows.set_options(view.history_win, PLAIN)
  windows.set_options(view.history_win, { conceallevel = 2, concealcursor = "nc", scrolloff = 0, smoothscroll = true })
  M.refresh(view)
end

---@param view AgentWorkbench.View
function M.refresh(view)
  local session = view.chat.session
  local title = session and (session.name or session.title) or ""
  title = title ~= "" and title or "New session"
  local can_abort = view.chat:is_busy() and config.get("abort.enabled")
  local hints = can_abort and "<CR> queue · <Esc><Esc> abort" or "<CR> send · <C-j> new line"
  windows.set_options(
    view.prompt_win,
    { winbar = state_line.render(session, vim.api.nvim_win_get_width(view.prompt_win)) }
  )
  if view.kind == "float" then
    -- A float with a 'statusline' of its own would show it.
    windows.set_options(view.history_win, { statusline = "" })
    windows.set_options(view.prompt_win, { statusline = "" })
    vim.api.nvim_win_set_config(view.history_win, { title = " " .. title:gsub("%c", " ") .. " " })
    vim.api.nvim_win_set_config(view.prompt_win, { footer = " " .. hints .. " " })
  else
    windows.set_options(view.history_win, { statusline = " " .. bar(title) .. "%<" })
    windows.set_options(view.prompt_win, { statusline = " " .. bar(hints) .. "%<" })
  end
end

return M
