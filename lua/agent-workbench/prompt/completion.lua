-- Asks the daemon for the commands and mentions that complete what is typed in a prompt.
local daemon = require("agent-workbench.daemon")

local M = {}

---@param chat AgentWorkbench.Chat
---@return AgentWorkbench.Completer
function M.completer(chat)
  return function(callback)
    -- Below the first line, the text starts with a line end, because only the start of a prompt can be a command.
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
          mentions = not chat.host and require("agent-workbench.prompt.mentions").completions() or nil,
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
