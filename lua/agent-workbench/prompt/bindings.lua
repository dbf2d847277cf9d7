-- The keys and autocommands of a prompt buffer.
local actions = require("agent-workbench.core.actions")
local completion = require("agent-workbench.completion")
local config = require("agent-workbench.core.config")
local keys = require("agent-workbench.ui.keys")
local prompt = require("agent-workbench.prompt")
local recall = require("agent-workbench.prompt.recall")
local windows = require("agent-workbench.ui.windows")

local M = {}

local BOTH = { "n", "i" }

---@param chat AgentWorkbench.Chat
---@param escape AgentWorkbench.Binding
function M.install(chat, escape)
  ---@param follow_up boolean
  ---@return function
  local function send(follow_up)
    return function()
      if completion.accept() then
        return
      elseif not prompt.is_empty(chat) or #chat.attachments > 0 or chat.editing then
        prompt.send(chat, follow_up)
      elseif chat.session and chat.session.status == "attention" then
        actions.run("attention", { from_prompt = true })
      elseif chat.session and chat.session.recovery then
        actions.run("go_on")
      end
    end
  end
  ---@param step integer
  ---@param only_at_edge? boolean
  ---@return fun(): boolean?
  local function recalling(step, only_at_edge)
    return function()
      local is_at_edge = vim.fn.line(".") == (step > 0 and 1 or vim.fn.line("$"))
      return vim.fn.pumvisible() == 0 and (is_at_edge or not only_at_edge) and recall.step(chat, step)
    end
  end
  ---@return boolean?
  local function overview()
    if windows.text(chat.prompt) == "" then
      actions.run("sessions", { from_prompt = true })
      return true
    end
  end
  local function cycle_preset()
    if vim.fn.pumvisible() == 1 then
      windows.feed("<C-p>")
    else
      actions.run("cycle_preset")
    end
  end
  local function newline()
    windows.feed("<CR>")
  end
  chat.prompt_keys = {
    {
      key = "<CR>",
      modes = BOTH,
      desc = "Send, or steer a running turn; when empty, open the request or retry",
      run = send(false),
    },
    { key = "<A-CR>", modes = BOTH, desc = "Send after the running turn", run = send(true) },
    { key = { "<C-j>", "<S-CR>" }, modes = "i", desc = "New line (also <S-CR>)", run = newline },
    escape,
    keys.overlay("<C-p>", BOTH, "Earlier prompt", recalling(1)),
    keys.overlay("<C-n>", BOTH, "Later prompt", recalling(-1)),
    keys.overlay("<Up>", BOTH, "On the first line, earlier prompt", recalling(1, true)),
    keys.overlay("<Down>", BOTH, "On the last line, later prompt", recalling(-1, true)),
    keys.overlay("<Left>", BOTH, "When empty, all sessions", overview),
    keys.overlay("<Tab>", "i", "Next completion", completion.select_next),
    keys.action("<C-S-a>", "sessions", BOTH),
    keys.action("<C-g>p", "set_preset", BOTH),
    { key = "<S-Tab>", modes = BOTH, desc = "Go to the next preset, or the previous completion", run = cycle_preset },
    keys.action("<C-g>l", "linked_session", BOTH),
    keys.action("<C-g>q", "focus_chat_attachments", BOTH),
    keys.action("<C-g>t", "focus_terminal", BOTH),
    keys.action("<C-g>v", "paste_image", BOTH),
    keys.action(config.get("zen.keys.toggle"), "toggle_zen"),
    keys.action("gf", "goto_file_under_cursor"),
  }
  keys.bind(chat.prompt, chat.prompt_keys)
  vim.api.nvim_create_autocmd({ "TextChanged", "TextChangedI", "TextChangedP" }, {
    buffer = chat.prompt,
    callback = function()
      chat:edited()
      if not prompt.is_empty(chat) then
        chat:warm()
      end
      completion.update()
    end,
  })
  function chat.fill_tray(width)
    return require("agent-workbench.prompt.tray").fill(chat, width)
  end
  require("agent-workbench.prompt.images").catch_drops()
  completion.install(chat.prompt, require("agent-workbench.prompt.completion").completer(chat), true)
end

return M
