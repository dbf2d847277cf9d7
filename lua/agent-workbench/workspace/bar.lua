-- Draws the workspaces as a tab line.
local bar = require("agent-workbench.ui.highlights").bar
local config = require("agent-workbench.core.config")
local text = require("agent-workbench.core.text")
local workspace = require("agent-workbench.workspace")

local M = {}

---@param each AgentWorkbench.Workspace
---@return string
local function label_of(each)
  local is_modified = vim.iter(each.buffers):any(function(buf)
    return vim.bo[buf].modified
  end)
  return (config.get("workspace_bar.label") == "path" and vim.fn.fnamemodify(each.cwd, ":~") or each.name)
    .. (is_modified and " +" or "")
    .. (config.get("workspace_bar.session_count") and each.sessions > 0 and (" (%d)"):format(each.sessions) or "")
    .. (config.get("workspace_bar.status") and each.status ~= "idle" and " " .. text.MARKS[each.status][1] or "")
end

---@return string
function M.workspace_tabline()
  local labels, line = {}, ""
  for _, each in ipairs(workspace.workspace_list()) do
    labels[each.tab] = label_of(each)
  end
  for index, tab in ipairs(vim.api.nvim_list_tabpages()) do
    local group = tab == vim.api.nvim_get_current_tabpage() and "TabLineSel" or "TabLine"
    line = ("%s%%#%s#%%%dT %d %s "):format(
      line,
      group,
      index,
      index,
      bar(labels[tab] or vim.t[tab].agent_workbench_panel)
    )
  end
  return line .. "%#TabLineFill#%T"
end

return M
