-- Shows a step's whole output in a split, and puts the places that it names in the quickfix list.
local Chat = require("agent-workbench.chat")
local config = require("agent-workbench.core.config")
local daemon = require("agent-workbench.daemon")
local keys = require("agent-workbench.ui.keys")
local notify = require("agent-workbench.ui.notify")
local remote = require("agent-workbench.core.remote")
local remote_files = require("agent-workbench.editor.remote_files")
local windows = require("agent-workbench.ui.windows")

local api = vim.api
local M = {}

--- A host may name no other filetype, since a filetype runs the user's plugins.
local OUTPUT_FILETYPES = { "diff", "markdown" }

---@param method string
---@param act fun(result: any, session: AgentWorkbench.Session)
local function about_step(method, act)
  local chat = assert(Chat.of_buffer(0))
  daemon.ask(method, { session = chat.session.id, fold = chat.history:fold_at_cursor() or "0:turn" }, function(result)
    act(result, chat.session)
  end)
end

--- Shows a buffer of output, which is wiped when its window closes.
---@param buf integer
---@param title string
---@param filetype? string
function M.open_output(buf, title, filetype)
  vim.bo[buf].modifiable, vim.bo[buf].bufhidden = false, "wipe"
  local place = windows.is_float(0) and windows.centred(vim.o.columns - 4, vim.o.lines - 4, title)
    or { split = "above" }
  local origin = api.nvim_get_current_win()
  local win = api.nvim_open_win(buf, true, place)
  vim.bo[buf].filetype = filetype or "agent-workbench-output"
  local statusline = " " .. require("agent-workbench.ui.highlights").bar(title) .. "%<%= q close "
  windows.set_options(win, { conceallevel = 0, winbar = "", statusline = windows.is_float(win) and "" or statusline })
  local function close()
    keys.CLOSE.run()
    vim.fn.win_gotoid(origin)
  end
  keys.bind(buf, { { key = "q", desc = "Close", run = close } }, "g?")
end

function M.show_output()
  about_step("history.output", function(output, session)
    local buf = windows.buffer("output")
    remote_files.mark(buf, session)
    windows.fill(buf, output.text)
    local filetype = vim.list_contains(OUTPUT_FILETYPES, output.filetype) and output.filetype
    M.open_output(buf, output.title, filetype or output.path and vim.filetype.match({ filename = output.path }))
  end)
end

---@param found { title: string, items: { path: string, line: integer, column: integer, text: string }[] }
---@param session AgentWorkbench.Session
local function set_quickfix(found, session)
  local items = vim.tbl_map(function(item)
    local place = { lnum = item.line, col = item.column, text = item.text }
    return vim.tbl_extend("error", remote.quickfix_file(session, item.path), place)
  end, found.items)
  vim.fn.setqflist({}, " ", { title = "Agent: " .. found.title, items = items })
end

function M.to_quickfix()
  about_step("history.locations", function(found, session)
    if #found.items > 0 then
      set_quickfix(found, session)
    end
    notify.info(
      #found.items > 0 and ("%d in the quickfix list."):format(#found.items)
        or "No line of this step's output starts with a file's name."
    )
  end)
end

daemon.on("history.searched", function(searched)
  local chat = Chat.of_session(searched.session)
  if chat and (searched.tool == "grep" or searched.tool == "find") and config.get("quickfix." .. searched.tool) then
    daemon.call("history.locations", searched, function(found)
      if found and #found.items > 0 then
        set_quickfix(found, chat.session)
      end
    end)
  end
end)

return M
