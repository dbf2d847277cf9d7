-- Shows the table of tokens and cost that the daemon makes.
local daemon = require("agent-workbench.daemon")
local notify = require("agent-workbench.ui.notify")
local page = require("agent-workbench.ui.page")

local M = {}

local DEFAULT_DAYS = 30

---@param words? string[] Any of "day", "project" and "agent" to group by, and a number of days or "all".
function M.usage(words)
  local params = { days = DEFAULT_DAYS }
  for _, word in ipairs(words or {}) do
    if word == "all" or word:find("^[1-9]%d*$") then
      params.days = tonumber(word)
    elseif vim.list_contains({ "day", "project", "agent" }, word) then
      params.by = vim.list_extend(params.by or {}, { word })
    else
      notify.error(('Cannot use "%s" here. Try: day, project, agent, a number of days, all'):format(word))
      return
    end
  end
  local show = page.open("usage", "Tokens and cost", { { text = "Counting…" } }, 2)
  -- A wrapped row would no longer line up with its headings.
  require("agent-workbench.ui.windows").set_options(vim.api.nvim_get_current_win(), { wrap = false })
  daemon.call("usage.report", params, function(report, problem)
    show(vim.tbl_map(function(line)
      return { text = line }
    end, report and report.lines or vim.split(problem or "", "\n")))
  end)
end

return M
