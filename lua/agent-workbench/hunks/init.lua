-- The actions on unreviewed hunks in the user's own buffers: show, keep, revert, comment and go to the next.
local buffers = require("agent-workbench.editor.buffers")
local daemon = require("agent-workbench.daemon")
local follow = require("agent-workbench.hunks.follow")
local marks = require("agent-workbench.hunks.marks")
local notify = require("agent-workbench.ui.notify")
local remote_files = require("agent-workbench.editor.remote_files")
local text = require("agent-workbench.core.text")
local windows = require("agent-workbench.ui.windows")

local api = vim.api
local M = {}

local HUNKS_SHOW = "Hunks show in files"

--- What a command gives its action. A map gives nothing, and Lua may give any of the fields.
---@alias AgentWorkbench.HunkCall { range?: integer, line1?: integer, line2?: integer, bang?: boolean, args?: string }

---@param message string
local function say(message)
  notify.info(text.fitted(message, vim.v.echospace - 20))
end

--- Calls the daemon about the text that the user sees at this moment, and starts the daemon if none runs.
---@param method string
---@param params table
---@param on_success fun(result: any)
local function ask(method, params, on_success)
  if remote_files.refuses(HUNKS_SHOW) then
    return
  end
  local buf = api.nvim_get_current_buf()
  local function call()
    follow.flush_all()
    follow.flush(buf)
    daemon.ask(method, params, on_success)
  end
  if daemon.is_connected() then
    call()
  else
    daemon.ask("hunks.among", { paths = {} }, call)
  end
end

--- Returns the hunk at the cursor, the selected lines or with `is_whole` the file, as the daemon names them.
---@param call? AgentWorkbench.HunkCall
---@param is_whole? boolean
---@return { path: string, first?: integer, last?: integer }?
local function place_of(call, is_whole)
  local path = buffers.is_file(0) and buffers.path(0)
  local first, last, is_selection = windows.take_lines()
  if call and call.line1 then
    first = call.line1 or first
    last, is_selection = call.line2 or first, call.line2 ~= nil and (call.range or 2) == 2
  end
  if remote_files.refuses(HUNKS_SHOW) then
    return nil
  elseif not path then
    notify.info("Put the cursor in a file first.")
    return nil
  end
  return {
    path = path,
    first = not is_whole and math.max(1, first) or nil,
    last = not is_whole and is_selection and last or nil,
  }
end

--- Makes buffers show what a revert or its undoing wrote, whatever `reload.mode` says.
---@param outcome { summary: string, paths: string[] }
local function show_written(outcome)
  for _, buf in pairs(vim.tbl_map(buffers.find, outcome.paths)) do
    if not vim.bo[buf].modified and not vim.uv.fs_stat(api.nvim_buf_get_name(buf)) and vim.bo[buf].modifiable then
      api.nvim_buf_set_lines(buf, 0, -1, false, {})
      vim.bo[buf].modified = false
    elseif not vim.bo[buf].modified and not require("agent-workbench.core.config").get("reload.mode") then
      require("agent-workbench.editor.reload").reload(buf)
    end
  end
  vim.cmd.redraw()
  say(outcome.summary)
end

---@param call? AgentWorkbench.HunkCall
---@param is_whole? boolean
local function keep(call, is_whole)
  local place = place_of(call, is_whole)
  if place then
    ask("hunks.keep", { places = { place } }, function(outcome)
      say(outcome.summary)
    end)
  end
end

---@param call? AgentWorkbench.HunkCall
---@param is_whole? boolean
local function revert(call, is_whole)
  local place = place_of(call, is_whole)
  if place then
    ask("hunks.revert", { places = { place }, force = call and call.bang }, show_written)
  end
end

--- Sends a comment to each session that wrote the place. Without `call.args`, the user writes it in a float.
---@param call? AgentWorkbench.HunkCall
---@param is_whole? boolean
local function comment(call, is_whole)
  local place = place_of(call, is_whole)
  if not place then
    return
  end
  ask("hunks.quote", place, function(quotes)
    ---@param written string
    ---@param on_sent AgentWorkbench.Callback
    local function send(written, on_sent)
      for _, each in ipairs(quotes) do
        daemon.call(
          "sessions.prompt",
          { session = each.session, text = each.quote .. "\n\n" .. written },
          function(sent, problem)
            on_sent(sent, problem)
            if sent then
              notify.session_news("INFO", sent, "has your comment.")
            end
          end
        )
      end
    end
    if call and (call.args or ""):find("%S") then
      send(call.args, function(_, problem)
        if problem then
          notify.error(problem)
        end
      end)
    else
      local name = vim.fs.basename(place.path) .. (place.first and ":" .. place.first or "")
      require("agent-workbench.review.compose").open("Comment on " .. name, "", send)
    end
  end)
