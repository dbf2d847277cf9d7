-- Finds the hunks of two texts as Neovim's diff mode shows them, in the form that the daemon takes.
local M = {}

---@alias AgentWorkbench.Hunk table<"before"|"after", { start: integer, count: integer }>

-- Neovim 0.12 renamed `vim.diff` to `vim.text.diff`.
local diff = vim.text.diff or rawget(vim, "diff")

---@param start integer
---@param count integer
---@return { start: integer, count: integer }
local function range(start, count)
  -- For an empty side, vim.diff names the line before it.
  return { start = count == 0 and start + 1 or start, count = count }
end

---@param texts { before: string, after: string }
---@return AgentWorkbench.Hunk[]
function M.all(texts)
  local options = {
    result_type = "indices",
    algorithm = vim.o.diffopt:match("algorithm:(%a+)"),
    linematch = tonumber(vim.o.diffopt:match("linematch:(%d+)")),
    indent_heuristic = vim.o.diffopt:find("indent%-heuristic") ~= nil,
  }
  return vim.tbl_map(function(indices)
    return { before = range(indices[1], indices[2]), after = range(indices[3], indices[4]) }
  end, diff(texts.before, texts.after, options) --[[@as integer[][] ]])
end

--- Returns the hunks with neighbouring ones joined, because 'linematch' cuts one change into several.
---@param texts { before: string, after: string }
---@return AgentWorkbench.Hunk[]
function M.whole(texts)
  local whole = {}
  for _, hunk in ipairs(M.all(texts)) do
    local last = whole[#whole]
    if last and last.before.start + last.before.count == hunk.before.start then
      last.before.count, last.after.count = last.before.count + hunk.before.count, last.after.count + hunk.after.count
    else
      table.insert(whole, hunk)
    end
  end
  return whole
end

---@param texts { before: string, after: string }
---@param side "before"|"after"
---@param line integer
---@return AgentWorkbench.Hunk?
function M.at(texts, side, line)
  local beside
  for _, hunk in ipairs(M.whole(texts)) do
    local start, count = hunk[side].start, hunk[side].count
    if start <= line and line < start + count then
      return hunk
    end
    -- Lines that this side lacks are reached from the line above or below them.
    beside = count == 0 and (line == start or line == start - 1) and hunk or beside
  end
  return beside
end

--- Returns the line of the other side that stands beside `line`, or the nearest one above.
---@param hunks AgentWorkbench.Hunk[]
---@param side "before"|"after"
---@param line integer
---@return integer
function M.beside(hunks, side, line)
  local offset = 0
  for _, hunk in ipairs(hunks) do
    local own, other = hunk[side], hunk[side == "after" and "before" or "after"]
    if line < own.start then
      break
    elseif line < own.start + own.count then
      return math.max(1, other.start + math.min(line - own.start, other.count - 1))
    end
    offset = other.start + other.count - own.start - own.count
  end
  return line + offset
end

return M
