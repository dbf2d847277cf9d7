-- Implements :checkhealth agent-workbench.
local M = {}

local DOCTOR_TIMEOUT_MS = 30000

local function check_options()
  local problems, unused = require("agent-workbench.core.config").review()
  for _, problem in ipairs(problems) do
    vim.health.error(problem)
  end
  if #unused > 0 then
    vim.health.info("Accepted, but without effect: " .. table.concat(unused, ", "))
  end
  if #problems == 0 then
    vim.health.ok("options are valid")
  end
end

local function check_programs()
  local discovery = require("agent-workbench.daemon.discovery")
  local launch = require("agent-workbench.daemon").launch()
  local command =
    { discovery.awb, "doctor", "--json", "--no-connect", launch.pi.command and "--pi=" .. launch.pi.command }
  local doctor = vim.system(command, { env = launch.env }):wait(DOCTOR_TIMEOUT_MS)
  local parsed, report = pcall(vim.json.decode, doctor.stdout or "")
  if not parsed or not report.checks then
    vim.health.error("`awb doctor` failed: " .. vim.trim(doctor.stderr or ""))
    return
  end
  for _, check in ipairs(report.checks) do
    -- The Neovim that `awb` would start matters less here than the one that runs.
    local fail = check.name == "neovim" and vim.health.warn or vim.health.error
    local tell = check.ok and vim.health.ok or fail
    tell(check.name .. ": " .. check.detail)
  end
end

function M.check()
  vim.health.start("agent-workbench")
  if vim.fn.has("nvim-0.10") == 0 then
    vim.health.error("Neovim 0.10 or later is needed.")
    return
  end
  check_options()
  check_programs()
end

return M
