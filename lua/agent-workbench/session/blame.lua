-- Finds the turn that wrote the line under the cursor.
local Menu = require("agent-workbench.ui.menu")
local daemon = require("agent-workbench.daemon")
local notify = require("agent-workbench.ui.notify")
local windows = require("agent-workbench.ui.windows")

local M = {}

local MAX_PROMPT_CHARACTERS = 400

---@param found AgentWorkbench.Blame
local function show(found)
  local when = os.date("%Y-%m-%d %H:%M", math.floor(found.at / 1000))
  local function open()
    require("agent-workbench.session.open").open_turn(found.session, not found.rewound and found.turn or nil)
  end
  Menu.offer(("Turn %d of session %s, %s"):format(found.turn, found.session:sub(1, 8), when), {
    { vim.fn.strcharpart(found.prompt, 0, MAX_PROMPT_CHARACTERS) },
    { found.uncertain and "Uncertain: something else changed files at the same time." or "", "Warning" },
    { found.rewound and "That turn has since been rewound out of the conversation." or "", "Warning" },
  }, { { found.rewound and "Open the session" or "Open that turn", open } })
end

function M.blame()
  local path = vim.api.nvim_buf_get_name(0)
  if vim.bo.buftype ~= "" or path == "" then
    notify.info("Put the cursor on a line of a file first.")
    return
  end
  local params = { path = path, line = vim.fn.line("."), text = vim.bo.modified and windows.text(0) .. "\n" or nil }
  daemon.call("blame.line", params, function(found, problem)
    if found then
      show(found)
    elseif problem then
      notify.error(problem)
    else
      notify.info("No agent turn wrote this line.")
    end
  end)
end

return M
