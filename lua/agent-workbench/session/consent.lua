-- Shows and changes a session's preset, grants and roots, and shows its log of decisions.
local Chat = require("agent-workbench.chat")
local Menu = require("agent-workbench.ui.menu")
local daemon = require("agent-workbench.daemon")
local keys = require("agent-workbench.ui.keys")
local layout = require("agent-workbench.chat.layout")
local notify = require("agent-workbench.ui.notify")
local paint = require("agent-workbench.ui.paint")
local turns = require("agent-workbench.session.turns")
local windows = require("agent-workbench.ui.windows")

local M = {}

local PRESETS = {
  { "read-only", "edits and commands that change anything are refused" },
  { "ask", "edits ask, and commands unless they only read" },
  { "accept-edits", "edits in the project land at once; commands ask" },
  { "auto", "edits and sandboxed commands do not ask" },
}
local OUTCOME_STYLES = { allowed = "Success", denied = "Error", closed = "Dim", changed = "Note" }

--- Calls `method` about this tab's session, and hands over the result unless it failed.
---@param method string
---@param act fun(result: any)
local function about_session(method, act)
  turns.with_session(function(session)
    daemon.ask(method, { session = session }, act)
  end)
end

---@param name string
---@return integer
local function index_of_preset(name)
  local index = vim.iter(ipairs(PRESETS)):find(function(_, preset)
    return preset[1] == name
  end)
  return index
end

--- Opens a menu of the presets, with the cursor on `current`.
---@param title string
---@param current string
---@param on_choose fun(preset: string)
---@return AgentWorkbench.Menu
function M.offer_presets(title, current, on_choose)
  local choices = vim.tbl_map(function(preset)
    local label = ("%s %-12s  %s"):format(preset[1] == current and "●" or " ", preset[1], preset[2])
    return { label, on_choose, preset[1] }
  end, PRESETS)
  return Menu.offer(title, {}, choices, index_of_preset(current))
end

---@param options? { preset?: string }
function M.set_preset(options)
  about_session("sessions.get", function(session)
    ---@param preset string
    local function switch(preset)
      daemon.call("consent.preset", { session = session.id, preset = preset })
    end
    if options and options.preset then
      switch(options.preset)
      return
    end
    M.offer_presets("Preset", session.preset, switch)
  end)
end

--- The preset that the last press of the key asked for, until the daemon has taken it.
---@type table<string, string?>
local requested = {}

function M.cycle_preset()
  layout.with_chat(function(chat)
    local id = chat.session.id
    local following = PRESETS[index_of_preset(requested[id] or chat.session.preset) % #PRESETS + 1][1]
    requested[id] = following
    daemon.call("consent.preset", { session = id, preset = following }, function(session, problem)
      requested[id] = requested[id] ~= following and requested[id] or nil
      if problem then
        notify.error(problem)
      elseif Chat.of_session(id) == chat then
        chat:update(session)
      end
    end)
  end)
end

function M.grants()
  about_session("grants.list", function(grants)
    ---@param id string
    local function revoke(id)
      daemon.ask("grants.revoke", { grant = id }, function(revoked)
        notify.info("Revoked: " .. revoked.allows)
      end)
    end
    local choices = vim.tbl_map(function(grant)
      return { ("Revoke for this %s: %s"):format(grant.scope, grant.allows), revoke, grant.id }
    end, grants)
    Menu.confirm("Grants", { { #grants == 0 and "This session and its project have no grants." or "" } }, choices)
  end)
end

---@param host? string
function M.grant_host(host)
  about_session("sessions.get", function(session)
    ---@param typed? string
    local function grant(typed)
      if typed and typed ~= "" then
        daemon.ask("grants.add", { session = session.id, cwd = session.cwd, host = typed }, function(made)
          notify.info("Allowed in this project: " .. made.allows)
        end)
      end
    end
    if host and host ~= "" then
      grant(host)
    else
      vim.ui.input({ prompt = "Host, or a group such as @npm: " }, grant)
    end
  end)
end

function M.decisions()
  about_session("decisions.list", function(decisions)
    local lines = vim.tbl_map(function(decision)
      return paint.styled({
        { vim.fn.strftime("%H:%M:%S ", math.floor(decision.at / 1000)), "Dim" },
        { ("%-8s"):format(decision.outcome), OUTCOME_STYLES[decision.outcome] },
        { decision.subject },
        { " · " .. (decision.client and "you, in " .. decision.client or decision.rule or "not answered"), "Dim" },
      })
    end, decisions)
    if #lines == 0 then
      notify.info("Nothing has been decided in this session yet.")
      return
    end
    local buf = paint.buffer("decisions", lines)
    windows.stop_insert()
    local win = vim.api.nvim_open_win(buf, true, { split = "below", win = -1, height = math.min(#lines + 1, 15) })
    windows.set_options(win, windows.PLAIN)
    windows.set_options(
      win,
      { winbar = "", statusline = " Decisions · q close", breakindentopt = "shift:2", conceallevel = 0 }
    )
    vim.fn.cursor(#lines, 1)
    keys.bind(buf, { keys.CLOSE }, "g?")
  end)
end

function M.roots()
  about_session("sessions.get", function(session)
    ---@param change { method: string, path?: string, asks?: "path"|"to" }
    local function apply(change)
      local params = { session = session.id, path = change.path }
      if not change.asks then
        daemon.call(change.method, params)
        return
      end
      local question = session.host and { prompt = ("Absolute path on %s: "):format(session.host) }
        or { prompt = "Folder: ", completion = "dir" }
      vim.ui.input(question, function(typed)
        if typed and typed ~= "" then
          params[change.asks] = (session.host and typed or vim.fn.fnamemodify(typed, ":p")):gsub("(.)/$", "%1")
          daemon.call(change.method, params)
        end
      end)
    end
    local paragraphs = { { #session.roots == 0 and "No project." or "" } }
    local choices = { { "Add a root…", apply, { method = "roots.add", asks = "path" } } }
    for _, root in ipairs(session.roots) do
      local row = ("%-10s %s%s"):format(
        root.primary and "primary" or "secondary",
        root.path,
        root.available and "" or " (unavailable)"
      )
      table.insert(paragraphs, { row, not root.available and "Warning" or nil })
      if not root.available then
        table.insert(
          choices,
          { ("Relocate %s…"):format(root.path), apply, { method = "roots.relocate", path = root.path, asks = "to" } }
        )
      end
      if not root.primary then
        table.insert(choices, { "Remove " .. root.path, apply, { method = "roots.remove", path = root.path } })
      end
    end
    if session.title == "" and not session.worktree then
      table.insert(choices, { "Choose the primary root…", apply, { method = "roots.primary", asks = "path" } })
    end
    table.insert(
      paragraphs,
      { "A change revokes this session's grants, and lowers its preset to the usual one.", "Dim" }
    )
    Menu.offer("Roots", paragraphs, choices)
  end)
end

return M
