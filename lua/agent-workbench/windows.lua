-- The buffers and windows that all of our surfaces are made of.
local M = {}

--- An unlisted scratch buffer.
---@param name string
---@return integer
function M.buffer(name)
  local buf = vim.api.nvim_create_buf(false, true)
  vim.api.nvim_buf_set_name(buf, ("agent-workbench://%s (%d)"):format(name, buf))
  return buf
end

--- Replaces the text, with nothing to undo: one `u` too many would empty the buffer.
---@param buf integer
---@param text string
function M.fill(buf, text)
  local modifiable, undolevels = vim.bo[buf].modifiable, vim.bo[buf].undolevels
  vim.bo[buf].modifiable, vim.bo[buf].undolevels = true, -1
  vim.api.nvim_buf_set_lines(buf, 0, -1, false, vim.split((text:gsub("\n$", "")), "\n"))
  vim.bo[buf].modifiable, vim.bo[buf].undolevels, vim.bo[buf].modified = modifiable, undolevels, false
end

---@param buf integer
---@return string
function M.text(buf)
  return table.concat(vim.api.nvim_buf_get_lines(buf, 0, -1, false), "\n")
end

--- Sets options only for as long as the window shows its present buffer.
---@param win integer
---@param options table<string, any>
function M.set_options(win, options)
  for name, value in pairs(options) do
    if vim.api.nvim_get_option_value(name, { win = win, scope = "local" }) ~= value then
      vim.api.nvim_set_option_value(name, value, { win = win, scope = "local" })
    end
  end
end

---@param win integer
---@return boolean
function M.is_float(win)
  return vim.api.nvim_win_get_config(win).relative ~= ""
end

--- Enters Insert mode at the end of the current buffer.
function M.append()
  vim.api.nvim_win_set_cursor(0, { vim.api.nvim_buf_line_count(0), 0 })
  vim.cmd("startinsert!")
end

return M
