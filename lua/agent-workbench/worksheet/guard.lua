-- Keeps the user's edits inside the worksheet's input, and takes back any that reach a cell.
local notify = require("agent-workbench.ui.notify")
local windows = require("agent-workbench.ui.windows")

local api = vim.api
local M = {}

---@param sheet AgentWorkbench.Sheet
local function redirect_keys(sheet)
  for _, key in ipairs({ "o", "O", "s", "S", "C" }) do
    vim.keymap.set("n", key, function()
      return sheet:is_in_input() and key or "A"
    end, { buffer = sheet.buf, expr = true })
  end
  for _, key in ipairs({ "p", "P" }) do
    vim.keymap.set("n", key, function()
      return sheet:is_in_input() and key or '<Esc>G$"' .. vim.v.register .. "p"
    end, { buffer = sheet.buf, expr = true })
  end
  for _, key in ipairs({ "<BS>", "<C-h>", "<C-w>", "<C-u>" }) do
    vim.keymap.set("i", key, function()
      return (vim.fn.line(".") > #sheet.lines + 1 or vim.fn.col(".") > 1) and key or ""
    end, { buffer = sheet.buf, expr = true })
  end
end

---@param sheet AgentWorkbench.Sheet
function M.install(sheet)
  redirect_keys(sheet)
  api.nvim_create_autocmd("InsertEnter", {
    buffer = sheet.buf,
    callback = function()
      if sheet:repair() or not sheet:is_in_input() then
        api.nvim_win_set_cursor(0, { vim.fn.line("$"), vim.v.maxcol })
        -- A value in v:char tells Neovim to leave the cursor where it now is.
        vim.v.char = "moved"
        windows.feed("<End>")
      end
    end,
  })
  api.nvim_create_autocmd("CursorMovedI", {
    buffer = sheet.buf,
    callback = function()
      if not sheet:repair() and not sheet:is_in_input() then
        windows.stop_insert()
      end
    end,
  })
  api.nvim_create_autocmd({ "TextChanged", "TextChangedI" }, {
    buffer = sheet.buf,
    callback = function()
      if sheet:repair() then
        notify.info("Cells cannot be changed. `clear` removes them.")
      end
    end,
  })
end

return M
