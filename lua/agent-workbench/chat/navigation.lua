-- Moving in the chat, and from it to files.
local Chat = require("agent-workbench.chat")
local config = require("agent-workbench.config")
local daemon = require("agent-workbench.daemon")
local keys = require("agent-workbench.keys")
local layout = require("agent-workbench.chat.layout")
local notify = require("agent-workbench.notify")
local placement = require("agent-workbench.chat.placement")
local welcome = require("agent-workbench.chat.welcome")
local windows = require("agent-workbench.windows")

local api = vim.api
local M = {}

function M.focus_chat_prompt()
  local view = layout.current()
  if view then
    layout.set_input(view, view.chat.prompt)
  end
  require("agent-workbench.chat.open").show()
end

---@param name "history_win"|"tray_win"
local function focus(name)
  if not layout.is_intact(layout.current()) then
    require("agent-workbench.chat.open").show()
  end
  local win = assert(layout.current())[name]
  if win and api.nvim_win_is_valid(win) then
    windows.stop_insert()
    api.nvim_set_current_win(win)
  else
    notify.info("Nothing is queued or attached.")
  end
end

function M.focus_chat_history()
  focus("history_win")
end

function M.focus_chat_attachments()
  focus("tray_win")
end

---@param act fun(view: AgentWorkbench.View)
local function in_history(act)
  local view = layout.current()
  if view and layout.is_intact(view) then
    api.nvim_win_call(view.history_win, function()
      act(view)
    end)
  end
end

---@param direction "up"|"down"
---@param lines? integer
function M.scroll_chat_history(direction, lines)
  in_history(function()
    vim.cmd.normal({ (lines or 15) .. vim.keycode(direction == "up" and "<C-y>" or "<C-e>"), bang = true })
  end)
end

function M.scroll_chat_history_to_bottom()
  in_history(function(view)
    windows.scroll_to_end(view.history_win)
  end)
end

