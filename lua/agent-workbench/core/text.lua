-- Formats short texts about sessions, so that they read the same in every panel.
local M = {}

--- The mark and the style that show each status.
M.MARKS = {
  attention = { "!", "Warning" },
  working = { "●", "Working" },
  unread = { "•", "Success" },
  interrupted = { "✗", "Error" },
  stopped = { "○", "Dim" },
  unreachable = { "?", "Error" },
  idle = { "·", "Dim" },
}

--- Returns `text` on one line, cut to `width` cells. With `padded`, it is exactly that wide.
---@param text string
---@param width integer
---@param padded? boolean
---@return string
function M.fitted(text, width, padded)
  text = vim.fn.strcharpart((text:gsub("%c", " ")), 0, math.max(1, width) + 1)
  if vim.fn.strwidth(text) > width then
    repeat
      text = vim.fn.strcharpart(text, 0, vim.fn.strchars(text) - 1)
    until text == "" or vim.fn.strwidth(text) < width
    text = text .. "…"
  end
  return padded and text .. (" "):rep(width - vim.fn.strwidth(text)) or text
end

--- Joins as many hints as fit whole in `width` cells. The later ones are left out first.
---@param hints string[]
---@param width integer
---@return string
function M.hints(hints, width)
  local count = #hints
  while count > 1 and vim.fn.strwidth(table.concat(hints, " · ", 1, count)) > width do
    count = count - 1
  end
  return table.concat(hints, " · ", 1, count)
end

--- Returns how many of a session's queued prompts wait for the user to send them.
---@param session AgentWorkbench.Session
---@return integer
function M.paused_count(session)
  return #vim.tbl_filter(function(item)
    return item.paused
  end, session.queue)
end

--- Marks a title with its host, if it has one.
---@param host? string
---@param title string
---@return string
function M.on_host(host, title)
  return host and ("[%s] %s"):format(host, title) or title
end

--- Returns what a session is called. The title of one on another machine starts with its host.
---@param session? { name?: string, title: string, host?: string }
---@return string
function M.title_of(session)
  local title = session and (session.name or session.title) or ""
  return M.on_host(session and session.host, title ~= "" and title or "New session")
end

--- Returns the session's status, or `unread` if its turn ended while nobody looked, or `unreachable` if its host is.
---@param session? AgentWorkbench.Session
---@return string
function M.status_of(session)
  if session and session.unreachable then
    return "unreachable"
  end
  return session and (session.status == "idle" and session.unread and "unread" or session.status) or "idle"
end

---@param since integer Milliseconds since the epoch.
---@return string
function M.elapsed(since)
  local seconds = math.max(0, os.time() - math.floor(since / 1000))
  if seconds < 3600 then
    return seconds < 60 and seconds .. "s" or ("%dm %ds"):format(seconds / 60, seconds % 60)
  end
  return seconds < 86400 and ("%dh %dm"):format(seconds / 3600, seconds / 60 % 60) or ("%dd"):format(seconds / 86400)
end

---@param count number
---@return string
function M.tokens(count)
  return count < 1000 and tostring(count)
    or count < 1e6 and ("%.1fk"):format(count / 1e3)
    or ("%.1fM"):format(count / 1e6)
end

return M
