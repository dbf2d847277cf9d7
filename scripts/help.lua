-- Prints doc/agent-workbench.txt from the action table, the option schema and the highlight groups.
vim.opt.runtimepath:prepend(".")

local WIDTH = 78
local lines = {}

---@param left string
---@param tag string
local function tagged(left, tag)
  table.insert(lines, left .. (" "):rep(math.max(1, WIDTH - #left - #tag - 2)) .. "*" .. tag .. "*")
end

---@param title string
---@param introduction string
local function section(title, introduction)
  vim.list_extend(lines, { "", ("="):rep(WIDTH) })
  tagged(title:upper(), "agent-workbench-" .. title:lower())
  vim.list_extend(lines, { "", introduction })
end

vim.list_extend(lines, {
  "*agent-workbench.txt*  Work with coding agents in Neovim",
  "",
})
tagged("", "agent-workbench")
vim.list_extend(lines, {
  "Run |:AgentWorkbench|, type a prompt and press <CR>. In every panel, ? lists",
  "its keys. The manual is in this plugin's docs/ folder.",
})

local actions = require("agent-workbench.core.actions").list

section(
  "Commands",
  "Arguments are optional, and may come in any order. Each command also has a\ndeprecated name, with Pi in place of AgentWorkbench, unless a plugin owns that."
)
for _, action in ipairs(actions) do
  if action.command then
    local name = ":AgentWorkbench" .. action.command
    table.insert(lines, "")
    tagged(name .. (action.text and " [" .. action.text .. "]" or ""), name)
    table.insert(lines, "    " .. action.desc .. ".")
    for _, argument in ipairs(action.takes or {}) do
      table.insert(
        lines,
        "    Takes " .. table.concat(require("agent-workbench.core.actions").ARGUMENTS[argument], ", ")
      )
    end
  end
end

section(
  "API",
  'Functions of require("agent-workbench"), besides setup({options}), with their\nmaps for Normal and Visual mode.'
)
for _, action in ipairs(actions) do
  table.insert(lines, "")
  tagged(
    action.name
      .. "("
      .. (action.takes and "{ " .. table.concat(action.takes, ", ") .. " }" or action.text and "[" .. action.text .. "]" or action.params or "")
      .. ")",
    "agent-workbench." .. action.name .. "()"
  )
  table.insert(lines, "    " .. action.desc .. ".")
  local plug = require("agent-workbench.core.actions").plug(action)
  lines[#lines + 1] = plug and "    " .. plug
end

section("Events", "Patterns of |User| autocommands.")
for name, meaning in vim.spairs(require("agent-workbench.core.events").NAMES) do
  table.insert(lines, "")
  tagged("AgentWorkbench" .. name, "AgentWorkbench" .. name)
  table.insert(lines, "    " .. meaning .. ".")
end

section("Options", "Nested tables given to setup(). Anything under layout may be a function.")
for _, option in ipairs(require("agent-workbench.core.options")) do
  local kind = option.kind
  local values = type(kind) == "table" and " One of: " .. table.concat(vim.tbl_map(tostring, kind), ", ") .. "." or ""
  vim.list_extend(lines, {
    "",
    ("%s = %s"):format(option.name, vim.inspect(option.default, { newline = " ", indent = "" })),
    "    " .. option.desc .. "." .. values,
  })
end

section("Highlights", "Each is a default that a colour scheme may replace.")
table.insert(lines, "")
for name, look in vim.spairs(require("agent-workbench.ui.highlights").groups) do
  table.insert(lines, ("%-30s%s"):format("AgentWorkbench" .. name, type(look) == "table" and next(look) or look))
end

vim.list_extend(lines, { "", " vim:tw=78:ft=help:norl:" })
io.write(table.concat(lines, "\n"), "\n")
