-- Creates and changes the buffers and windows that all of our panels are made of, and switches modes in them.
local M = {}

M.SCHEME = "agent-workbench://"

--- Creates an unlisted scratch buffer.
---@param name string
---@return integer
function M.buffer(name)
  local buf = vim.api.nvim_create_buf(false, true)
  vim.b[buf].agent_workbench = true
  M.rename(buf, ("%s (%d)"):format(name, buf))
  return buf
end

---@param buf integer
---@param name string
function M.rename(buf, name)
  local old, new = vim.api.nvim_buf_get_name(buf), M.SCHEME .. name
  if old == new then
    return
  end
  -- Another buffer may have the new name from a restored session, and renaming leaves one behind with the old.
  ---@param unwanted string
  local function wipe(unwanted)
    for _, other in ipairs(vim.api.nvim_list_bufs()) do
      if other ~= buf and unwanted ~= "" and vim.api.nvim_buf_get_name(other) == unwanted then
        vim.api.nvim_buf_delete(other, { force = true })
      end
    end
  end
  wipe(new)
  vim.api.nvim_buf_set_name(buf, new)
  wipe(old)
end

--- Window options for a list or a transcript.
M.PLAIN = {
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

--- Types `keys` ahead of whatever is waiting, with no mapping.
---@param keys string
function M.feed(keys)
  vim.api.nvim_feedkeys(vim.keycode(keys), "ni", false)
end

--- Returns the cells that a size option stands for. A value below 1 is a share of `whole`.
---@param name string
---@param whole integer
---@return integer
function M.size(name, whole)
  local value = require("agent-workbench.core.config").get(name)
  return math.max(1, math.min(math.floor(value < 1 and value * whole or value), whole))
end

--- Returns the place of a float in the middle of the screen.
---@param width integer
---@param height integer
---@param title string
---@return vim.api.keyset.win_config
function M.centred(width, height, title)
  local rows = vim.o.lines - vim.o.cmdheight
  width, height = math.max(1, math.min(width, vim.o.columns - 2)), math.max(1, math.min(height, rows - 2))
  return {
    relative = "editor",
    row = math.floor((rows - height - 2) / 2),
    col = math.floor((vim.o.columns - width - 2) / 2),
    width = width,
    height = height,
    style = "minimal",
    border = require("agent-workbench.core.config").get("dialog.border"),
    title = " " .. require("agent-workbench.core.text").fitted(title, width - 2) .. " ",
  }
end

--- Replaces the text, with nothing to undo: one `u` too many would empty the buffer.
---@param buf integer
---@param text string
function M.fill(buf, text)
  local modifiable, undolevels = vim.bo[buf].modifiable, vim.bo[buf].undolevels
  vim.bo[buf].modifiable, vim.bo[buf].undolevels = true, -1
  -- In diff mode, Neovim 0.12 may read lines that have just gone.
  local diffed = vim.tbl_filter(function(win)
    return vim.wo[win].diff
  end, vim.fn.win_findbuf(buf))
  for _, win in ipairs(diffed) do
    M.set_options(win, { diff = false })
  end
  vim.api.nvim_buf_set_lines(buf, 0, -1, false, vim.split((text:gsub("\n$", "")), "\n"))
  for _, win in ipairs(diffed) do
    M.set_options(win, { diff = true })
  end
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

--- Sets options as `set_options` does, and returns the function that puts their old values back.
---@param win integer
---@param options table<string, any>
---@return fun()
function M.override_options(win, options)
  local buf, old = vim.api.nvim_win_get_buf(win), {}
  for name in pairs(options) do
    old[name] = vim.api.nvim_get_option_value(name, { win = win, scope = "local" })
  end
  M.set_options(win, options)
  return function()
    if vim.api.nvim_win_is_valid(win) and vim.api.nvim_win_get_buf(win) == buf then
      M.set_options(win, old)
    end
  end
end

--- Shows a loaded buffer in a window. Unsaved changes stay in the buffer that it replaces, whatever 'hidden' is.
--- Any other buffer gives an empty one, because loading a file could stop Neovim with a question about its swap file.
---@param win integer
---@param buf? integer
function M.show(win, buf)
  buf = buf and buf > 0 and vim.api.nvim_buf_is_loaded(buf) and buf or vim.api.nvim_create_buf(true, false)
  if vim.api.nvim_win_get_buf(win) ~= buf then
    vim.api.nvim_win_call(win, function()
      vim.cmd("hide buffer " .. buf)
    end)
  end
end

--- Closes a window. The last one of all cannot close, so it gets an empty buffer instead.
---@param win integer
function M.close(win)
  if not pcall(vim.api.nvim_win_hide, win) then
    vim.wo[win].winfixbuf = false
    M.show(win)
  end
end

---@param win integer
---@return boolean
function M.is_float(win)
  return vim.api.nvim_win_get_config(win).relative ~= ""
end

--- Returns a function that restores fixed heights. Neovim gives a closed window's rows even to such a window.
---@return fun()
function M.save_fixed_heights()
  local wins = vim.api.nvim_tabpage_list_wins(0)
  local heights = vim.tbl_map(vim.api.nvim_win_get_height, wins)
  return function()
    for index = #wins, 1, -1 do
      local win = wins[index]
      if vim.api.nvim_win_is_valid(win) and vim.wo[win].winfixheight and not M.is_float(win) then
        vim.api.nvim_win_set_height(win, heights[index])
      end
    end
  end
end

--- Scrolls so that as much as possible shows above the cursor.
---@param win integer
function M.fill_to_cursor(win)
  vim.api.nvim_win_call(win, function()
    -- Scrolling from the top redraws the whole window, which would double the cost of following a stream.
    if vim.fn.winline() == vim.fn.winheight(0) then
      return
    end
    -- Coming from the top fills the window. `zb` would too, but loses the cursor after a line taller than the window.
    vim.fn.winrestview({ topline = 1, skipcol = 0 })
    vim.fn.winline()
  end)
end

---@param win integer
function M.scroll_to_end(win)
  vim.api.nvim_win_call(win, function()
    vim.fn.cursor(vim.fn.line("$"), vim.v.maxcol)
  end)
  M.fill_to_cursor(win)
end

--- Returns the selected lines, or else the cursor's line, and ends Visual mode.
---@return integer first, integer last, boolean was_visual
function M.take_lines()
  local from, to, was_visual = vim.fn.line("v"), vim.fn.line("."), vim.fn.mode():find("[vV\22]") ~= nil
  if was_visual then
    vim.cmd.normal({ vim.keycode("<Esc>"), bang = true })
  end
  return math.min(from, to), math.max(from, to), was_visual
end

--- Sets a filetype, and returns whether it changed. If so, its plugin may have mapped keys over ours.
---@param buf integer
---@param filetype string
---@return boolean
function M.set_filetype(buf, filetype)
  local is_change = vim.bo[buf].filetype ~= filetype
  if is_change then
    vim.treesitter.stop(buf)
    vim.bo[buf].filetype = filetype
  end
  return is_change
end

--- Returns whether the cursor is in a prompt or a worksheet.
---@return boolean
function M.is_in_input()
  return vim.bo.filetype == "agent-workbench-prompt" or vim.bo.filetype == "agent-workbench-worksheet"
end

--- Insert mode ends only once the running callback has returned, and :startinsert cannot call that off.
---@type "stopping"|"resuming"|nil
local insert_ending
--- True between a :startinsert and the start of Insert mode, which also waits for the running callback.
local is_insert_due = false

--- Returns whether the user is in Insert mode, or will be once the running callback has returned.
---@return boolean
function M.is_typing()
  return is_insert_due or vim.api.nvim_get_mode().mode == "i"
end

function M.stop_insert()
  is_insert_due = false
  vim.cmd("stopinsert")
  if vim.api.nvim_get_mode().mode:find("^i") and not insert_ending then
    local group = vim.api.nvim_create_augroup("agent-workbench.insert-ending", {})
    local function on_left()
      vim.api.nvim_clear_autocmds({ group = group })
      if insert_ending == "resuming" then
        M.feed("A")
      end
      insert_ending = nil
    end
    vim.api.nvim_create_autocmd("ModeChanged", { group = group, pattern = "i*:n*", callback = on_left })
    -- After a :normal in the same callback, ModeChanged does not fire, but InsertLeave does.
    vim.api.nvim_create_autocmd("InsertLeave", { group = group, callback = on_left })
    insert_ending = "stopping"
  end
  insert_ending = insert_ending and "stopping"
end

--- Enters Terminal mode in the current buffer, from whichever mode.
function M.enter_terminal()
  if vim.api.nvim_get_mode().mode ~= "t" then
    M.feed([[<C-\><C-n>i]])
  end
end

--- Enters Insert mode at the end of the current buffer.
function M.append()
  vim.api.nvim_win_set_cursor(0, { vim.api.nvim_buf_line_count(0), 0 })
  -- Leaving Terminal mode cancels a :startinsert.
  if vim.api.nvim_get_mode().mode == "t" then
    M.feed("A")
    return
  end
  if not M.is_typing() then
    is_insert_due = true
    local function on_entered()
      is_insert_due = false
    end
    vim.api.nvim_create_autocmd("InsertEnter", { once = true, callback = on_entered })
  end
  vim.cmd(insert_ending and "" or "startinsert!")
  insert_ending = insert_ending and "resuming"
end

return M
