-- What the user does with a review's comments.
local compose = require("agent-workbench.review.compose")
local daemon = require("agent-workbench.daemon")
local margin = require("agent-workbench.review.margin")
local notify = require("agent-workbench.ui.notify")

local M = {}

---@param comment AgentWorkbench.Comment
---@return string
local function describe(comment)
  return (("%s:%d  %s"):format(comment.path, comment.first, margin.describe(comment)):gsub("%c", " "))
end

---@param panel AgentWorkbench.Panel
function M.add(panel)
  local first, last = require("agent-workbench.ui.windows").take_lines()
  local side = panel:side()
  if not side or not panel.texts then
    notify.info("A comment goes on lines of the diff.")
    return
  end
  local params = panel:reference({ side = side, first = first, last = last, shown = panel.texts[side] })
  local title = ("Comment on %s:%d%s"):format(params.path, first, last > first and "-" .. last or "")
  compose.open(title, "", function(text, callback)
    daemon.call("review.comment", vim.tbl_extend("error", params, { text = text }), callback)
  end)
end

--- Makes a key that acts on the comment under the cursor, and asks which when there are several.
---@param act fun(params: table, comment: AgentWorkbench.Comment)
---@return fun(panel: AgentWorkbench.Panel)
local function on_comment(act)
  return function(panel)
    local line = math.max(1, vim.fn.line("."))
    local here = vim.tbl_filter(function(comment)
      local last = vim.fn.line("$")
      return comment.side == panel:side() and math.min(comment.first, last) <= line and line <= comment.last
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
      vim.ui.select(here, { prompt = "Which comment", format_item = describe }, chosen)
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

--- Across files, round the ends.
---@param panel AgentWorkbench.Panel
---@param step 1|-1
function M.move(panel, step)
  local stops = {}
  for _, comment in ipairs(panel.review.comments) do
    local index = panel:index_of(comment)
    stops[#stops + 1] = index
      and { order = index * 1e9 + comment.first * 2 + (comment.side == "after" and 1 or 0), comment = comment }
  end
  table.sort(stops, function(a, b)
    return a.order * step < b.order * step
  end)
  local here = panel.index * 1e9 + (panel:side() and vim.fn.line(".") * 2 + (panel:side() == "after" and 1 or 0) or 0)
  local stop = vim.iter(stops):find(function(each)
    return each.order * step > here * step
  end) or stops[1]
  if stop then
    panel:go_to(stop.comment)
  else
    notify.info("These files have no comments.")
  end
end

--- Also lists those whose file has left the review, which can then be resolved or deleted.
---@param panel AgentWorkbench.Panel
function M.browse(panel)
  if not panel.review.comments[1] then
    notify.info("This review has no comments.")
    return
  end
  vim.ui.select(panel.review.comments, { prompt = "Comments", format_item = describe }, function(comment)
    if comment and panel:index_of(comment) then
      panel:go_to(comment)
    elseif comment then
      ---@param method string
      local function call(method)
        daemon.call(method, { review = panel.review.id, comment = comment.id, resolved = not comment.resolved })
      end
      require("agent-workbench.ui.menu").offer(
        comment.path .. " is no longer in this review",
        { { comment.quote, "Dim" }, { comment.text } },
        {
          { comment.resolved and "Reopen" or "Resolve", call, "review.amend" },
          { "Delete", call, "review.uncomment" },
        }
      )
    end
  end)
end

---@param comment AgentWorkbench.Comment
---@return boolean
local function is_open(comment)
  return not comment.resolved
end

---@param panel AgentWorkbench.Panel
function M.to_quickfix(panel)
  local items = vim.tbl_map(function(comment)
    local path = panel.review.root .. "/" .. comment.path
    local text = (comment.side == "before" and "(of the old text) " or "") .. margin.describe(comment):gsub("%c", " ")
    require("agent-workbench.editor.reload").if_changed(require("agent-workbench.editor.buffers").find(path))
    return {
      filename = path,
      lnum = comment.first,
      end_lnum = comment.last,
      text = text,
    }
  end, vim.tbl_filter(is_open, panel.review.comments))
  if not items[1] then
    notify.info("This review has no open comments.")
    return
  end
  vim.fn.setqflist({}, " ", { title = "Review: " .. panel.review.title, items = items })
  panel:step_out()
  vim.cmd("botright copen")
end

--- To the session under review, or else to the one of the tab that the review was opened from.
---@param panel AgentWorkbench.Panel
function M.send(panel)
  if not vim.iter(panel.review.comments):any(is_open) then
    notify.info("This review has no open comments. a adds one.")
    return
  end
  local layout, open = require("agent-workbench.chat.layout"), require("agent-workbench.session.open")
  local session = panel.review.source.session
  panel:step_out()
  if session then
    layout.open(open.chat_of(session))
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