end

for name, act in pairs({ keep = keep, revert = revert, comment = comment }) do
  M[name .. "_hunk"] = function(call)
    act(call)
  end
  M[name .. "_file"] = function(call)
    act(call, true)
  end
end

--- Returns the directory whose hunks are meant: the worktree of the current file or chat, or else Neovim's own.
---@return string
local function directory()
  local path = buffers.is_file(0) and buffers.path(0)
  if not path then
    return require("agent-workbench.chat.layout").worktree_directory() or vim.fn.getcwd()
  end
  for _, chat in pairs(require("agent-workbench.chat").all) do
    local worktree = chat.session and chat.session.worktree
    if worktree and not chat.host and vim.startswith(path, worktree.path .. "/") then
      return worktree.path
    end
  end
  return vim.fn.getcwd()
end

function M.undo_hunk()
  ask("hunks.undo", { cwd = directory() }, show_written)
end

---@param call? AgentWorkbench.HunkCall
function M.show_hunks(call)
  local word = vim.trim(call and call.args or "")
  if word ~= "" and word ~= "signs" then
    notify.error(('Cannot use "%s" here. Try: signs'):format(word))
  elseif call and call.bang then
    follow.set_style(false)
  else
    follow.set_style(word == "signs" and "signs" or "full")
    ask("hunks.count", { cwd = directory() }, function(total)
      if total == 0 then
        notify.info("Nothing is unreviewed.")
      end
    end)
  end
end

function M.toggle_hunks()
  M.show_hunks({ args = follow.style() == "full" and "signs" or "" })
end

---@param hunk AgentWorkbench.BufferHunk
local function go_to(hunk)
  vim.cmd("normal! m'")
  vim.fn.cursor(marks.first_line(hunk), 1)
  vim.cmd("normal! zv^")
  if hunk.line == 1 and follow.style() == "full" then
    marks.reveal_top(api.nvim_get_current_buf(), #hunk.old)
  end
end

--- Returns the index of the first of `hunks` that lies past the cursor, in the direction of `step`.
---@param hunks { path?: string, line: integer, added: integer }[]
---@param step 1|-1
---@param here { path?: string, line: integer }
---@return integer?
local function first_past(hunks, step, here)
  for index = step > 0 and 1 or #hunks, step > 0 and #hunks or 1, step do
    local hunk = hunks[index]
    local first = marks.first_line(hunk)
    local is_past = step > 0 and first > here.line or step < 0 and first + math.max(1, hunk.added) <= here.line
    if hunk.path and hunk.path ~= here.path then
      is_past = (hunk.path > (here.path or "")) == (step > 0)
    end
    if is_past then
      return index
    end
  end
end

--- Goes to the next or the previous hunk, in this file or another. After the last comes the first.
---@param step 1|-1
local function move(step)
  local buf, more = api.nvim_get_current_buf(), (vim.v.count1 - 1) * step
  local here = { path = buffers.is_file(buf) and buffers.path(buf) or nil, line = vim.fn.line(".") }
  local own, is_current = follow.hunks(buf)
  local index = is_current and first_past(own, step, here)
  if index and own[index + more] then
    go_to(own[index + more])
    return
  end
  ask("hunks.list", { cwd = directory() }, function(listed)
    local hunks = vim.tbl_filter(function(hunk)
      return not hunk.binary
    end, listed.hunks)
    local hunk =
      hunks[((first_past(hunks, step, here) or (step > 0 and 1 or #hunks)) + more - 1) % math.max(1, #hunks) + 1]
    if not hunk then
      notify.info(
        listed.hunks[1] and "What is left is not text. :AgentWorkbenchReview unreviewed shows it."
          or "Nothing is unreviewed."
      )
    elseif buf == api.nvim_get_current_buf() then
      vim.cmd("normal! m'")
      require("agent-workbench.chat.files").edit(hunk.path, marks.first_line(hunk))
    end
  end)
end

function M.next_hunk()
  move(1)
end

function M.previous_hunk()
  move(-1)
end

function M.hunks_to_quickfix()
  ask("hunks.list", { cwd = directory() }, function(listed)
    local items = vim.tbl_map(function(hunk)
      local first = marks.first_line(hunk)
      return {
        filename = hunk.path,
        lnum = first,
        end_lnum = first + math.max(0, hunk.added - 1),
        text = ("+%d -%d [%s] %s"):format(hunk.added, hunk.removed, marks.label(hunk), hunk.preview),
      }
    end, listed.hunks)
    vim.fn.setqflist({}, " ", { title = "Unreviewed hunks", items = items })
    if items[1] then
      vim.cmd("botright copen")
    else
      notify.info("Nothing is unreviewed.")
    end
  end)
end

return M
