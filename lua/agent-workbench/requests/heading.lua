-- The words that place a request: what it is, where it stands in a batch, whose it is, and what the agent last said.
local text = require("agent-workbench.core.text")

local M = {}

--- Returns words such as " · on build", or an empty string for a local request.
---@param request AgentWorkbench.Request
---@return string
function M.host(request)
  return request.host and " · on " .. request.host or ""
end

--- Returns words such as " · on build · 2 of 5", or an empty string for a local request that is in no batch.
---@param request AgentWorkbench.Request
---@return string
function M.place(request)
  return M.host(request) .. (request.batch and (" · %d of %d"):format(request.batch.index, request.batch.total) or "")
end

--- Returns a line that names the session, and one with the agent's last words. Either may be empty.
---@param request AgentWorkbench.Request
---@param width integer
---@return string session, string last_words
function M.origin(request, width)
  local id, words = request.session:sub(1, 8), request.lastWords or ""
  local title = request.sessionTitle and ("“%s” "):format(text.fitted(request.sessionTitle, width - #id - 13)) or ""
  -- It may take two rows. Its end says what the agent is about to do.
  local room = math.max(20, 2 * width - 30)
  if vim.fn.strwidth(words) > room then
    repeat
      words = vim.fn.strcharpart(words, 1)
    until vim.fn.strwidth(words) < room
    words = "…" .. (words:match("^%w* (.*)") or words)
  end
  return ("Session %s%s"):format(title, id), words ~= "" and "Agent: " .. words or ""
end

--- Returns paragraphs for the folder that a call runs in and for all its arguments. Either may be empty.
---@param request AgentWorkbench.Request
---@return [string, string?] folder, [string, string?] arguments
function M.call_details(request)
  return { request.cwd and "In the folder " .. request.cwd or "", "Warning" }, {
    request.input and "All that the agent sent: " .. request.input or "",
  }
end

return M
