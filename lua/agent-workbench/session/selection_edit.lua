-- Has an agent change some lines with no chat, and marks those lines for as long as it works.
local background = require("agent-workbench.core.background")
local buffers = require("agent-workbench.editor.buffers")
local config = require("agent-workbench.core.config")
local daemon = require("agent-workbench.daemon")
local keys = require("agent-workbench.ui.keys")
local notify = require("agent-workbench.ui.notify")
local remote = require("agent-workbench.core.remote")
local remote_files = require("agent-workbench.editor.remote_files")
local text = require("agent-workbench.core.text")
local unsaved = require("agent-workbench.editor.unsaved")
local windows = require("agent-workbench.ui.windows")

local api = vim.api
local M = {}

local MAX_DIAGNOSTICS = 50
local namespace = api.nvim_create_namespace("agent-workbench.selection-edit")
local group = api.nvim_create_augroup("agent-workbench.selection-edit", {})

---@class AgentWorkbench.SelectionEdit
---@field buf integer
---@field mark integer The extmark that spans its lines.
---@field session? string It is known once the daemon has answered.
---@field on_started? fun(session: string) What the user asked for before then.

--- The edits that are under way, the latest last.
---@type AgentWorkbench.SelectionEdit[]
local running = {}
--- The session of the edit that ended last.
---@type string?
local latest
--- Takes our keys away again, while they are mapped.
---@type fun()?
local unmap

--- Returns the edit under way that has some of the lines from `first` to `last` of the current buffer.
---@param first integer
---@param last integer
---@return AgentWorkbench.SelectionEdit?
local function edit_at(first, last)
  return vim.iter(running):find(function(edit)
    local mark = edit.buf == api.nvim_get_current_buf()
        and api.nvim_buf_get_extmark_by_id(edit.buf, namespace, edit.mark, { details = true })
      or {}
    return mark[3] ~= nil and mark[1] < last and mark[3].end_row + 1 >= first
  end)
end

---@return AgentWorkbench.SelectionEdit?
local function edit_at_cursor()
  return edit_at(vim.fn.line("."), vim.fn.line("."))
end

--- Maps our two keys only while the cursor is in an edit's lines, and then gives the buffer its own maps back.
local function update_keys()
  if unmap then
    unmap()
    unmap = nil
  end
  if not edit_at_cursor() then
    return
  end
  local buf, replaced = api.nvim_get_current_buf(), {}
  for option, run in pairs({ cancel = M.cancel_edit, chat = M.continue_edit }) do
    for _, lhs in ipairs(keys.all_of({ { key = config.get("edit.keys." .. option), desc = "", run = run } })) do
      replaced[lhs] = replaced[lhs] or vim.fn.maparg(lhs, "n", false, true)
      vim.keymap.set("n", lhs, run, { buffer = buf, nowait = true, desc = "Selection edit: " .. option })
    end
  end
  function unmap()
    for lhs, map in pairs(api.nvim_buf_is_valid(buf) and replaced or {}) do
      pcall(vim.keymap.del, "n", lhs, { buffer = buf })
      if map.buffer == 1 then
        api.nvim_buf_call(buf, function()
          vim.fn.mapset("n", false, map)
        end)
      end
    end
  end
end

---@param edit AgentWorkbench.SelectionEdit
local function forget(edit)
  running = vim.tbl_filter(function(other)
    return other ~= edit
  end, running)
  if api.nvim_buf_is_valid(edit.buf) then
    api.nvim_buf_del_extmark(edit.buf, namespace, edit.mark)
  end
  if not running[1] then
    api.nvim_clear_autocmds({ group = group })
  end
  update_keys()
end

---@param first integer
---@param last integer
---@param instruction string
---@return AgentWorkbench.SelectionEdit
local function mark(first, last, instruction)
  local hints = (" %s cancel · %s chat"):format(
    keys.label(config.get("edit.keys.cancel")),
    keys.label(config.get("edit.keys.chat"))
  )
  local id = api.nvim_buf_set_extmark(0, namespace, first - 1, 0, {
    end_row = last - 1,
    end_col = #vim.fn.getline(last),
    line_hl_group = "AgentWorkbenchEditing",
    virt_text = { { "● " .. text.fitted(instruction, 30), "AgentWorkbenchWorking" }, { hints, "AgentWorkbenchDim" } },
  })
  local edit = { buf = api.nvim_get_current_buf(), mark = id }
  if not running[1] then
    api.nvim_create_autocmd({ "CursorMoved", "BufEnter", "InsertLeave" }, { group = group, callback = update_keys })
  end
  table.insert(running, edit)
  update_keys()
  return edit
end

---@param first integer
---@param last integer
---@return table[]
local function diagnostics_of(first, last)
  local found = {}
  for _, item in ipairs(vim.diagnostic.get(0)) do
    if item.lnum < last and (item.end_lnum or item.lnum) + 1 >= first and #found < MAX_DIAGNOSTICS then
      local severity = vim.diagnostic.severity[item.severity]:lower()
      table.insert(found, { line = item.lnum + 1, severity = severity, message = item.message })
    end
  end
  return found
end

