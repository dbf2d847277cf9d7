-- Finishes a worktree: merges it, updates it, gets its conflicts resolved, and removes it. Each step shows its plan first.
local Menu = require("agent-workbench.ui.menu")
local daemon = require("agent-workbench.daemon")
local files = require("agent-workbench.chat.files")
local notify = require("agent-workbench.ui.notify")
local remote = require("agent-workbench.core.remote")
local rewind = require("agent-workbench.session.rewind")
local turns = require("agent-workbench.session.turns")

local M = {}

local MARKER = "^<<<<<<< "
--- Only the start of a file is searched for markers, so that a large one does not keep the editor waiting.
local MAX_SEARCHED_LINES = 20000

---@param session string
local function hand_to_agent(session)
  daemon.ask("worktree.resolve", { session = session }, function()
    notify.info("The agent is resolving the conflicts. Merge again when it is done.")
  end)
end

--- Puts each conflict that a plan has left in the quickfix list, and goes to the first.
---@param plan AgentWorkbench.Plan
---@param make_way? fun()
---@param place "the worktree"|"the clone"
local function open_conflicts(plan, make_way, place)
  if make_way then
    make_way()
  end
  local items = {}
  for _, conflict in ipairs(plan.conflicts) do
    local path, before = plan.root .. "/" .. conflict.path, #items
    local lines = vim.fn.filereadable(path) == 1 and vim.fn.readfile(path, "", MAX_SEARCHED_LINES) or {}
    for number, line in ipairs(lines) do
      items[#items + 1] = line:find(MARKER) and { filename = path, lnum = number, text = conflict.reason } or nil
    end
    items[#items + 1] = #items == before and { filename = path, lnum = 1, text = conflict.reason } or nil
  end
  vim.fn.setqflist({}, " ", { title = "Conflicts in " .. place, items = items })
  files.edit(items[1].filename, items[1].lnum)
  local next_step = place == "the worktree" and " Save, then merge again." or ""
  notify.info(("Conflict 1 of %d. :cnext goes on.%s"):format(#items, next_step))
end

--- Returns the ways to resolve the conflicts of `plan`. They update the worktree first, unless it has the markers already.
---@param plan AgentWorkbench.Plan
---@param make_way? fun() Closes whatever covers the editing windows.
---@return table[]
local function resolutions(plan, make_way)
  local needs_update = plan.remedy == "update" or plan.leavesConflicts == true
  ---@param is_for_agent boolean
  local function resolve(is_for_agent)
    daemon.ask("worktree.update", { session = plan.session, apply = needs_update }, function(update)
      if update.remedy ~= "resolve" then
        rewind.report(update)
      elseif is_for_agent then
        hand_to_agent(plan.session)
      else
        open_conflicts(update, make_way, "the worktree")
      end
    end)
  end
  return {
    {
      needs_update and "Update the worktree, and have the agent resolve them" or "Have the agent resolve them",
      resolve,
      true,
    },
      -- Resolving them by hand needs the files in buffers that can be written.
    not plan.host and { needs_update and "Update it, and open them here" or "Open them here", resolve, false } or nil,
  }
end

--- Offers to merge a worktree into its own main checkout, on whichever machine that is.
---@param session string
---@param method? "races.pick" It takes the place of a plain merge, and keeps no commits.
---@param make_way? fun()
function M.offer_checkout_merge(session, method, make_way)
  daemon.ask(method or "worktree.merge", { session = session }, function(plan)
    local show
    ---@param commits boolean
    local function apply(commits)
      daemon.ask(method or "worktree.merge", { session = session, commits = commits, apply = true }, function(done)
        if done.applied then
          rewind.report(done)
        else
          show(done)
        end
      end)
    end
    ---@param shown AgentWorkbench.Plan
    function show(shown)
      local choices = {}
      if shown.remedy then
        choices = resolutions(shown, make_way)
      elseif #shown.conflicts == 0 then
        local keep = ("Merge, and keep its %d commit%s"):format(shown.commits or 0, shown.commits == 1 and "" or "s")
        choices[1] = { "Merge, as uncommitted changes", apply, false }
        choices[2] = not method and (shown.commits or 0) > 0 and { keep, apply, true } or nil
      end
      Menu.confirm(shown.title, rewind.paragraphs_of(shown), choices)
    end
    show(plan)
  end)
end

--- Offers to merge a session: into its main checkout, or into a local clone if it runs on another machine.
---@param id string
---@param make_way? fun()
---@param folder? string The clone.
function M.offer_merge(id, make_way, folder)
  local function into_checkout()
    M.offer_checkout_merge(id, nil, make_way)
  end
  daemon.ask("sessions.get", { session = id }, function(session)
    if session.host then
      require("agent-workbench.session.clone_merge").offer({
        session = session,
        folder = folder,
        on_host = into_checkout,
        open_conflicts = function(plan)
          open_conflicts(plan, make_way, "the clone")
        end,
      })
    elseif folder then
      notify.error("Only a session on another machine can be merged into a folder of your choice.")
    else
      into_checkout()
    end
  end)
end

---@param session string
---@param make_way? fun()
function M.offer_update(session, make_way)
  daemon.ask("worktree.update", { session = session }, function(plan)
    local function apply()
      daemon.call("worktree.update", { session = session, apply = true }, rewind.report)
    end
    local choices = {}
    if plan.remedy then
      choices = resolutions(plan, make_way)
    elseif plan.leavesConflicts then
      choices = { { "Update the worktree", apply } }
    end
    Menu.confirm(plan.title, rewind.paragraphs_of(plan), choices)
  end)
end

--- Removes these sessions' worktrees after one question. One with unmerged work needs a second answer.
---@param sessions { id: string, host?: string, worktree: { path: string } }[]
---@param on_removed? fun()
function M.offer_removal(sessions, on_removed)
  ---@param index integer
  ---@param force? boolean
  local function remove(index, force)
    daemon.ask("worktree.remove", { session = sessions[index].id, force = force }, function(result)
      if not result.removed then
        local names = table.concat(vim.list_slice(result.unmerged, 1, 20), "\n")
        Menu.confirm("The worktree has unmerged work", { { result.path, "Bold" }, { names } }, {
          { "Merge it", M.offer_merge, sessions[index].id },
          {
            "Remove it, and lose that work",
            function()
              remove(index, true)
            end,
          },
        })
      elseif sessions[index + 1] then
        remove(index + 1)
      else
        notify.info(#sessions == 1 and "Removed the worktree." or ("Removed %d worktrees."):format(#sessions))
        if on_removed then
          on_removed()
        end
      end
    end)
  end
  local paragraphs = vim.tbl_map(function(session)
    return { remote.label(session.host, session.worktree.path) }
  end, sessions)
  table.insert(paragraphs, { "Ignored files in a worktree are deleted with it, and its sessions are stopped.", "Dim" })
  local what = #sessions == 1 and "the worktree" or #sessions .. " worktrees"
  Menu.confirm("Remove " .. what, paragraphs, { { "Remove " .. what, remove, 1 } })
end

---@param folder? string
function M.merge(folder)
  turns.with_session(function(id)
    M.offer_merge(id, nil, type(folder) == "string" and folder or nil)
  end)
end

function M.update_worktree()
  turns.with_session(M.offer_update)
end

function M.remove_worktree()
  turns.with_session(function(id)
    daemon.ask("sessions.get", { session = id }, function(session)
      if session.worktree then
        M.offer_removal({ session })
      else
        notify.error("This session has no worktree.")
      end
    end)
  end)
end

return M
