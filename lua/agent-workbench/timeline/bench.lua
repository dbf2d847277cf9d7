-- Makes this editor part of a bench, so that its timeline follows the agent in the next tmux pane.
local daemon = require("agent-workbench.daemon")
local playhead = require("agent-workbench.timeline.playhead")
local timeline = require("agent-workbench.timeline")

local M = {}

---@param bench string
function M.start(bench)
  timeline.is_bench = true
  daemon.on("bench.changed", function(changed)
    playhead.follow(changed.session and changed.session.id)
  end)
  -- The agent in the next pane writes its files itself.
  daemon.on("timeline.changed", function()
    for _, win in ipairs(vim.api.nvim_list_wins()) do
      require("agent-workbench.editor.reload").if_changed(vim.api.nvim_win_get_buf(win))
    end
  end)
  local function follow()
    daemon.call("bench.follow", { bench = bench })
  end
  daemon.on("connected", follow)
  if daemon.is_connected() then
    follow()
  end
  daemon.connect()
  if vim.fn.argc() == 0 then
    timeline.timeline()
  else
    timeline.toggle_scrubber()
  end
end

return M
