-- Prints doc/agent-workbench.txt from the action table, the option schema and the highlight groups.
vim.opt.runtimepath:prepend(".")

local WIDTH = 78
local lines = {}

---@param left string
---@param tag string
local function tagged(left, tag)
  table.insert(lines, left .. (" "):rep(math.max(1, WIDTH - #left - #tag - 2)) .. "*" .. tag .. "*")
end

--- Adds `text` as lines that fit the width. A word that is too long gets a line of its own.
---@param text string
---@param indent string
local function paragraph(text, indent)
  local line ---@type string?
  for word in text:gmatch("[^ ]+") do
    if line and vim.fn.strdisplaywidth(line .. " " .. word) > WIDTH then
      table.insert(lines, line)
      line = nil
    end
    line = line and line .. " " .. word or indent .. word
  end
  table.insert(lines, line)
end

---@param title string
---@param introduction string
local function section(title, introduction)
  vim.list_extend(lines, { "", ("="):rep(WIDTH) })
  tagged(title:upper(), "agent-workbench-" .. title:lower())
  table.insert(lines, "")
  paragraph(introduction, "")
end

vim.list_extend(lines, {
  "*agent-workbench.txt*  Work with coding agents in Neovim",
  "",
})
tagged("", "agent-workbench")
vim.list_extend(lines, {
  "To talk to an agent, run |:AgentWorkbench|, type a prompt and press <CR>. In",
  "the plugin's windows, ? or g? lists the keys.",
  "",
  "This file is a reference. The manual is in the plugin's docs/ folder: start",
  "with docs/first-ten-minutes.md, and look words up in docs/glossary.md.",
})

local actions = require("agent-workbench.core.actions").list

section(
  "Prompt",
  "Text that starts with / runs a slash command, which takes the arguments of its Ex command. /help lists them. "
    .. "Write //name to reach an agent's own command that one of ours hides. !command runs as a turn, and !!command "
    .. "runs in your own shell. A leading space makes any text a plain message."
)
table.insert(lines, "")
for name, action in vim.spairs(require("agent-workbench.prompt.commands").ACTIONS) do
  local command = require("agent-workbench.core.actions").by_name[action].command
  table.insert(lines, ("    /%-12s|:AgentWorkbench%s|"):format(name, command))
end

section(
  "Queue",
  "During a turn, <CR> steers the agent and <A-CR> queues the prompt. If the turn does not complete, the queued "
    .. "prompts are paused until you send them. <C-g>q goes to the list above the prompt. There, s sends a prompt, "
    .. "S sends all, e edits one in its place, J and K move it, and dd drops it. From a shell, use awb queue."
)

section(
  "Commands",
  "A command's arguments are optional, and may come in any order. Each command also has a deprecated name, "
    .. "with Pi in place of AgentWorkbench, unless another plugin defines that name."
)
for _, action in ipairs(actions) do
  if action.command then
    local name = ":AgentWorkbench" .. action.command
    table.insert(lines, "")
    tagged(name .. (action.text and " [" .. action.text .. "]" or ""), name)
    paragraph(action.desc .. ".", "    ")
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
  'Besides setup({options}), require("agent-workbench") has the functions below. '
    .. "Where a <Plug> map is listed, you can bind it to a key in Normal and Visual mode."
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
  paragraph(action.desc .. ".", "    ")
  local plug = require("agent-workbench.core.actions").plug(action)
  lines[#lines + 1] = plug and "    " .. plug
end

section("Events", "The plugin fires |User| autocommands with the patterns below.")
for name, meaning in vim.spairs(require("agent-workbench.core.events").NAMES) do
  table.insert(lines, "")
  tagged("AgentWorkbench" .. name, "AgentWorkbench" .. name)
  paragraph(meaning .. ".", "    ")
end

section(
  "Options",
  "Give these options to setup() as nested tables. For example, layout.side.width is set by "
    .. "setup({ layout = { side = { width = 60 } } }). Any value under layout may be a function that returns it. "
    .. "Each option is listed with its default."
)
for _, option in ipairs(require("agent-workbench.core.options")) do
  local kind = option.kind
  local values = type(kind) == "table"
      and " The value is one of: " .. table.concat(vim.tbl_map(tostring, kind), ", ") .. "."
    or ""
  vim.list_extend(lines, {
    "",
    ("%s = %s"):format(option.name, vim.inspect(option.default, { newline = " ", indent = "" })),
  })
  paragraph(option.desc .. "." .. values, "    ")
end

section(
  "Highlights",
  "The plugin defines these highlight groups with the defaults shown. A colour scheme may override them."
)
table.insert(lines, "")
for name, look in vim.spairs(require("agent-workbench.ui.highlights").groups) do
  table.insert(lines, ("%-30s%s"):format("AgentWorkbench" .. name, type(look) == "table" and next(look) or look))
end

vim.list_extend(lines, { "", " vim:tw=78:ft=help:norl:" })
io.write(table.concat(lines, "\n"), "\n")
