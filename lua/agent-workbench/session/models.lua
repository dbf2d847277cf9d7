-- Lets the user choose a model, a thinking level and a mode.
local Menu = require("agent-workbench.ui.menu")
local config = require("agent-workbench.core.config")
local daemon = require("agent-workbench.daemon")
local layout = require("agent-workbench.chat.layout")
local notify = require("agent-workbench.ui.notify")

local M = {}

---@param models string[]
---@return string[]
local function shortlist(models)
  local kept = {}
  for _, entry in ipairs(config.get("models") or {}) do
    local wanted = type(entry) == "table" and entry or { match = entry }
    local matches = vim.tbl_filter(function(model)
      local part = tostring(wanted.match)
      return model == part
        or vim.endswith(model, "/" .. part)
        or not wanted.exact and model:lower():find(part:lower(), 1, true) ~= nil
    end, models)
    table.sort(matches)
    for _, model in ipairs(wanted.latest and { matches[#matches] } or matches) do
      kept[#kept + 1] = not vim.tbl_contains(kept, model) and model or nil
    end
  end
  return kept[1] and kept or models
end

local NOUNS = { model = "Model", thinking = "Thinking level", mode = "Mode" }

---@param field "model"|"thinking"|"mode"
---@param how { value?: string, cycle?: boolean, all?: boolean } With neither a value nor `cycle`, the user picks.
local function choose(field, how)
  layout.with_chat(function(chat)
    local params = { session = chat.session.id }
    ---@param value string
    local function set(value)
      daemon.call("agent.configure", vim.tbl_extend("error", params, { [field] = value }))
    end
    if how.value then
      set(how.value)
      return
    end
    daemon.ask("agent.choices", params, function(choices)
      local session = chat.session --[[@as AgentWorkbench.Session]]
      local models = how.all and choices.models or shortlist(choices.models)
      local values = ({ model = models, thinking = choices.thinking, mode = choices.modes })[field]
      local current = (field == "model" and session.provider and session.provider .. "/" or "")
        .. (session[field] or "")
      if #values == 0 then
        notify.info(("%s has no %s to choose."):format(session.agent, NOUNS[field]:lower()))
        return
      end
      local following = values[(vim.fn.index(values, current) + 1) % #values + 1]
      ---@param value string
      ---@return string
      local function describe(value)
        return value .. (value == current and "  (current)" or "")
      end
      ---@param value string
      ---@return boolean
      local function is_current(value)
        return value == current
      end
      if not how.cycle then
        Menu.select(values, { prompt = NOUNS[field], format_item = describe, is_current = is_current }, set)
      elseif following == current then
        notify.info("There is none but " .. current .. ".")
      else
        set(following)
      end
    end)
  end)
end

---@param model? string
function M.select_model(model)
  choose("model", { value = model })
end

function M.select_model_all()
  choose("model", { all = true })
end

function M.cycle_model()
  choose("model", { cycle = true })
end

---@param level? string
function M.select_thinking_level(level)
  choose("thinking", { value = level })
end

---@param mode? string
function M.select_mode(mode)
  choose("mode", { value = mode })
end

function M.cycle_thinking_level()
  choose("thinking", { cycle = true })
end

return M
