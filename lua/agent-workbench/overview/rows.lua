-- Formats the lines of the overview.
local styled = require("agent-workbench.ui.paint").styled
local text = require("agent-workbench.core.text")

local M = {}

---@class AgentWorkbench.RowLine: AgentWorkbench.Line
---@field session? AgentWorkbench.OverviewRow

---@param row AgentWorkbench.OverviewRow
---@param width integer
---@return AgentWorkbench.Line
local function line_of(row, width)
  local mark = text.MARKS[text.status_of(row)]
  local ended = (row.status == "interrupted" or row.status == "stopped") and row.status
  local step = row.step or ended or row.heldElsewhere and "open elsewhere" or row.overlaps and "shares files" or ""
  local paused = text.paused_count(row)
  step = paused > 0 and paused .. " paused" .. (step ~= "" and ", " .. step or "") or step
  local files = row.changedFiles == 0 and "" or row.changedFiles .. (row.changedFiles == 1 and " file" or " files")
  local time = row.turnStartedAt and text.elapsed(row.turnStartedAt)
    or text.elapsed(row.updatedAt):match("%S+") .. " ago"
  local place = row.worktree and row.worktree.origin or row.roots[1] and row.roots[1].path or "no project"
  local room = math.max(12, width - 25)
  local place_width, step_width = math.floor(room * 0.2), math.floor(room * 0.35)
  return styled({
    { "  " .. mark[1] .. " ", mark[2] },
    { text.fitted(text.title_of(row), room - place_width - step_width - 1, true) .. " " },
    { text.fitted(vim.fs.basename(place), place_width - 1, true) .. " ", "Dim" },
    { text.fitted(step, step_width, true), paused > 0 and "Warning" or mark[2] },
    { ("%10s"):format(files), row.overlaps and "Warning" or "Dim" },
    { ("%9s"):format(time), "Dim" },
  })
end

---@param rows AgentWorkbench.OverviewRow[]
---@param filter string
---@param width integer
---@return AgentWorkbench.RowLine[]
function M.lines(rows, filter, width)
  local lines = {}
  for index, row in ipairs(rows) do
    if index == 1 or rows[index - 1].group ~= row.group then
      table.insert(lines, styled({ { " " .. row.group, "Heading" } }))
    end
    table.insert(lines, vim.tbl_extend("error", line_of(row, width), { session = row }))
  end
  local invitation = filter == "" and "No sessions yet. Type a name for one."
    or ("<CR> starts a session named “%s”."):format(filter)
  return lines[1] and lines or { styled({ { " " .. invitation, "Dim" } }) }
end

return M
