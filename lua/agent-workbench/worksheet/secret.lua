-- While the program hides its input, typing moves to inputsecret(): no buffer, register or history then has it.
local background = require("agent-workbench.core.background")
local text = require("agent-workbench.core.text")

local M = {}

---@param worksheet AgentWorkbench.Worksheet
---@param start string
---@param as "secret"|"unechoed"
local function ask(worksheet, start, as)
  local sheet = worksheet.sheet
  -- This insertion replaces the `.` register, which may hold a pasted secret.
  vim.cmd("noautocmd normal! GA ")
  sheet:set_input(worksheet.visible_input)
  local last = sheet.lines[#sheet.lines]
  local label = last and not last.cell and vim.trim(last.text) or ""
  local answered, secret = background.continue_during(vim.fn.inputsecret, {
    prompt = text.fitted(label ~= "" and label or "Hidden input:", math.floor(vim.o.columns / 2)) .. " ",
    default = (start:gsub("\n+$", "")),
    cancelreturn = vim.NIL,
  })
  vim.api.nvim_echo({}, false, {})
  if not answered then
    worksheet:press("interrupt")
  elseif secret ~= vim.NIL and worksheet.chat.worksheet == worksheet then
    worksheet:enter(secret, as)
  end
end

--- Asks for a secret at the user's wish, for a program whose hidden input cannot be told from a line editor.
---@param worksheet AgentWorkbench.Worksheet
function M.ask(worksheet)
  worksheet.visible_input = worksheet.sheet:input()
  ask(worksheet, "", "unechoed")
end

--- Returns what was inserted into `before` to make `after`.
---@param before string
---@param after string
---@return string
local function inserted(before, after)
  local same = 0
  while same < #before and before:byte(same + 1) == after:byte(same + 1) do
    same = same + 1
  end
  return after:sub(same + 1, same + #after - #before)
end

---@param worksheet AgentWorkbench.Worksheet
function M.install(worksheet)
  local sheet, start = worksheet.sheet, ""
  local ASK = "<Plug>(agent-workbench-secret)"
  vim.keymap.set({ "n", "i" }, ASK, function()
    local typed = start
    start = ""
    ask(worksheet, typed, "secret")
  end, { buffer = sheet.buf })
  -- The prompt opens ahead of the keys that are waiting, so that they are typed into it.
  ---@param typed string
  local function divert(typed)
    start = typed
    vim.api.nvim_feedkeys(vim.keycode(ASK), "i", false)
  end

  vim.api.nvim_create_autocmd("InsertCharPre", {
    buffer = sheet.buf,
    callback = function()
      if worksheet.info and worksheet.info.hidden then
        divert(vim.v.char)
        vim.v.char = ""
      end
    end,
  })
  -- What is pasted has no InsertCharPre.
  vim.api.nvim_create_autocmd({ "TextChanged", "TextChangedI" }, {
    buffer = sheet.buf,
    callback = function()
      if not (worksheet.info and worksheet.info.hidden) then
        return
      elseif #sheet:input() > #worksheet.visible_input then
        divert(inserted(worksheet.visible_input, sheet:input()))
        sheet:set_input(worksheet.visible_input)
      end
      worksheet.visible_input = sheet:input()
    end,
  })
end

return M
