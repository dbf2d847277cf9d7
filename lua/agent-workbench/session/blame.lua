-- Finds the turn that wrote the line under the cursor.
local Menu = require("agent-workbench.ui.menu")
local daemon = require("agent-workbench.daemon")
local notify = require("agent-workbench.ui.notify")
local remote_files = require("agent-workbench.editor.remote_files")
local windows = require("agent-workbench.ui.windows")

local M = {}

local MAX_PROMPT_CHARACTERS = 400

---@param found AgentWorkbench.Blame
function M.open_turn(found)
  require("agent-workbench.session.open").open_turn(found.session, not found.rewound and found.turn or nil)
end

---@param found AgentWorkbench.Blame
function M.show(found)
  local when = os.date("%Y-%m-%d %H:%M", math.floor(found.at / 1000))
  local function open()
    M.open_turn(found)
  end
  Menu.offer(("Turn %d of session %s, %s"):format(found.turn, found.session:sub(1, 8), when), {
    { vim.fn.strcharpart(found.prompt, 0, MAX_PROMPT_CHARACTERS) },
    { found.uncertain and "Uncertain: something else changed files at the same time." or "", "Warning" },
    { found.rewound and "That turn has since been rewound out of the conversation." or "", "Warning" },
  }, { { found.rewound and "Open the session" or "Open that turn", open } })
end

--- Returns whether the cursor is in a file, and tells the user if it is not.
---@return boolean
function M.is_in_file()
  if remote_files.refuses("Blame works") then
    return false
  end
  local is_file = vim.bo.buftype == "" and vim.api.nvim_buf_get_name(0) ~= ""
  if not is_file then
    notify.info("Put the cursor on a line of a file first.")
  end
  return is_file
end

--- Returns what the daemon needs to trace a buffer's lines: its path, and its text if that is not saved.
---@param buf integer
---@return { path: string, text?: string }
function M.params_of(buf)
  return { path = vim.api.nvim_buf_get_name(buf), text = vim.bo[buf].modified and windows.text(buf) .. "\n" or nil }
end

function M.blame()
  if not M.is_in_file() then
    return
  end
  daemon.ask("blame.line", vim.tbl_extend("error", M.params_of(0), { line = vim.fn.line(".") }), function(found)
    if found then
      M.show(found)
    else
      notify.info("No agent turn wrote this line.")
    end
  end)
end

return M
