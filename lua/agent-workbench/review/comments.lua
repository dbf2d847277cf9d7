-- Adds, changes, finds and sends a review's comments.
local Menu = require("agent-workbench.ui.menu")
local compose = require("agent-workbench.review.compose")
local daemon = require("agent-workbench.daemon")
local margin = require("agent-workbench.review.margin")
local notify = require("agent-workbench.ui.notify")
local on_host = require("agent-workbench.core.text").on_host
local remote = require("agent-workbench.core.remote")

local M = {}

---@param comment AgentWorkbench.Comment
---@return string
local function describe(comment)
  return (("%s:%d  %s"):format(comment.path, comment.first, margin.describe(comment)):gsub("%c", " "))
end

---@param panel AgentWorkbench.Panel
function M.add(panel)
  local side, first, last = panel.view:take_selection()
  if not panel:is_in_diff() or not panel.texts then
    notify.info("A comment goes on lines of the diff.")
    return
  end
  local params = panel:file_params({ side = side, first = first, last = last, shown = panel.texts[side] })
  local title = ("Comment on %s:%d%s"):format(params.path, first, last > first and "-" .. last or "")
  compose.open(on_host(panel.place.host, title), "", function(text, callback)
    daemon.call("review.comment", vim.tbl_extend("error", params, { text = text }), callback)
  end)
end

--- Makes a key that acts on the comment under the cursor, and asks which when there are several.
---@param act fun(params: table, comment: AgentWorkbench.Comment)
---@return fun(panel: AgentWorkbench.Panel)
local function on_comment(act)
  return function(panel)
    local here = vim.tbl_filter(function(comment)
      return panel:is_in_diff() and panel.view:is_cursor_on(comment)
    end, panel:comments())
    ---@param comment? AgentWorkbench.Comment
    local function chosen(comment)
      if comment then
        act({ review = panel.review.id, comment = comment.id }, comment)
      end
    end
    if not here[1] then
      notify.info("There is no comment on this line.")
    elseif here[2] then
      Menu.select(here, { prompt = "Which comment", format_item = describe }, chosen)
    else
      chosen(here[1])
    end
  end
end

M.edit = on_comment(function(params, comment)
  compose.open("Edit comment " .. comment.id, comment.text, function(text, callback)
    daemon.call("review.amend", vim.tbl_extend("error", params, { text = text }), callback)
  end)
end)

M.delete = on_comment(function(params, comment)
  vim.fn.setreg('"', comment.text)
  daemon.call("review.uncomment", params)
end)

M.resolve = on_comment(function(params, comment)
  daemon.call("review.amend", vim.tbl_extend("error", params, { resolved = not comment.resolved }))
end)

--- Goes to the next or the previous comment, in whichever file it is. After the last comes the first.
---@param panel AgentWorkbench.Panel
---@param step 1|-1
function M.move(panel, step)
  local stops = {}
  for _, comment in ipairs(panel.review.comments) do
    local index = panel:index_of(comment)
    local in_file = index == panel.index and panel.view:order(comment.side, comment.first) or comment.first
    stops[#stops + 1] = index and { order = index * 1e9 + in_file, comment = comment }
  end
  table.sort(stops, function(a, b)
    return a.order * step < b.order * step
  end)
  local here = panel.index * 1e9 + (panel:is_in_diff() and panel.view:order(panel.view:position()) or 0)
  local stop = vim.iter(stops):find(function(each)
    return each.order * step > here * step
  end) or stops[1]
  if stop then
    panel:go_to(stop.comment)
  else
    notify.info("These files have no comments.")
  end
end

--- Lets the user pick a comment to go to. One whose file has left the review can be resolved or deleted instead.
---@param panel AgentWorkbench.Panel
function M.browse(panel)
  if not panel.review.comments[1] then
    notify.info("This review has no comments.")
    return
  end
  Menu.select(panel.review.comments, { prompt = "Comments", format_item = describe }, function(comment)
    if comment and panel:index_of(comment) then
      panel:go_to(comment)
    elseif comment then
      ---@param method string
      local function call(method)
        daemon.call(method, { review = panel.review.id, comment = comment.id, resolved = not comment.resolved })
      end
      Menu.confirm(comment.path .. " is no longer in this review", { { comment.quote, "Dim" }, { comment.text } }, {
        { comment.resolved and "Reopen" or "Resolve", call, "review.amend" },
        { "Delete", call, "review.uncomment" },
      })
    end
  end)
end

---@param comment AgentWorkbench.Comment
---@return boolean
local function is_open(comment)
  return not comment.resolved
end

---@param panel AgentWorkbench.Panel
---@param comments AgentWorkbench.Comment[]
local function fill_quickfix(panel, comments)
  local items = vim.tbl_map(function(comment)
    local root = panel.review.root
    local item = remote.quickfix_file({ host = panel.place.host, cwd = root }, root .. "/" .. comment.path)
    local text = (comment.side == "before" and "(of the old text) " or "") .. margin.describe(comment):gsub("%c", " ")
    require("agent-workbench.editor.reload").if_changed(require("agent-workbench.editor.buffers").find(item.filename))
    return vim.tbl_extend("error", item, { lnum = comment.first, end_lnum = comment.last, text = text })
  end, vim.tbl_filter(is_open, comments))
  if not items[1] then
    notify.info("This review has no open comments.")
    return
  end
  vim.fn.setqflist({}, " ", { title = "Review: " .. panel.review.title, items = items })
  panel:go_to_origin()
  vim.cmd("botright copen")
end

--- Lists the open comments at the lines that they have in the files now, which a turn's review may not show.
---@param panel AgentWorkbench.Panel
function M.to_quickfix(panel)
  daemon.ask("review.locateComments", { review = panel.review.id }, function(comments)
    fill_quickfix(panel, comments)
  end)
end

--- Sends each open comment to the session that wrote its lines.
---@param panel AgentWorkbench.Panel
local function send_to_authors(panel)
  daemon.ask("review.promptAuthors", { review = panel.review.id }, function(prompts)
    for _, prompt in ipairs(prompts) do
      daemon.ask("sessions.prompt", prompt, function(session)
        notify.session_news("INFO", session, "has your comments.")
      end)
    end
  end)
end

--- Sends the open comments to the session under review, or else to that of the tab that the review was opened from.
---@param panel AgentWorkbench.Panel
function M.send(panel)
  if not vim.iter(panel.review.comments):any(is_open) then
    notify.info("This review has no open comments. a adds one.")
    return
  elseif panel.review.source.kind == "unreviewed" then
    send_to_authors(panel)
    return
  end
  local layout, open = require("agent-workbench.chat.layout"), require("agent-workbench.session.open")
  local session = panel.review.source.session
  panel:go_to_origin()
  -- The tab may have gone on to a session that works in another checkout.
  if not session and not vim.deep_equal(panel.place, layout.current_place()) then
    session = panel.session
  end
  if session then
    layout.open(open.chat_of(session))
  elseif panel.place.host ~= layout.current_place().host then
    open.start({ host = panel.place.host, cwd = panel.place.cwd })
  else
    open.show()
  end
  layout.with_chat(function(chat)
    daemon.ask("review.prompt", { review = panel.review.id, session = chat.session.id }, function(text)
      require("agent-workbench.prompt").submit(chat, { text = text, attachments = {} }, { kind = "message" })
    end)
  end)
end

return M
