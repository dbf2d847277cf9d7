-- A float for writing a comment or a commit message. Text that was not sent is there again next time, even in another Neovim.
local drafts = require("agent-workbench.chat.drafts")
local keys = require("agent-workbench.ui.keys")
local notify = require("agent-workbench.ui.notify")
local windows = require("agent-workbench.ui.windows")

local api = vim.api
local M = {}

---@param title string
---@param text string
---@param send fun(text: string, callback: AgentWorkbench.Callback)
---@param ask_for_draft? fun(callback: AgentWorkbench.Callback) Given for a commit message. Has an agent write it, when the user asks for that.
---@param look? { verb: string, height: integer } What <CR> does with a drafted text, and the window's height.
---@return fun()? # Asks for a draft at once. It is absent if the window has text already.
function M.open(title, text, send, ask_for_draft, look)
  look = look or { verb = "commit", height = 8 }
  local buf, origin = windows.buffer("message"), api.nvim_get_current_win()
  -- Drafts are kept by directory, so the title makes a place of its own, from which no chat takes them.
  local scope, draft = vim.fn.getcwd() .. "\n" .. title, drafts.blank()
  ---@return AgentWorkbench.Draft[]
  local function unsent()
    draft.text = api.nvim_buf_is_loaded(buf) and windows.text(buf) or draft.text
    return draft.text ~= text and not drafts.is_blank(draft) and { draft } or {}
  end
  windows.fill(buf, (drafts.adopt(scope, buf, true)[1] or { text = text }).text)
  vim.bo[buf].bufhidden, vim.bo[buf].filetype, vim.b[buf].completion = "wipe", "agent-workbench-message", false
  local place = windows.centred(76, look.height, title)
  local footer = ask_for_draft and (" <CR> %s · <C-j> new line · <C-g> draft · <Esc> q close "):format(look.verb)
    or " <CR> save · <C-j> new line · <Esc> q close "
  place.footer = footer
  local win = api.nvim_open_win(buf, true, place)
  windows.set_options(win, {
    winbar = "",
    statusline = "",
    wrap = true,
    linebreak = true,
    diff = false,
    scrollbind = false,
    cursorbind = false,
    foldenable = false,
  })
  api.nvim_create_autocmd("BufWinLeave", {
    buffer = buf,
    callback = function()
      drafts.release(scope, buf, unsent())
    end,
  })
  api.nvim_create_autocmd({ "TextChanged", "TextChangedI" }, {
    buffer = buf,
    callback = function()
      drafts.save_soon(scope, buf, unsent)
    end,
  })

  local function close()
    if api.nvim_get_current_win() == win then
      windows.stop_insert()
      vim.fn.win_gotoid(origin)
    end
    pcall(api.nvim_win_close, win, true)
  end
  --- The window closes without waiting for the daemon, so that the next keys go to the review.
  local function submit()
    local written = windows.text(buf)
    close()
    if written:find("%S") then
      -- Until the daemon answers, the next window of this title must not offer the same text again.
      drafts.forget(scope, draft)
      local release = drafts.hold(scope, written)
      send(written, function(_, problem)
        release()
        if problem then
          drafts.leave(scope, draft)
          notify.error(problem .. "\nYour text is kept for the next try.")
        end
      end)
    end
  end
  local function newline()
    windows.feed("<CR>")
  end
  ---@param words string
  local function set_footer(words)
    if api.nvim_win_is_valid(win) then
      api.nvim_win_set_config(win, { footer = words })
    end
  end
  local is_drafting = false
  --- The draft goes below whatever has been typed, so that nothing is lost.
  local function add_draft()
    if is_drafting or not ask_for_draft then
      return
    end
    is_drafting = true
    set_footer(" The agent is drafting… ")
    ask_for_draft(function(drafted, problem)
      is_drafting = false
      set_footer(footer)
      if problem then
        notify.error(problem)
      elseif api.nvim_buf_is_loaded(buf) then
        local is_empty = not windows.text(buf):find("%S")
        api.nvim_buf_set_lines(buf, is_empty and 0 or -1, -1, false, vim.split(drafted, "\n"))
        if is_empty and api.nvim_win_is_valid(win) then
          api.nvim_win_set_cursor(win, { 1, #drafted })
        end
      end
    end)
  end
  keys.bind(buf, {
    { key = ask_for_draft ~= nil and "<C-g>", modes = { "n", "i" }, desc = "Have the agent draft it", run = add_draft },
    { key = "<CR>", modes = { "n", "i" }, desc = "Save", run = submit },
    { key = { "<C-j>", "<S-CR>" }, modes = "i", desc = "New line", run = newline },
    { key = { "q", { "<C-c>", modes = { "n", "i" } } }, desc = "Close, keeping the text for next time", run = close },
  })
  windows.append()
  return not windows.text(buf):find("%S") and add_draft or nil
end

return M
