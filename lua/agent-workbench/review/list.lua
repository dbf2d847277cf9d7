-- Makes the lines of a review's list of files.
local styled = require("agent-workbench.ui.paint").styled

local M = {}

local MARKS =
  { added = { "A", "Added" }, modified = { "M", "Warning" }, deleted = { "D", "Removed" }, renamed = { "R", "Note" } }

--- Returns the lines, and the row of each file. Staged files, and changes of which there is no copy, get headings.
---@param review AgentWorkbench.Review
---@return AgentWorkbench.Line[], integer[]
function M.lines(review)
  local lines, rows, open_comments = {}, {}, {}
  ---@param words string
  local function heading(words)
    lines[#lines + 1] = lines[1] and styled({})
    table.insert(lines, styled({ { words, "Heading" } }))
  end
  for _, comment in ipairs(review.comments) do
    local key = comment.path .. tostring(comment.staged)
    open_comments[key] = not comment.resolved and (open_comments[key] or 0) + 1 or open_comments[key]
  end
  for index, file in ipairs(review.files) do
    if file.staged and review.source.kind ~= "staged" and not (review.files[index - 1] or {}).staged then
      heading("Staged")
    end
    local mark, count =
      file.unmerged and { "U", "Error" } or MARKS[file.status], open_comments[file.path .. tostring(file.staged)]
    rows[index] = #lines + 1
    lines[rows[index]] = styled({
      { mark[1] .. " ", mark[2] },
      { (file.oldPath and file.oldPath .. " → " or "") .. file.path .. " ", file.viewed and "Dim" or nil },
      { file.size .. (file.mode and " mode" or ""), "Dim" },
      { file.uncertain and " uncertain" or "", "Warning" },
      { count and " ●" .. count or "", "Note" },
      { file.viewed and " ✓" or "", "Success" },
    })
  end
  if #lines == 0 then
    lines[1] = styled({ { "No changes. s chooses another source.", "Dim" } })
  end
  if #review.uncaptured > 0 then
    heading("Not in this diff:")
  end
  for _, gap in ipairs(review.uncaptured) do
    table.insert(lines, styled({ { gap.path and gap.path .. " " or "" }, { gap.reason, "Dim" } }))
  end
  if review.problem then
    heading("Out of date:")
    table.insert(lines, styled({ { review.problem, "Error" } }))
  end
  return lines, rows
end

return M
