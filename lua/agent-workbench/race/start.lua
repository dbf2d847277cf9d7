-- Starts a race, from a menu of its settings. They are kept for the next race, and so is the prompt of one that did not start.
local Menu = require("agent-workbench.ui.menu")
local comparison = require("agent-workbench.race.comparison")
local compose = require("agent-workbench.review.compose")
local daemon = require("agent-workbench.daemon")
local layout = require("agent-workbench.chat.layout")
local notify = require("agent-workbench.ui.notify")
local remote = require("agent-workbench.core.remote")
local text = require("agent-workbench.core.text")

local M = {}

local PRESETS = { "read-only", "ask", "accept-edits", "auto" }

--- The parameters of `races.start`, by directory.
---@type table<string, table>
local forms = {}

---@param form table
local function start(form)
  notify.info("Making the race's worktrees…")
  daemon.ask("races.start", form, function(race)
    form.text = nil
    comparison.open(race)
  end)
end

---@param form table
---@param project_check? string
local function offer(form, project_check)
  local function again()
    offer(form, project_check)
  end
  local function edit_prompt()
    compose.open("The race's prompt", form.text or "", function(written, callback)
      form.text = written
      callback()
      again()
    end)
  end
  if not form.text then
    edit_prompt()
    return
  end

  --- Returns a choice that asks for a field's text. `parse` gets the trimmed text, unless that is empty.
  ---@param label string
  ---@param field string
  ---@param empty string
  ---@param parse? fun(typed: string): any
  ---@return table
  local function input(label, field, empty, parse)
    local value = form[field]
    local shown = type(value) == "table" and table.concat(value, ", ") or value and tostring(value)
    local function ask()
      vim.ui.input({ prompt = label .. ": ", default = shown }, function(typed)
        if typed then
          form[field] = typed:find("%S") and (parse or tostring)(vim.trim(typed)) or nil
        end
        again()
      end)
    end
    return { label .. ": " .. (shown or empty), ask }
  end
  local function next_preset()
    form.preset = PRESETS[(vim.fn.index(PRESETS, form.preset) + 1) % #PRESETS + 1]
    again()
  end
  local function toggle_changes()
    form.withChanges = not form.withChanges
    again()
  end

  Menu.confirm("Start a race" .. (form.host and " on " .. form.host or ""), {
    { text.fitted(form.text, 300), "Bold" },
    { "Each entry is AGENT or AGENT:MODEL, and works in a worktree of its own.", "Dim" },
  }, {
    { "Start", start, form },
    input("Entries", "agents", "none", function(typed)
      return vim.split(typed, "[,%s]+", { trimempty = true })
    end),
    input("Check", "check", project_check and project_check .. " (the project's)" or "none"),
    input("Attempts", "attempts", "1", tonumber),
    { "Preset: " .. form.preset, next_preset },
    input("Start from", "from", "HEAD"),
    { "With your uncommitted work: " .. (form.withChanges and "yes" or "no"), toggle_changes },
    { "Edit the prompt", edit_prompt },
  })
end

---@param prompt? string
function M.race(prompt)
  local place = layout.current_project()
  local key = remote.name(place.host, place.cwd)
  daemon.ask("races.defaults", place, function(defaults)
    -- The demo must stay on its scripted models, whichever agents are installed.
    local demo = vim.env.AWB_DEMO_RACE and vim.json.decode(vim.env.AWB_DEMO_RACE) or {}
    local form = forms[key]
      or vim.tbl_extend("keep", demo, place, { agents = defaults.agents, preset = defaults.preset })
    forms[key], form.text = form, prompt or form.text
    offer(form, defaults.check)
  end)
end

return M
