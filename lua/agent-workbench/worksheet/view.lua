-- Keeps one worksheet's buffer in step with the daemon, and sends the daemon what is entered.
local Chat = require("agent-workbench.chat")
local Sheet = require("agent-workbench.worksheet.sheet")
local appearance = require("agent-workbench.worksheet.appearance")
local config = require("agent-workbench.core.config")
local daemon = require("agent-workbench.daemon")
local float = require("agent-workbench.worksheet.float")
local notify = require("agent-workbench.ui.notify")
local paint = require("agent-workbench.ui.paint")
local remote_files = require("agent-workbench.editor.remote_files")

---@class AgentWorkbench.Worksheet
---@field chat AgentWorkbench.Chat
---@field sheet AgentWorkbench.Sheet
---@field info? AgentWorkbench.WorksheetInfo Absent while the daemon does not have it open for us.
---@field float? AgentWorkbench.TerminalFloat
---@field is_float_dismissed? boolean The user has left the full-screen program running.
---@field recall? { entries: string[], index: integer }
---@field fed string[] The lines that the running program was given, the latest first.
---@field visible_input string The input from before the program began to hide it.
---@field package outbox { text: string, as?: "command"|"secret"|"unechoed" }[] The entries that have not run. The first has been sent.
---@field package last_id? string
---@field package is_opening? boolean
local Worksheet = {}
Worksheet.__index = Worksheet

---@param chat AgentWorkbench.Chat
---@return AgentWorkbench.Worksheet
function Worksheet.new(chat)
  return setmetatable({ chat = chat, sheet = Sheet.new(), outbox = {}, fed = {}, visible_input = "" }, Worksheet)
end

---@return { columns: integer, rows: integer }
function Worksheet:size()
  local win = vim.fn.win_findbuf(self.sheet.buf)[1] or 0
  local columns = vim.fn.winwidth(win) - appearance.MARK_WIDTH
  return { columns = math.min(math.max(20, columns), 1000), rows = math.min(math.max(5, vim.fn.winheight(win)), 1000) }
end

Worksheet.style_window = appearance.style_window
Worksheet.refresh_window = appearance.refresh_window
Worksheet.directories = require("agent-workbench.worksheet.cells").directories

--- Returns `fields` along with all that the daemon needs to start a shell.
---@package
---@param fields table
---@return table
function Worksheet:with_shell_options(fields)
  -- The option names a program of this machine, so a host starts the user's usual shell there.
  local shell = not self.chat.host and config.get("worksheet.shell") or nil
  shell = shell and shell:find("/") and vim.fn.fnamemodify(shell, ":p") or shell
  return vim.tbl_extend(
    "error",
    fields,
    { shell = shell, size = self:size(), kittyKeyboard = vim.fn.has("nvim-0.11") == 1 }
  )
end

---@package
---@param info? AgentWorkbench.WorksheetInfo
function Worksheet:update(info)
  local before = self.info
  if vim.deep_equal(before, info) then
    return
  end
  self.info = info
  if info and info.hidden and not (before and before.hidden) then
    self.visible_input = self.sheet:input()
  end
  float.follow(self, before)
  Chat.on_change(self.chat)
  if info and info.problem and info.problem ~= (before or {}).problem then
    notify.error(info.problem)
  end
end

