-- Defines the highlight groups. The daemon's style `Name` is painted as `AgentWorkbenchName`.
local M = {}

--- Each group's default look. A string is the name of a group to link to.
---@type table<string, string|vim.api.keyset.highlight>
M.groups = {
  Added = "Added",
  Bold = { bold = true },
  Changed = "DiffChange",
  ChangedText = "DiffText",
  Code = "@markup.raw",
  CodeBlock = "CursorLine",
  Comment = "Comment",
  Constant = "Constant",
  Dim = "Comment",
  Editing = "DiffChange",
  Error = "DiagnosticError",
  Function = "Function",
  Heading = "Title",
  Highlight = "Visual",
  HunkLabel = "Comment",
  HunkNew = "DiffAdd",
  HunkOld = "DiffDelete",
  HunkSign = "DiagnosticInfo",
  HunkWords = "DiffText",
  Italic = { italic = true },
  Keyword = "Keyword",
  Link = "Underlined",
  Marker = "Special",
  Meta = "PreProc",
  Note = "DiagnosticInfo",
  Output = "Comment",
  Path = "Directory",
  PreviewAdded = "DiffAdd",
  PreviewRemoved = "DiffDelete",
  Prompt = "CursorLine",
  PromptMark = "Special",
  Property = "Identifier",
  Quote = "Comment",
  Removed = "Removed",
  Selected = "Visual",
  Strike = { strikethrough = true },
  String = "String",
  Success = "DiagnosticOk",
  Thinking = "Comment",
  Tool = "Function",
  Type = "Type",
  Warning = "DiagnosticWarn",
  Working = "DiagnosticInfo",
}

local function define()
  for name, look in pairs(M.groups) do
    local definition = type(look) == "string" and { link = look } or look --[[@as table]]
    vim.api.nvim_set_hl(0, "AgentWorkbench" .. name, vim.tbl_extend("force", definition, { default = true }))
  end
end

function M.install()
  define()
  local group = vim.api.nvim_create_augroup("agent-workbench.highlights", {})
  vim.api.nvim_create_autocmd("ColorScheme", { group = group, callback = define })
end

--- Escapes text for 'winbar' or 'statusline', and gives it a style.
---@param text string
---@param style? string
---@return string
function M.bar(text, style)
  local inert = text:gsub("%c", " "):gsub("%%", "%%%%")
  return style and ("%%#AgentWorkbench%s#%s%%*"):format(style, inert) or inert
end

return M
