-- Formats the lines of the overview's list.
local remote = require("agent-workbench.core.remote")
local styled = require("agent-workbench.ui.paint").styled
local text = require("agent-workbench.core.text")

local M = {}

--- A narrower list has room only for the title and the step.
local WIDE = 70

---@class AgentWorkbench.RowLine: AgentWorkbench.Line
---@field session? AgentWorkbench.OverviewRow

---@param row AgentWorkbench.OverviewRow
---@return string
function M.place_of(row)
  return vim.fs.basename(remote.project_of(row) or "no project")
end

--- Returns what the session is doing or why it failed, and then its notes, in exactly `width` cells.
---@param row AgentWorkbench.OverviewRow
---@param style string
---@param width integer
---@return [string, string?][]
local function state_of(row, style, width)
  local phrases, pieces = vim.list_slice(row.notes or {}), {}
  local first = row.step or row.failure
  if first then
    table.insert(phrases, 1, { phrases[1] and text.fitted(first, math.ceil(width / 2)) or first, style })
  end
  for index, phrase in ipairs(phrases) do
    if width > 3 then
      local words = text.fitted((index > 1 and ", " or "") .. phrase[1], width)
      table.insert(pieces, { words, phrase[2] })
      width = width - vim.fn.strwidth(words)
    end
  end
  table.insert(pieces, { (" "):rep(width) })
  return pieces
end

---@param row AgentWorkbench.OverviewRow
---@param is_marked boolean?
---@param width integer
---@return AgentWorkbench.Line
local function line_of(row, is_marked, width)
  local mark = text.MARKS[row.failure and not row.unreachable and "interrupted" or text.status_of(row)]
  local room = math.max(12, width - (width >= WIDE and 23 or 5))
  local place_width, state_width = width >= WIDE and math.floor(room * 0.16) or 0, math.floor(room * 0.45)
  local title = text.fitted(text.title_of(row), room - place_width - state_width - 1, true)
  local pieces = {
    { is_marked and " +" or "  ", "Marker" },
    { mark[1] .. " ", mark[2] },
    { title .. " ", row.group == "Failed" and "Error" or nil },
    { place_width > 0 and text.fitted(M.place_of(row), place_width - 1, true) .. " " or "", "Dim" },
  }
  vim.list_extend(pieces, state_of(row, mark[2], state_width))
  if width >= WIDE then
    local files = row.changedFiles == 0 and "" or row.changedFiles .. (row.changedFiles == 1 and " file" or " files")
    local time = row.turnStartedAt and text.elapsed(row.turnStartedAt)
      or text.elapsed(row.updatedAt):match("%S+") .. " ago"
    table.insert(pieces, { ("%9s"):format(files), row.overlaps and "Warning" or "Dim" })
    table.insert(pieces, { ("%9s"):format(time), "Dim" })
  end
  return styled(pieces)
end

--- Says how many rows the urgent groups have, for when the list has no room to show them all.
---@param rows AgentWorkbench.OverviewRow[]
---@return [string, string][]
function M.tally(rows)
  local chunks = {}
  for _, group in ipairs({ { "Needs you", "Warning" }, { "Failed", "Error" }, { "Working", "Working" } }) do
    local count = #vim.tbl_filter(function(row)
      return row.group == group[1]
    end, rows)
    chunks[#chunks + 1] = count > 0 and { (" %s: %d "):format(group[1], count), "AgentWorkbench" .. group[2] } or nil
  end
  return chunks
end

---@param rows AgentWorkbench.OverviewRow[]
---@param marked table<string, boolean>
---@param filter string
---@param width integer
---@param troubles { text: string }[] What is wrong with hosts.
---@return AgentWorkbench.RowLine[]
function M.lines(rows, marked, filter, width, troubles)
  local lines = vim.tbl_map(function(trouble)
    return styled({ { " " .. text.fitted(trouble.text, width - 2), "Error" } })
  end, troubles)
  for index, row in ipairs(rows) do
    if index == 1 or rows[index - 1].group ~= row.group then
      table.insert(lines, styled({ { " " .. row.group, row.group == "Failed" and "Error" or "Heading" } }))
    end
    table.insert(lines, vim.tbl_extend("error", line_of(row, marked[row.id], width), { session = row }))
  end
  if rows[1] then
    return lines
  elseif filter == "" then
    return vim.list_extend(lines, { styled({ { " No sessions yet. Type a task to start one.", "Dim" } }) })
  end
  return vim.list_extend(lines, {
    styled({ { " <CR> starts this task in the background.", "Dim" } }),
    styled({ { (" <C-t> starts a session named “%s”."):format(filter), "Dim" } }),
  })
end

return M
