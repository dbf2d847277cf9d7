-- Turns what is typed after a command into the arguments of its action.
local actions = require("agent-workbench.core.actions")

local M = {}

--- The options that take any value, each with the form that stands for all. The config may add agents.
local OPEN_FORMS =
  { agent = "agent=pi", branch = "branch=NAME", dir = "dir=PATH", from = "from=REF", host = "host=NAME" }

---@param action AgentWorkbench.Action
---@return string[]
local function forms_of(action)
  local forms = {}
  for _, name in ipairs(action.takes or {}) do
    vim.list_extend(forms, actions.ARGUMENTS[name])
  end
  return forms
end

---@param action AgentWorkbench.Action
---@param typed string
---@return string[]
function M.complete(action, typed)
  local forms = vim.tbl_filter(function(form)
    return vim.startswith(form, typed) or form:find("=" .. typed, 1, true) ~= nil
  end, action.words or forms_of(action))
  forms = vim.tbl_map(function(form)
    return (form:gsub("=%u%u+$", "="))
  end, forms)
  local is_later_word = action.words and vim.fn.getcmdline():find("%S%s+%S+%s")
  return is_later_word and vim.fn.getcompletion(typed, "file") or forms
end

---@param action AgentWorkbench.Action
---@param call { args: string, fargs: string[] }
function M.run(action, call)
  if action.call then
    actions.run(action.name, call)
    return
  elseif action.words then
    actions.run(action.name, call.fargs)
    return
  elseif action.text then
    actions.run(
      action.name,
      call.args ~= "" and (action.complete and table.concat(call.fargs, " ") or call.args) or nil
    )
    return
  elseif not action.takes then
    actions.run(action.name, action.range and call or nil)
    return
  end
  local options, forms = {}, forms_of(action)
  for _, typed in ipairs(call.fargs) do
    local word = vim.iter(forms):find(function(form)
      return vim.endswith(form, "=" .. typed)
    end) or typed
    local turn = tonumber(word:match("^turn=([1-9]%d*)$") or word:match("^[1-9]%d*$"))
    local form = turn and "turn=N" or OPEN_FORMS[word:match("^(%a+)=.")] or word
    if word == "turn=N" or not vim.tbl_contains(forms, form) then
      require("agent-workbench.ui.notify").error(
        ('Cannot use "%s" here. Try: %s'):format(word, table.concat(forms, ", "))
      )
      return
    end
    options[turn and "turn" or word:match("^%a+")] = turn or word:match("=(.*)") or true
  end
  actions.run(action.name, options)
end

return M
