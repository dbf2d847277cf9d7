-- The overview's three windows: the line that is typed in, the list and the preview, one above the other.
local paint = require("agent-workbench.ui.paint")
local text = require("agent-workbench.core.text")
local windows = require("agent-workbench.ui.windows")

local api = vim.api

---@class AgentWorkbench.OverviewFrame
---@field input integer
---@field list integer
---@field preview integer
---@field input_win integer
---@field list_win integer
---@field preview_win integer
---@field private placed? table
local Frame = {}
Frame.__index = Frame

local TITLE = "Sessions: type a filter or a task"
--- The most of the height that the list takes from the preview.
local LIST_SHARE = 0.4

--- Returns the places of the windows. The list has a border only at its sides, which saves two rows on a small screen.
---@param list_lines integer
---@return table<"input"|"list"|"preview", vim.api.keyset.win_config>
local function places_for(list_lines)
  local whole = windows.centred(
    windows.size("sessions_list.width", vim.o.columns),
    windows.size("sessions_list.height", vim.o.lines),
    TITLE
  )
  local room = whole.height - 3
  local list_height = math.max(1, math.min(list_lines, math.floor(room * LIST_SHARE)))
  ---@param row integer
  ---@param height integer
  ---@return vim.api.keyset.win_config
  local function part(row, height)
    return { relative = "editor", col = whole.col, width = whole.width, row = whole.row + row, height = height }
  end
  return {
    input = part(0, 1),
    list = part(3, list_height),
    preview = part(3 + list_height, math.max(1, room - list_height)),
  }
end

--- Opens the windows, with the cursor in the line that is typed in.
---@return AgentWorkbench.OverviewFrame
function Frame.open()
  local self = setmetatable({ input = windows.buffer("filter") }, Frame)
  self.list, self.preview = paint.buffer("sessions", {}), paint.buffer("preview", {})
  vim.bo[self.input].filetype, vim.b[self.input].completion = "agent-workbench-filter", false
  local places, look = places_for(1), windows.centred(vim.o.columns, 1, TITLE)
  local passive = vim.tbl_extend("force", look, { title = "", focusable = false })
  self.preview_win = api.nvim_open_win(self.preview, false, vim.tbl_extend("force", passive, places.preview))
  self.input_win = api.nvim_open_win(self.input, true, vim.tbl_extend("force", look, places.input))
  local border = api.nvim_win_get_config(self.input_win).border
  local side = type(border) == "table" and border[4] or ""
  passive.border, passive.title = { "", "", "", side, "", "", "", side }, nil
  self.list_win = api.nvim_open_win(self.list, false, vim.tbl_extend("force", passive, places.list))
  for _, win in ipairs({ self.list_win, self.preview_win, self.input_win }) do
    windows.set_options(win, windows.PLAIN)
    windows.set_options(win, { wrap = false, winbar = "", statusline = "", winfixbuf = true, scrolloff = 1 })
  end
  -- The user's options must not hide a part of what they approve, nor scroll past it.
  local readable = { wrap = true, smoothscroll = true, scrolloff = 0, breakindent = false, conceallevel = 2 }
  windows.set_options(self.preview_win, readable)
  windows.set_options(self.preview_win, { diff = false, scrollbind = false, cursorbind = false, showbreak = "NONE" })
  return self
end

--- Fits the windows to the screen, and to a list of this many lines.
---@param list_lines integer
function Frame:fit(list_lines)
  local places = places_for(list_lines)
  if not vim.deep_equal(places, self.placed) then
    self.placed = places
    for name, place in pairs(places) do
      api.nvim_win_set_config(self[name .. "_win"], place)
    end
  end
end

--- Replaces the lines of the list, and fits the windows to them.
---@param lines AgentWorkbench.Line[]
function Frame:fill(lines)
  self:fit(#lines)
  paint.fill(self.list, lines)
  -- Neovim does not scroll back when a buffer gets shorter, which would hide rows although there is room for them.
  api.nvim_win_call(self.list_win, function()
    local last_top = math.max(1, #lines - api.nvim_win_get_height(0) + 1)
    vim.fn.winrestview({ topline = math.min(vim.fn.line("w0"), last_top) })
  end)
end

---@return integer
function Frame:width()
  return api.nvim_win_get_width(self.list_win)
end

--- Writes on the border above the list, but only while the list is taller than its window.
---@param chunks [string, string][]
function Frame:sum_up(chunks)
  local is_cut = api.nvim_buf_line_count(self.list) > api.nvim_win_get_height(self.list_win)
  api.nvim_win_set_config(self.input_win, { footer = is_cut and chunks[1] and chunks or "", footer_pos = "right" })
end

--- Writes on the borders above and below the preview. `remark` follows the title, and is never cut off.
---@param title string
---@param remark string
---@param footer string
---@param footer_style? string
function Frame:label(title, remark, footer, footer_style)
  local room = self:width() - 2
  title = text.fitted(title, room - vim.fn.strwidth(remark))
  api.nvim_win_set_config(self.preview_win, {
    title = title == "" and "" or { { " " .. title, "FloatTitle" }, { remark .. " ", "AgentWorkbenchWarning" } },
    footer = { { " " .. text.fitted(footer, room) .. " ", footer_style or "FloatFooter" } },
  })
end

function Frame:close()
  for _, buf in ipairs({ self.input, self.list, self.preview }) do
    pcall(api.nvim_buf_delete, buf, { force = true })
  end
end

return Frame
