-- Sets up the keys and autocommands of a worksheet's buffer.
local Chat = require("agent-workbench.chat")
local actions = require("agent-workbench.core.actions")
local background = require("agent-workbench.core.background")
local cells = require("agent-workbench.worksheet.cells")
local completion = require("agent-workbench.completion")
local daemon = require("agent-workbench.daemon")
local float = require("agent-workbench.worksheet.float")
local keys = require("agent-workbench.ui.keys")
local secret = require("agent-workbench.worksheet.secret")
local windows = require("agent-workbench.ui.windows")

local api = vim.api
local M = {}

local BOTH = { "n", "i" }

---@param worksheet AgentWorkbench.Worksheet
local function submit(worksheet)
  local sheet, session = worksheet.sheet, worksheet.chat.session
  if completion.accept() or sheet:repair() then
    return
  elseif not sheet:is_in_input() then
    vim.cmd("silent! normal! za")
  elseif sheet:input() == "" and not worksheet:is_running() and session and session.status == "attention" then
    actions.run("attention", { from_prompt = true })
  else
    local text = sheet:input()
    worksheet.visible_input = ""
    sheet:set_input("")
    worksheet:enter(text, worksheet.info and worksheet.info.hidden and "secret" or nil)
    windows.append()
  end
end

--- A positive `step` goes back through the cells' commands. Returns whether the key was used.
---@param worksheet AgentWorkbench.Worksheet
---@param step integer
---@param only_at_edge? boolean
---@return boolean
local function recall(worksheet, step, only_at_edge)
  local sheet = worksheet.sheet
  local is_at_edge = vim.fn.line(".") == (step > 0 and #sheet.lines + 1 or vim.fn.line("$"))
  if vim.fn.pumvisible() == 1 or not sheet:is_in_input() or only_at_edge and not is_at_edge then
    return false
  end
  local recalled = worksheet.recall
    or { entries = worksheet:is_running() and vim.list_slice(worksheet.fed) or sheet:commands(), index = 0 }
  if recalled.entries[recalled.index + step] then
    recalled.entries[recalled.index], recalled.index = sheet:input(), recalled.index + step
    worksheet.recall, worksheet.visible_input = recalled, recalled.entries[recalled.index]
    sheet:set_input(recalled.entries[recalled.index])
    completion.suppress()
  end
  return true
end

---@param worksheet AgentWorkbench.Worksheet
---@return AgentWorkbench.Completer
local function completer(worksheet)
  return function(callback)
    local sheet, row, column = worksheet.sheet, vim.fn.line("."), vim.fn.col(".") - 1
    if not worksheet.info or worksheet:is_running() or not sheet:is_in_input() or column == 0 then
      callback(0, {})
      return
    end
    local text = table.concat(api.nvim_buf_get_text(sheet.buf, #sheet.lines, 0, row - 1, column, {}), "\n")
    daemon.call("worksheet.complete", { worksheet = worksheet.info.id, text = text }, function(found)
      local start = found and found.start - (#text - column) or -1
      callback(start, start >= 0 and found.items or {})
    end)
  end
end

--- Completes the word before the cursor. It returns false for indentation, or while a program runs.
---@param worksheet AgentWorkbench.Worksheet
---@return boolean
local function complete(worksheet)
  local is_after_word = vim.fn.getline("."):sub(1, vim.fn.col(".") - 1):find("%S") ~= nil
  if completion.select_next() then
    return true
  elseif is_after_word and not worksheet:is_running() then
    completion.select_first()
    return true
  end
  return false
end

---@param worksheet AgentWorkbench.Worksheet
local function bind_keys(worksheet)
  ---@param act function
  ---@param ... any
  ---@return fun(): any
  local function doing(act, ...)
    local arguments = { ... }
    return function()
      return act(worksheet, unpack(arguments))
    end
  end
  local function newline()
    windows.feed("<CR>")
  end
  keys.bind(worksheet.sheet.buf, {
    { key = "<CR>", modes = BOTH, desc = "Run, or give the program a line; on a cell, fold it", run = doing(submit) },
    { key = { "<C-j>", "<S-CR>" }, modes = "i", desc = "New line (also <S-CR>)", run = newline },
    keys.overlay("<Tab>", "i", "Next completion", doing(complete)),
    keys.overlay("<C-p>", BOTH, "Earlier command", doing(recall, 1)),
    keys.overlay("<C-n>", BOTH, "Later command", doing(recall, -1)),
    keys.overlay("<Up>", "i", "On the first line, earlier command", doing(recall, 1, true)),
    keys.overlay("<Down>", "i", "On the last line, later command", doing(recall, -1, true)),
    keys.overlay("<C-c>", BOTH, "Interrupt the running command", doing(worksheet.press, "interrupt")),
    { key = "<C-z>", modes = "i", desc = "Suspend the running command", run = doing(worksheet.press, "suspend") },
    { key = "<C-g>s", modes = BOTH, desc = "Type a secret for the program", run = doing(secret.ask) },
    { key = "<C-g>d", modes = BOTH, desc = "End the program's input", run = doing(worksheet.press, "end-of-input") },
    { key = "<C-g>t", modes = BOTH, desc = "Open the program in a terminal", run = doing(float.open) },
    { key = "<C-s>", modes = BOTH, desc = "Put this cell, or the last, in the prompt", run = doing(cells.quote) },
    { key = "<Tab>", desc = "Show this cell's whole output", run = doing(cells.show_output) },
    keys.action({ "gf", "gF" }, "goto_file_under_cursor"),
    keys.action({ "<C-d>", "<C-g>p", { "q", modes = "n" } }, "focus_chat_prompt", BOTH),
  }, "g?")
end

---@param worksheet AgentWorkbench.Worksheet
function M.install(worksheet)
  local sheet, chat = worksheet.sheet, worksheet.chat
  bind_keys(worksheet)
  require("agent-workbench.worksheet.guard").install(sheet)
  secret.install(worksheet)
  completion.install(sheet.buf, completer(worksheet))

  ---@param events string|string[]
  ---@param act fun()
  local function on(events, act)
    api.nvim_create_autocmd(events, { buffer = sheet.buf, callback = act })
  end
  on({ "TextChanged", "TextChangedI", "TextChangedP" }, function()
    if chat.notice then
      Chat.on_change(chat)
    end
    completion.update()
  end)
  on(
    "BufEnter",
    background.wrap(function()
      float.follow(worksheet)
    end)
  )
  -- No event tells of a fold being closed, and an edit that must be taken back may remove it.
  on({ "BufWinLeave", "SafeState" }, function()
    if vim.fn.mode() ~= "i" and not sheet:repair() then
      require("agent-workbench.worksheet.folds").remember(sheet)
    end
  end)
  on("BufReadCmd", function()
    sheet:rewrite()
  end)
  -- :edit unloads a buffer and reads it again; :bdelete only unloads it.
  on(
    "BufUnload",
    background.wrap(function()
      if not api.nvim_buf_is_loaded(sheet.buf) then
        worksheet:close()
      end
    end)
  )
end

return M
