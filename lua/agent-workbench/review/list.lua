-- The lines of a review's file list.
local styled = require("agent-workbench.paint").styled

local M = {}

local MARKS =
  { added = { "A", "Added" }, modified = { "M", "Warning" }, deleted = { "D", "Removed" }, renamed = { "R", "Note" } }

--- Line N is file N; what was not captured follows.
---@param review AgentWorkbench.ReviewFiles
---@param current integer
---@return AgentWorkbench.Line[]
function M.lines(review, current)
  local lines = {}
  for index, file in ipairs(review.files) do
    local mark = MARKS[file.status]
    lines[index] = styled({
      { mark[1] .. " ", mark[2] },
      { (file.oldPath and file.oldPath .. " → " or "") .. file.path .. " " },
      { file.size .. (file.mode and " mode" or ""), "Dim" },
      { file.uncertain and " uncertain" or "", "Warning" },
    })
    lines[index].fill = index == current and "Selected" or nil
  end
  if #lines == 0 then
    lines[1] = styled({ { "No changes.", "Dim" } })
  end
  if #review.uncaptured > 0 then
    vim.list_extend(lines, { styled({}), styled({ { "Not in this diff:", "Warning" } }) })
  end
  for _, gap in ipairs(review.uncaptured) do
    table.insert(lines, styled({ { gap.path and gap.path .. " " or "" }, { gap.reason, "Dim" } }))
  end
  return lines
end

return M
