-- Stages, keeps, discards, reverts and commits from a review.
local Menu = require("agent-workbench.ui.menu")
local daemon = require("agent-workbench.daemon")
local notify = require("agent-workbench.ui.notify")

local M = {}

--- Returns the parameters that name the hunk under the cursor, or with `is_whole` its file.
--- In the list, and for a file of which only the size is shown, they always name the whole file.
---@param panel AgentWorkbench.Panel
---@param is_whole? boolean
---@return table?
local function part_at_cursor(panel, is_whole)
  local file = panel:file_at_cursor()
  if not file then
    notify.info("The cursor is on no file.")
    return nil
  elseif is_whole or not panel:is_in_diff() or file.binary or file.large and not panel.texts then
    return { review = panel.review.id, path = file.path, staged = file.staged, stamp = file.stamp }
  end
  local hunk = panel.texts and panel.view:hunk_at_cursor()
  if not hunk then
    notify.info("The cursor is on no change.")
  end
  return hunk and panel:file_params({ hunk = vim.tbl_extend("error", hunk, { version = panel.texts.version }) })
end

--- Stages or unstages a change. An unreviewed one is kept instead.
---@param panel AgentWorkbench.Panel
---@param is_whole? boolean
function M.stage(panel, is_whole)
  local part = part_at_cursor(panel, is_whole)
  if part then
    daemon.call(panel.review.source.kind == "unreviewed" and "review.keep" or "review.stage", part)
  end
end

--- Reverts a session's change, or discards an unstaged one. Only a discard asks first, because it may be the user's work.
---@param panel AgentWorkbench.Panel
---@param is_whole? boolean
function M.revert(panel, is_whole)
  local part, kind = part_at_cursor(panel, is_whole), panel.review.source.kind
  local function revert()
    daemon.ask("review.revert", part --[[@as table]], function()
      notify.info((kind == "worktree" and "Discarded" or "Reverted") .. ". u undoes it.")
    end)
  end
  if part and kind == "worktree" and not part.staged then
    local is_new = (panel:file_at_cursor() or {}).status == "added"
    local question = is_new and "Delete %s?"
      or part.hunk and "Discard this hunk of %s?"
      or "Discard all unstaged changes of %s?"
    Menu.offer(
      question:format(part.path),
      { { "A copy is kept for 30 days, and u brings it back.", "Dim" } },
      { { "Discard", revert } }
    )
  elseif part then
    revert()
  end
end

---@param panel AgentWorkbench.Panel
function M.undo(panel)
  local review = panel.review
  daemon.ask("review.nextUndo", { review = review.id }, function(kind)
    if kind == "rewind" then
      require("agent-workbench.session.rewind").undo(review.source.session --[[@as string]])
    else
      daemon.ask("review.undo", { review = review.id }, function(done)
        notify.info((done:gsub("%c", "?")))
      end)
    end
  end)
end

---@param panel AgentWorkbench.Panel
function M.commit(panel)
  local review, commit = panel.review, require("agent-workbench.review.commit")
  if review.source.kind == "session" then
    commit.of_session(review.source.session --[[@as string]])
  elseif vim.iter(review.files):any(function(file)
    return file.staged
  end) then
    commit.of_staged(review)
  else
    notify.info("Nothing is staged in this review.")
  end
end

return M