--- Puts the commands that were entered but have not run back in the input. A secret is dropped.
---@package
---@param problem string
function Worksheet:give_back(problem)
  local texts = {}
  for _, entry in ipairs(self.outbox) do
    texts[#texts + 1] = (entry.as or "command") == "command" and entry.text or nil
  end
  self.outbox = {}
  if texts[1] then
    texts[#texts + 1] = self.sheet:input() ~= "" and self.sheet:input() or nil
    self.visible_input = table.concat(texts, "\n")
    self.sheet:set_input(self.visible_input)
  end
  notify.error(problem)
end

function Worksheet:open()
  if self.info or self.is_opening then
    return
  end
  self.is_opening = true
  ---@type AgentWorkbench.Callback
  local function on_opened(opened, problem)
    self.is_opening = false
    if self.chat.worksheet ~= self then
      daemon.tell("worksheet.close", { worksheet = opened and opened.worksheet.id or "" })
      return
    elseif problem then
      self:give_back(problem)
      return
    end
    local was_lost = self.sheet.lines[1] and self.last_id ~= opened.worksheet.id
    remote_files.mark(self.sheet.buf, self.chat.session)
    self.last_id = opened.worksheet.id
    self.sheet:apply({ { at = 0, remove = #self.sheet.lines, lines = opened.lines } })
    self:update(opened.worksheet)
    if was_lost then
      notify.warn("The shell ended with the daemon. This one is new.")
    end
    self:send_next()
  end
  self.chat:attach(function(problem)
    if problem then
      on_opened(nil, problem)
    else
      daemon.call("worksheet.open", self:with_shell_options({ session = self.chat.session.id }), on_opened)
    end
  end)
end

--- Sends the oldest entry. They go one at a time, because a line may turn out to be only the start of a command.
---@package
function Worksheet:send_next()
  local entry = self.outbox[1]
  if not entry or not self.info then
    return
  end
  local params = self:with_shell_options({ worksheet = self.info.id, text = entry.text, as = entry.as })
  daemon.call("worksheet.enter", params, function(outcome, problem)
    if self.chat.worksheet ~= self then
      return
    elseif problem then
      self:give_back(problem)
      return
    end
    table.remove(self.outbox, 1)
    if outcome == "started" then
      self.fed = {}
    elseif outcome == "fed" and not entry.as and entry.text ~= "" then
      table.insert(self.fed, 1, entry.text)
    elseif outcome == "incomplete" and self.outbox[1] then
      self.outbox[1].text = entry.text .. "\n" .. self.outbox[1].text
    elseif outcome == "incomplete" then
      self.sheet:set_input(entry.text .. "\n" .. self.sheet:input())
      notify.info("The command is not complete yet. Go on with it.")
    end
    self:send_next()
  end)
end

---@param text string
---@param as? "command"|"secret"|"unechoed"
function Worksheet:enter(text, as)
  self.recall, self.chat.sent_at = nil, vim.uv.now()
  table.insert(self.outbox, { text = text, as = as })
  if not self.info then
    self:open()
  elseif #self.outbox == 1 then
    self:send_next()
  end
end

---@return boolean
function Worksheet:is_running()
  return self.info ~= nil and self.info.runningSince ~= nil
end

--- Returns true if the user is neither reading cells, nor writing, nor about to type a secret.
---@return boolean
function Worksheet:is_user_idle()
  return self.sheet:is_in_input() and self.sheet:input() == "" and not (self.info and self.info.hidden)
end

--- Sends a control key to the program. Returns whether one is running or about to run.
---@param key "interrupt"|"suspend"|"end-of-input"
---@return boolean
function Worksheet:press(key)
  local is_wanted = self.info ~= nil and (self:is_running() or #self.outbox > 0)
  if is_wanted then
    daemon.call("worksheet.press", { worksheet = self.info.id, key = key })
  end
  return is_wanted
end

--- Deletes the worksheet's buffer. The shell goes on.
function Worksheet:close()
  if self.chat.worksheet ~= self then
    return
  end
  self.chat.worksheet = nil
  float.close(self)
  if self.info then
    daemon.tell("worksheet.close", { worksheet = self.info.id })
  end
  require("agent-workbench.chat.layout").restore_prompt(self.sheet.buf)
  paint.lines[self.sheet.buf] = nil
  if vim.api.nvim_buf_is_valid(self.sheet.buf) then
    vim.api.nvim_buf_delete(self.sheet.buf, { force = true })
  end
end

--- Runs `act` on the worksheet with this id, or on every worksheet if there is no id.
---@param id? string
---@param act fun(worksheet: AgentWorkbench.Worksheet)
local function each(id, act)
  for _, chat in pairs(Chat.all) do
    local worksheet = chat.worksheet
    if worksheet and vim.api.nvim_buf_is_loaded(worksheet.sheet.buf) and (not id or id == worksheet.last_id) then
      act(worksheet)
    end
  end
end

daemon.on("worksheet.changed", function(changed)
  each(changed.worksheet.id, function(worksheet)
    if changed.splices[1] then
      worksheet.sheet:apply(changed.splices)
    end
    worksheet:update(changed.worksheet)
    if changed.notice then
      notify.warn(changed.notice)
    end
    -- Neovim does not redraw by itself while it asks for a secret.
    if vim.fn.getcmdtype() == "@" then
      vim.cmd.redraw()
    end
  end)
end)
daemon.on("worksheet.ended", function(ended)
  each(ended.worksheet, Worksheet.close)
end)
daemon.on("connected", function()
  each(nil, Worksheet.open)
end)
daemon.on("disconnected", function()
  each(nil, function(worksheet)
    worksheet:update(nil)
  end)
end)

return Worksheet
