-- What completes in a prompt: commands and mentions.
local daemon = require("agent-workbench.daemon")

local M = {}

---@param chat AgentWorkbench.Chat
---@return AgentWorkbench.Completer
function M.completer(chat)
  return function(callback)
    -- A line end comes first where it is not the first line: only a prompt's start is a command.
    local text = (vim.fn.line(".") > 1 and "\n" or "") .. vim.fn.getline("."):sub(1, vim.fn.col(".") - 1)
    if not (text:find("^/") or text:find("@[^%s]*$") or text:find('@"[^"]*$')) then
      callback(0, {})
      return
    end
    chat:attach(function(problem)
      local params = not problem
        and {
          session = chat.session.id,
          text = text,
          commands = require("agent-workbench.prompt.commands").completions(),
          mentions = require("agent-workbench.prompt.mentions").completions(),
          launch = daemon.launch(),
        }
      if not params then
        callback(0, {})
        return
      end
      daemon.call("prompts.complete", params, function(found)
        callback(found and found.start - (text:find("^\n") or 0) or 0, found and found.items or {})
      end)
    end)
  end
end

return M
