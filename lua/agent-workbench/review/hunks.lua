-- The hunk under the cursor, as the daemon wants it named.
local M = {}

-- Its newer name, from Neovim 0.12.
local diff = vim.text.diff or rawget(vim, "diff")

---@param start integer
---@param count integer
---@return { start: integer, count: integer }
local function range(start, count)
  -- For an empty side, vim.diff names the line before it.
  return { start = count == 0 and start + 1 or start, count = count }
end

---@param texts { before: string, after: string }
---@param side "before"|"after"
---@param line integer
---@return { before: table, after: table }?
function M.at(texts, side, line)
  local algorithm = vim.o.diffopt:match("algorithm:(%a+)")
  local options = {
    result_type = "indices",
    algorithm = algorithm,
    linematch = tonumber(vim.o.diffopt:match("linematch:(%d+)")),
    indent_heuristic = vim.o.diffopt:find("indent%-heuristic") ~= nil,
  }
  local beside
  for _, indices in
    ipairs(diff(texts.before, texts.after, options) --[[@as integer[][] ]])
  do
    local hunk = { before = range(indices[1], indices[2]), after = range(indices[3], indices[4]) }
    local start, count = hunk[side].start, hunk[side].count
    if start <= line and line < start + count then
      return hunk
    end
    -- Lines that this side lacks are reached from the line above or below them.
    beside = count == 0 and (line == start or line == start - 1) and hunk or beside
  end
  return beside
end

return M
