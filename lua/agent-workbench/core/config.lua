-- Reads the user's options by their dotted names, and checks them against the schema.
local user_options = require("agent-workbench.core.user_options")

local M = {}

---@type table<string, AgentWorkbench.Option>
local schema = {}
--- The names that have options under them.
---@type table<string, boolean>
local groups = {}
for _, option in ipairs(require("agent-workbench.core.options")) do
  schema[option.name] = option
  for dot in option.name:gmatch("()%.") do
    groups[option.name:sub(1, dot - 1)] = true
  end
end

---@param value any
---@return boolean
local function is_key(value)
  if type(value) ~= "table" then
    return type(value) == "string" and value ~= ""
  end
  for _, item in ipairs(value) do
    if not is_key(item) then
      return false
    end
  end
  return true
end

---@type table<string, fun(value: any): boolean, string>
local KINDS = {
  boolean = function(value)
    return type(value) == "boolean", "true or false"
  end,
  string = function(value)
    return type(value) == "string" and value ~= "", "a string"
  end,
  size = function(value)
    return type(value) == "number" and value > 0, "a number above 0"
  end,
  count = function(value)
    return type(value) == "number" and value >= 0 and value % 1 == 0, "a whole number"
  end,
  strings = function(value)
    return vim.islist(value) and vim.iter(value):all(function(item)
      return type(item) == "string"
    end),
      "a list of strings"
  end,
  list = function(value)
    return vim.islist(value), "a list"
  end,
  table = function(value)
    return type(value) == "table", "a table"
  end,
  ["function"] = function(value)
    return vim.is_callable(value), "a function"
  end,
  key = function(value)
    return value == false or is_key(value), "a key, { key, modes = … }, a list of those, or false"
  end,
  border = function(value)
    local names = { "none", "single", "double", "rounded", "solid", "shadow" }
    return vim.tbl_contains(names, value) or type(value) == "table" and #value > 0 and 8 % #value == 0,
      "a list or one of " .. table.concat(names, ", ")
  end,
}

---@param name string
---@param value any
---@return string? problem
local function check(name, value)
  local kind, valid, wanted = schema[name].kind, nil, nil
  if type(kind) == "table" then
    valid, wanted = vim.tbl_contains(kind, value), "one of " .. table.concat(vim.tbl_map(tostring, kind), ", ")
  else
    valid, wanted = KINDS[kind](value)
  end
  local shown = not valid and vim.inspect(value, { newline = " ", indent = "" })
  return shown and ("%s must be %s, not %s. Using the default."):format(name, wanted, shown) or nil
end

--- Returns what is wrong with the options, and the names of those that have no effect.
---@return string[] problems, string[] unused
function M.review()
  local problems, unused = {}, {}
  ---@param group table
  ---@param prefix string
  local function walk(group, prefix)
    for key, value in pairs(group) do
      local name = prefix .. tostring(key)
      local is_group = groups[name]
      local is_switch = type(value) == "boolean" and schema[name .. ".enabled"]
      local is_computed = type(value) == "function" and name:find("layout", 1, true) ~= nil
      if not schema[name] and not is_group then
        table.insert(unused, name)
      elseif is_group and type(value) == "table" then
        walk(value, name .. ".")
      elseif not is_computed and not is_switch then
        problems[#problems + 1] = is_group and name .. " must be a table. Using the defaults." or check(name, value)
      end
    end
  end
  walk(user_options.given, "")
  table.sort(unused)
  return problems, unused
end

---@param name string
---@return any
function M.get(name)
  ---@type any
  local value = user_options.given
  for key in name:gmatch("[^.]+") do
    if type(value) ~= "table" then
      -- `group = false` is short for `group = { enabled = false }`.
      return not (key == "enabled" and value == false) and schema[name].default
    end
    value = value[key]
    if type(value) == "function" and name:find("layout", 1, true) then
      value = value()
    end
  end
  if value == nil or check(name, value) then
    return schema[name].default
  end
  return value
end

return M
