-- Keeps the two buffers of a proposal: the file as it is, and the proposal, which the user may change.
local background = require("agent-workbench.core.background")
local notes = require("agent-workbench.requests.notes")
local notify = require("agent-workbench.ui.notify")
local windows = require("agent-workbench.ui.windows")

---@class AgentWorkbench.Sides
---@field bufs { before?: integer, after?: integer }
---@field held { before?: string, after: string, basis: integer } The proposal as the daemon holds it.
---@field private path string
---@field private bind fun(buf: integer)
---@field private save fun()
local Sides = {}
Sides.__index = Sides

---@param path string
---@param bind fun(buf: integer)
---@param save fun()
---@return AgentWorkbench.Sides
function Sides.new(path, bind, save)
  return setmetatable({ bufs = {}, path = path, bind = bind, save = save }, Sides)
end

---@private
---@param side "before"|"after"
---@return boolean
function Sides:has(side)
  return self.bufs[side] ~= nil and vim.api.nvim_buf_is_loaded(self.bufs[side])
end

---@private
---@param side "before"|"after"
function Sides:create(side)
  local buf = windows.buffer(("%s %s"):format(side == "after" and "proposed" or "current", vim.fs.basename(self.path)))
  self.bufs[side] = buf
  local function read()
    windows.fill(buf, self.held[side] or "")
  end
  read()
  vim.api.nvim_create_autocmd("BufReadCmd", { buffer = buf, callback = read })
  vim.bo[buf].filetype = vim.filetype.match({ filename = self.path, buf = buf }) or ""
  self.bind(buf)
  if side == "before" then
    vim.bo[buf].modifiable = false
    return
  end
  vim.bo[buf].buftype = "acwrite"
  vim.api.nvim_create_autocmd("BufWriteCmd", {
    buffer = buf,
    callback = function(write)
      if write.match == vim.api.nvim_buf_get_name(buf) then
        self.save()
      else
        background.wrap(notify.error)("A proposal cannot be written to a file. Accept it, or yank its text.")
      end
    end,
  })
end

--- Brings both buffers up to what the daemon holds. The user's unsaved changes stay while their basis does.
---@param held { before?: string, after: string, basis: integer }
---@param sent? string A text of the user's that the daemon has taken in.
function Sides:load(held, sent)
  local is_rebased = self.held and held.basis ~= self.held.basis
  if is_rebased then
    self:show_unused_changes(sent)
  end
  local keeps_changes = not is_rebased and self:has("after") and vim.bo[self.bufs.after].modified
  local changed = not self.held or self.held.after ~= held.after or is_rebased
  self.held = held
  for _, side in ipairs({ "before", "after" }) do
    if not self:has(side) then
      self:create(side)
    elseif changed and not (side == "after" and keeps_changes) then
      windows.fill(self.bufs[side], held[side] or "")
    end
  end
end

--- Returns the text that the right side holds now.
---@return string
function Sides:text()
  local text, held = windows.text(self.bufs.after), self.held.after
  if text == held:gsub("\n$", "") then
    return held
  end
  return text .. (text ~= "" and (held == "" or vim.endswith(held, "\n")) and "\n" or "")
end

---@return table[]?
function Sides:line_notes()
  local all = {}
  for _, side in ipairs({ "before", "after" }) do
    local buf = self.bufs[side]
    for _, note in ipairs(buf and vim.api.nvim_buf_is_valid(buf) and notes.list(buf) or {}) do
      table.insert(all, { side = side, first = note.first, last = note.last, text = note.text })
    end
  end
  return all[1] and all
end

--- Shows the user's changes in a tab of their own if the daemon does not hold them, so that they are not lost.
---@private
---@param sent? string
function Sides:show_unused_changes(sent)
  local text = self:has("after") and self:text()
  if text and text ~= sent then
    self:show_unused(text)
  end
end

--- Shows a version of the user's in a tab of its own, unless it is what the daemon holds.
---@param text string
function Sides:show_unused(text)
  if text == self.held.after then
    return
  end
  windows.stop_insert()
  vim.cmd("tabnew")
  vim.api.nvim_buf_set_lines(0, 0, -1, false, vim.split((text:gsub("\n$", "")), "\n"))
  local words = ("Your unsaved version of the proposal for %s, which was not used"):format(vim.fs.basename(self.path))
  windows.set_options(0, { winbar = require("agent-workbench.ui.highlights").bar(" " .. words, "Warning") })
end

---@param sent? string
function Sides:release(sent)
  self:show_unused_changes(sent)
  for _, buf in pairs(self.bufs) do
    if vim.api.nvim_buf_is_valid(buf) then
      vim.api.nvim_buf_delete(buf, { force = true })
    end
  end
end

return Sides
