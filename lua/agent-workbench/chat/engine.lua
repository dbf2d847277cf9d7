-- Lets markview or render-markdown draw the answers, when the user chose one.
local background = require("agent-workbench.core.background")
local config = require("agent-workbench.core.config")
local paint = require("agent-workbench.ui.paint")

local M = {}

--- Those plugins parse the whole buffer, which costs too much to do for each piece of a stream.
local REDRAW_DELAY_MS = 150

---@type table<string, fun(buf: integer)>
local DRAW = {
  markview = function(buf)
    require("markview.actions").render(buf, { enable = true, hybrid_mode = false })
  end,
  ["render-markdown"] = function(buf)
    require("render-markdown").render({ buf = buf, win = vim.fn.win_findbuf(buf) })
  end,
}

---@type table<integer, boolean>
local is_due = {}

---@param buf integer
function M.redraw(buf)
  if not paint.drawn_by_plugin[buf] or is_due[buf] then
    return
  end
  is_due[buf] = true
  background.defer(function()
    is_due[buf] = nil
    if vim.api.nvim_buf_is_loaded(buf) and vim.fn.bufwinid(buf) ~= -1 then
      DRAW[config.get("render.engine")](buf)
    end
  end, REDRAW_DELAY_MS)
end

---@param buf integer
function M.attach(buf)
  local engine = config.get("render.engine")
  if engine == "builtin" then
    return
  elseif not pcall(require, engine) then
    vim.notify_once(("Agent Workbench: %s is not installed, so the built-in renderer is used."):format(engine))
    return
  elseif not paint.drawn_by_plugin[buf] then
    paint.hand_to_plugin(buf)
    vim.treesitter.language.register("markdown", "agent-workbench-history")
    vim.treesitter.start(buf, "markdown")
    vim.api.nvim_create_autocmd({ "CursorMoved", "WinScrolled" }, {
      buffer = buf,
      callback = function()
        M.redraw(buf)
      end,
    })
  end
  M.redraw(buf)
end

return M
