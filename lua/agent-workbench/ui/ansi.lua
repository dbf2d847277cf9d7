-- Defines highlight groups for a terminal's colours. A style is `Ansi_<foreground>_<background>_<flags>`.
local M = {}

--- These 16 colours can be read on dark and light backgrounds. A colour scheme's `g:terminal_color_N` wins.
local BASIC = vim.split(
  "5c6370 e0555f 4fa65a c49a1f 4a8fe7 b967d0 27a3b0 a8adb7 7f848e f0707a 62bd6e d9b23a 6aa6f5 cd85e0 3fbcc9 c8ccd4",
  " "
)
local FLAGS = { b = "bold", i = "italic", u = "underline", r = "reverse", s = "strikethrough" }
--- Neovim holds 20,000 groups and never frees one.
local MAX_RICH_STYLES = 2000

---@type table<string, boolean>
local defined = {}
local rich_styles = 0

---@param colour string Empty, a palette index, or six hex digits.
---@return string? rgb, integer? index
local function colour_of(colour)
  local index = #colour < 6 and tonumber(colour) or nil
  if not index then
    return colour ~= "" and "#" .. colour or nil, nil
  elseif index < 16 then
    return vim.g["terminal_color_" .. index] or ("#" .. BASIC[index + 1]), index
  elseif index >= 232 then
    return "#" .. ("%02x"):format(10 * index - 2312):rep(3), index
  end
  local rgb = "#"
  for _, weight in ipairs({ 36, 6, 1 }) do
    local level = math.floor((index - 16) / weight) % 6
    rgb = rgb .. ("%02x"):format(level > 0 and 55 + 40 * level or 0)
  end
  return rgb, index
end

---@param style string
local function define(style)
  local foreground, background, flags = style:match("^Ansi_(%x*)_(%x*)_(%l*)$")
  local look = {}
  look.fg, look.ctermfg = colour_of(foreground == "" and flags:find("d") and "8" or foreground)
  look.bg, look.ctermbg = colour_of(background)
  for flag, name in pairs(FLAGS) do
    look[name] = flags:find(flag) ~= nil
  end
  -- A colour scheme may have given a name that is no colour.
  pcall(vim.api.nvim_set_hl, 0, "AgentWorkbench" .. style, look)
  defined[style] = true
end

--- Makes the groups that `lines` need. Past the limit, further shades are shown plain.
---@param lines AgentWorkbench.Line[]
function M.prepare(lines)
  for _, line in ipairs(lines) do
    for _, span in ipairs(line.spans or {}) do
      local style = span[3]
      if not defined[style] and style:find("^Ansi_") then
        local is_rich = not style:find("^Ansi_1?%d?_1?%d?_")
        if is_rich and rich_styles == MAX_RICH_STYLES then
          span[3] = "Ansi___"
        else
          rich_styles = rich_styles + (is_rich and 1 or 0)
          define(style)
        end
      end
    end
  end
end

vim.api.nvim_create_autocmd("ColorScheme", {
  group = vim.api.nvim_create_augroup("agent-workbench.ansi", {}),
  callback = function()
    vim.iter(vim.tbl_keys(defined)):each(define)
  end,
})

return M