---@param is_first boolean
local function scroll_to_answer(is_first)
  in_history(function(view)
    local rows = view.chat.history:answer_rows()
    local row = rows[is_first and 1 or #rows]
    if row then
      vim.fn.winrestview({ lnum = row, col = 0, topline = row, skipcol = 0 })
    end
  end)
end

function M.scroll_chat_history_to_first_agent_response()
  scroll_to_answer(true)
end

function M.scroll_chat_history_to_last_agent_response()
  scroll_to_answer(false)
end

function M.load_history()
  layout.with_chat(function(chat)
    daemon.call("history.earlier", { session = chat.session.id, all = true })
  end)
end

---@param what "thinking"|"steps"
local function expand(what)
  layout.with_chat(function(chat)
    daemon.call("history.expand", { session = chat.session.id, what = what })
  end)
end

function M.toggle_thinking()
  expand("thinking")
end

function M.toggle_history_blocks()
  expand("steps")
end

--- Once there is a history, they are shown in a float instead.
function M.toggle_startup_details()
  layout.with_chat(function(chat)
    daemon.ask("agent.choices", { session = chat.session.id, launch = daemon.launch() }, function(choices)
      local details = table.concat(welcome.details(choices.commands, true), "\n")
      if details == "" then
        notify.info("The agent has loaded no skills, templates or commands.")
      elseif chat.session.turns > 0 then
        require("agent-workbench.menu").offer("Startup details", { { details } }, {})
      else
        chat.commands, chat.shows_details = choices.commands, not chat.shows_details
        welcome.show(chat)
      end
    end)
  end)
end

--- Shows a buffer where files are edited. Unless the chat stands at the side, it makes way.
---@param buf integer
function M.show_buffer(buf)
  windows.stop_insert()
  local view = layout.current()
  if view and view.kind ~= "side" then
    -- Straight from the history, so that <C-o> leads back to it.
    view.covered = view.kind == "buffer" and layout.is_intact(view) and buf or view.covered
    layout.hide(view)
  end
  api.nvim_set_current_win(placement.editing_window(view and { view.history_win, view.prompt_win }))
  if api.nvim_get_current_buf() ~= buf then
    vim.cmd("hide buffer " .. buf)
  end
end

---@param path string
---@param line? integer
---@param column? integer
function M.edit(path, line, column)
  local buf = vim.fn.bufadd(path)
  vim.bo[buf].buflisted = true
  M.show_buffer(buf)
  if line then
    vim.fn.cursor(line, column or 1)
  end
end

--- The ways to read what is under the cursor as a reference, the likeliest first.
---@return string[]
local function candidates()
  local row, column = vim.fn.getline("."), vim.fn.col(".")
  local found = {}
  for _, pattern in ipairs({
    '()@?"([^"]+"#?L?%d*)()',
    "()`([^`]+)`()",
    "()%[[^%]]*%]%(([^)]+)%)()",
    "()([^%s`'\"()<>%[%],;*]+)()",
  }) do
    for from, reference, to in row:gmatch(pattern) do
      found[#found + 1] = from <= column and column < to and (reference:gsub('"', "")) or nil
    end
  end
  -- On a step's heading the path may have spaces, and the cursor may be anywhere.
  found[#found + 1] = row:match("^%S+ %S+ %a+ (.-)  ") or row:match("^%S+ %S+ %a+ (.+)$")
  table.insert(found, vim.trim(row))
  return found
end

function M.goto_file_under_cursor()
  local chat = Chat.of_buffer(0)
  local worksheet = chat and chat:worksheet_in(api.nvim_get_current_buf())
  local roots = worksheet and require("agent-workbench.worksheet.cells").directories(worksheet)
    or { chat and chat.session and chat.session.cwd or vim.fn.getcwd() }
  for _, reference in ipairs(candidates()) do
    local bare = reference:gsub("[.:!?]+$", "")
    local name, line, column = bare:match("^(.-):(%d+):?(%d*)")
    if not name then
      name, line = bare:match("^(.-)#L(%d+)")
    end
    name = name or bare
    for _, written in ipairs({ name, (name:gsub("^@", "")), (name:gsub("^[ab]/", "")) }) do
      for _, root in ipairs(roots) do
        local path = written:find("^[/~]") and vim.fn.fnamemodify(written, ":p") or root .. "/" .. written
        if written ~= "" and vim.uv.fs_stat(path) then
          M.edit(path, tonumber(line), tonumber(column or ""))
          return
        end
      end
    end
  end
  notify.info("There is no file under the cursor.")
end

---@param method string
---@param act fun(result: any)
local function about_step(method, act)
  local chat = assert(Chat.of_buffer(0))
  daemon.ask(method, { session = chat.session.id, fold = chat.history:fold_at_cursor() or "0:turn" }, act)
end

--- Shows a buffer of output, which goes with its window.
---@param buf integer
---@param title string
---@param filetype? string
function M.present_output(buf, title, filetype)
  vim.bo[buf].modifiable, vim.bo[buf].bufhidden = false, "wipe"
  local place = windows.is_float(0) and windows.centred(vim.o.columns - 4, vim.o.lines - 4, title)
    or { split = "above" }
  local origin = api.nvim_get_current_win()
  local win = api.nvim_open_win(buf, true, place)
  vim.bo[buf].filetype = filetype or "agent-workbench-output"
  local statusline = " " .. require("agent-workbench.highlights").bar(title) .. "%<%= q close "
  windows.set_options(win, { conceallevel = 0, winbar = "", statusline = windows.is_float(win) and "" or statusline })
  local function close()
    keys.CLOSE.run()
    vim.fn.win_gotoid(origin)
  end
  keys.bind(buf, { { key = "q", desc = "Close", run = close } })
end

function M.show_output()
  about_step("history.output", function(output)
    local buf = windows.buffer("output")
    windows.fill(buf, output.text)
    M.present_output(
      buf,
      output.title,
      output.filetype or output.path and vim.filetype.match({ filename = output.path })
    )
  end)
end

---@param found { title: string, items: { path: string, line: integer, column: integer, text: string }[] }
local function set_quickfix(found)
  local items = vim.tbl_map(function(item)
    return { filename = item.path, lnum = item.line, col = item.column, text = item.text }
  end, found.items)
  vim.fn.setqflist({}, " ", { title = "Agent: " .. found.title, items = items })
end

function M.to_quickfix()
  about_step("history.locations", function(found)
    if #found.items > 0 then
      set_quickfix(found)
    end
    notify.info(
      #found.items > 0 and ("%d in the quickfix list."):format(#found.items)
        or "No line of this step's output starts with a file's name."
    )
  end)
end

daemon.on("history.searched", function(searched)
  if (searched.tool == "grep" or searched.tool == "find") and config.get("quickfix." .. searched.tool) then
    daemon.call("history.locations", searched, function(found)
      if found and #found.items > 0 then
        set_quickfix(found)
      end
    end)
  end
end)

return M