--- Returns why the current buffer's lines cannot be edited, if they cannot.
---@param first integer
---@param last integer
---@return string?
local function obstacle(first, last)
  local place = remote_files.place_of(0)
  if place then
    return remote.only_local("Lines can be edited", place.host)
  elseif not (buffers.is_file(0) and buffers.path(0)) then
    return "Select lines of a file first."
  elseif not vim.bo.modifiable then
    return "The buffer is not modifiable."
  elseif buffers.size(0) > buffers.MAX_BYTES then
    return "The buffer is over the limit of 16 MB."
  end
  return edit_at(first, last) and "An agent is already editing some of those lines." or nil
end

---@param first integer
---@param last integer
---@param instruction string
local function start(first, last, instruction)
  local view = require("agent-workbench.chat.layout").current()
  local params = {
    instruction = instruction,
    path = buffers.path(0),
    text = buffers.text(0),
    first = first,
    last = last,
    diagnostics = diagnostics_of(first, last),
    cwd = vim.fn.getcwd(),
    agent = config.get("agent"),
    -- The buffer's text must not follow the tab's session to a host.
    session = view and not view.chat.host and view.chat.session and view.chat.session.id or nil,
  }
  local edit = mark(first, last, instruction)
  daemon.call("selection.edit", params, function(session, problem)
    if problem then
      forget(edit)
      notify.error(problem)
    else
      edit.session = session.id
      if edit.on_started then
        edit.on_started(session.id)
      end
    end
  end)
end

--- Starts an edit, and asks for the instruction first if there is none.
---@param first integer
---@param last integer
---@param instruction? string
local function ask(first, last, instruction)
  local problem, buf = obstacle(first, last), api.nvim_get_current_buf()
  if problem then
    notify.info(problem)
  elseif instruction and instruction:find("%S") then
    start(first, last, instruction)
  else
    -- Another edit may land above these lines while the user types.
    local ends = vim.tbl_map(function(line)
      return api.nvim_buf_set_extmark(buf, namespace, line - 1, 0, {})
    end, { first, last })
    vim.ui.input({ prompt = "Change these lines how? " }, function(typed)
      if not api.nvim_buf_is_loaded(buf) then
        return
      end
      local lines = vim.tbl_map(function(id)
        local row = api.nvim_buf_get_extmark_by_id(buf, namespace, id, {})[1]
        api.nvim_buf_del_extmark(buf, namespace, id)
        return math.min(row + 1, api.nvim_buf_line_count(buf))
      end, ends)
      if typed and typed:find("%S") then
        api.nvim_buf_call(buf, function()
          ask(lines[1], lines[2], typed)
        end)
      end
    end)
  end
end

---@param call? string|{ args?: string, line1?: integer, line2?: integer } An instruction, or a command's arguments.
function M.edit(call)
  call = type(call) == "table" and call or { args = call }
  local first, last = windows.take_lines()
  ask(call.line1 or first, call.line2 or last, call.args)
end

--- Is the 'operatorfunc' of `edit_operator`.
function M.on_motion()
  local first, last = vim.fn.line("'["), vim.fn.line("']")
  background.schedule(function()
    ask(first, last)
  end)
end

function M.edit_operator()
  vim.o.operatorfunc = "v:lua.require'agent-workbench.session.selection_edit'.on_motion"
  windows.feed((vim.v.count > 0 and vim.fn.mode() == "n" and vim.v.count or "") .. "g@")
end

---@param edit AgentWorkbench.SelectionEdit
---@param act fun(session: string)
local function once_started(edit, act)
  if edit.session then
    act(edit.session)
  else
    edit.on_started = act
  end
end

function M.cancel_edit()
  local edit = edit_at_cursor() or running[#running]
  if edit then
    forget(edit)
    once_started(edit, function(session)
      unsaved.cancelled_edits[session] = true
      daemon.call("selection.cancel", { session = session })
    end)
  end
  notify.info(edit and "The edit is cancelled." or "No edit is under way.")
end

function M.continue_edit()
  ---@param session string
  local function open(session)
    daemon.ask("selection.continue", { session = session }, function()
      require("agent-workbench.chat.layout").open(require("agent-workbench.session.open").chat_of(session))
    end)
  end
  local edit = edit_at_cursor() or not latest and running[#running]
  if edit then
    once_started(edit, open)
  elseif latest then
    open(latest)
  else
    notify.info("There is no edit to continue.")
  end
end

local HEADINGS = { landed = "Edited. ", unchanged = "Nothing was changed. ", failed = "The edit was not made. " }

daemon.on("selection.ended", function(ended)
  local edit = vim.iter(running):find(function(each)
    return each.session == ended.session
  end)
  if not edit then
    return
  end
  forget(edit)
  latest = ended.session
  if HEADINGS[ended.outcome] then
    -- A message of more than one line would stop the user's typing with a prompt.
    local hint = ended.outcome == "landed" and "" or " :AgentWorkbenchContinueEdit has more."
    local message = text.fitted(HEADINGS[ended.outcome] .. ended.text, math.max(24, vim.v.echospace - 20 - #hint))
    notify[ended.outcome == "failed" and "warn" or "info"](message .. hint)
  end
end)

daemon.on("disconnected", function()
  for _, edit in ipairs(running) do
    if edit.session then
      forget(edit)
      notify.warn("The daemon ended, so an edit was not made.")
    end
  end
end)

return M
