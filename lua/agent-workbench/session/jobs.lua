-- Lists a session's background jobs and ports, and shows a job's output as it grows.
local Chat = require("agent-workbench.chat")
local Menu = require("agent-workbench.ui.menu")
local background = require("agent-workbench.core.background")
local daemon = require("agent-workbench.daemon")
local keys = require("agent-workbench.ui.keys")
local notify = require("agent-workbench.ui.notify")
local paint = require("agent-workbench.ui.paint")
local remote_files = require("agent-workbench.editor.remote_files")
local text = require("agent-workbench.core.text")
local turns = require("agent-workbench.session.turns")
local windows = require("agent-workbench.ui.windows")

local api = vim.api
local M = {}

local REFRESH_MS = 1000
local UNREACHABLE_RETRY_MS = 5000
local OUTPUT_HEIGHT = 15
local MAX_COMMAND_WIDTH = 60

---@alias AgentWorkbench.JobRef { session: string, job: integer }

---@param ref AgentWorkbench.JobRef
local function stop(ref)
  daemon.ask("jobs.stop", ref, function(job)
    notify.info((job.status == "ended" and "Job %d had ended already." or "Stopped job %d."):format(job.id))
  end)
end

---@param ref AgentWorkbench.JobRef
local function show_output(ref)
  local buf, shown = paint.buffer("job", {}), nil
  local chat = Chat.of_session(ref.session)
  remote_files.mark(buf, chat and chat.session)
  windows.stop_insert()
  local win = api.nvim_open_win(buf, true, { split = "below", win = -1, height = OUTPUT_HEIGHT })
  windows.set_options(win, windows.PLAIN)
  windows.set_options(win, { winbar = "", statusline = " Job " .. ref.job, conceallevel = 0 })
  keys.bind(buf, {
    keys.CLOSE,
    {
      key = "X",
      desc = "Stop the job",
      run = function()
        stop(ref)
      end,
    },
  }, "g?")

  local function refresh()
    daemon.call("jobs.output", ref, function(result, problem, code)
      if not api.nvim_win_is_valid(win) or api.nvim_win_get_buf(win) ~= buf then
        return
      elseif code == daemon.HOST_UNREACHABLE then
        windows.set_options(win, { statusline = (" Job %d · its host is unreachable · q close"):format(ref.job) })
        background.defer(refresh, UNREACHABLE_RETRY_MS)
        return
      elseif problem then
        notify.error(problem)
        return
      end
      local is_running = result.job.status == "running"
      local hints = is_running and "X stop · q close" or "q close"
      windows.set_options(win, { statusline = (" Job %d · %s · %s"):format(ref.job, result.job.status, hints) })
      if result.text ~= shown then
        shown = result.text
        local follows = api.nvim_win_get_cursor(win)[1] == api.nvim_buf_line_count(buf)
        local lines = { paint.styled({ { "$ " .. result.job.command, "Code" } }) }
        for row in vim.gsplit(shown ~= "" and shown or "It has printed nothing.", "\n") do
          table.insert(lines, { text = (row:gsub("%z", " ")) })
        end
        paint.fill(buf, lines)
        if follows then
          api.nvim_win_set_cursor(win, { #lines, 0 })
        end
      end
      if is_running then
        background.defer(refresh, REFRESH_MS)
      end
    end)
  end
  refresh()
end

---@param url string
local function open_in_browser(url)
  local _, problem = vim.ui.open(url)
  if problem then
    notify.error(("Could not open %s: %s"):format(url, problem))
  end
end

function M.jobs()
  turns.with_session(function(session)
    daemon.ask("jobs.list", { session = session }, function(list)
      local paragraphs, choices = {}, {}
      for _, job in ipairs(list.jobs) do
        local ref, is_running = { session = session, job = job.id }, job.status == "running"
        local row = ("Job %d  %-7s  %s"):format(job.id, job.status, text.fitted(job.command, MAX_COMMAND_WIDTH))
        table.insert(paragraphs, { row, not is_running and "Dim" or nil })
        table.insert(choices, { "Show the output of job " .. job.id, show_output, ref })
        choices[#choices + 1] = is_running and { "Stop job " .. job.id, stop, ref } or nil
      end
      for _, port in ipairs(list.ports) do
        local owner = port.job and " of job " .. port.job or ""
        if port.url == "" then
          table.insert(
            paragraphs,
            { ("Port %d%s cannot be reached from this machine."):format(port.port, owner), "Dim" }
          )
        else
          table.insert(
            choices,
            { ("Open port %d%s at %s"):format(port.port, owner, port.url), open_in_browser, port.url }
          )
        end
      end
      paragraphs[1] = paragraphs[1] or { "No command has left anything running." }
      table.insert(paragraphs, { list.limit or "", "Dim" })
      Menu.offer("Jobs and ports", paragraphs, choices)
    end)
  end)
end

return M
