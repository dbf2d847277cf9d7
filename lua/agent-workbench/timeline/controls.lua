-- Defines the playhead's buttons and keys, which are the same in every pane.
local bar = require("agent-workbench.ui.highlights").bar
local config = require("agent-workbench.core.config")
local playhead = require("agent-workbench.timeline.playhead")

local M = {}

---@class AgentWorkbench.Button
---@field name string
---@field label string
---@field desc string

---@type AgentWorkbench.Button[]
M.BUTTONS = {
  { name = "first", label = " |◀ ", desc = "First step" },
  { name = "previous", label = " ◀ ", desc = "Previous step" },
  { name = "play", label = " ▷ ", desc = "Play or pause" },
  { name = "next", label = " ▶ ", desc = "Next step" },
  { name = "live", label = " ▶| ", desc = "Follow live" },
}

---@param button AgentWorkbench.Button
---@return string
function M.label(button)
  return button.name == "play" and playhead.at and playhead.at.playing and " ‖ " or button.label
end

--- Presses one of the buttons. With `kind`, it moves only among the steps of that kind.
---@param name string
---@param kind? "info"
function M.press(name, kind)
  require("agent-workbench.daemon").connect()
  if name == "play" then
    playhead.play()
  else
    playhead.seek(kind and name == "live" and "last" or name, kind)
  end
end

--- Neovim calls this for a click in a winbar. The numbers after those of the buttons are Tool Info's.
---@param number integer
function M.clicked(number)
  M.press(M.BUTTONS[(number - 1) % #M.BUTTONS + 1].name, number > #M.BUTTONS and "info" or nil)
end

---@param title string
---@param kind? "info"
---@return string
function M.winbar(title, kind)
  local buttons = {}
  for index, button in ipairs(M.BUTTONS) do
    local call = "%%%d@v:lua.require'agent-workbench.timeline.controls'.clicked@%s%%X"
    buttons[#buttons + 1] = not (kind and button.name == "play")
        and call:format(index + (kind and #M.BUTTONS or 0), bar(M.label(button), "Marker"))
      or nil
  end
  local is_live = not playhead.at or playhead.at.live
  return " "
    .. bar(title, "Heading")
    .. " "
    .. table.concat(buttons)
    .. "%<%="
    .. bar("LIVE ", is_live and "Success" or "Dim")
end

---@param kind? "info"
---@return AgentWorkbench.Binding[]
function M.bindings(kind)
  return vim.tbl_map(function(button)
    local function run()
      for _ = 1, (button.name == "next" or button.name == "previous") and vim.v.count1 or 1 do
        M.press(button.name, kind)
      end
    end
    return { key = config.get("timeline.keys." .. button.name), desc = button.desc, run = run }
  end, M.BUTTONS)
end

return M
