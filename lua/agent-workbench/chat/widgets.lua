-- Lets `on_widget` turn an extension's widget into a block of the history.
local config = require("agent-workbench.core.config")

local M = {}

local namespace = vim.api.nvim_create_namespace("agent-workbench.blocks")

---@param chat AgentWorkbench.Chat
---@param widget AgentWorkbench.Widget
---@return boolean
local function make_block(chat, widget)
  local block = config.get("on_widget")(widget.key, widget.lines, widget.below and "belowEditor" or "aboveEditor")
  if type(block) ~= "table" then
    return false
  end
  local lines = vim.tbl_map(function(line)
    return type(line) == "string" and { { line } } or line
  end, block.content or {})
  -- Lines that still wait to be written would take the mark along.
  chat.history:flush()
  local buf = chat.history.buf
  vim.api.nvim_buf_set_extmark(buf, namespace, vim.api.nvim_buf_line_count(buf) - 1, 0, { virt_lines = lines })
  return true
end

--- Passes each widget that is new or differs from those in `before` to the user's `on_widget`.
---@param chat AgentWorkbench.Chat
---@param before AgentWorkbench.Widget[]
function M.update(chat, before)
  for _, widget in ipairs(config.get("on_widget") and chat.session.widgets or {}) do
    local is_known = vim.iter(before):any(function(old)
      return vim.deep_equal(old, widget)
    end)
    if not is_known or chat.blocks[widget.key] == nil then
      local ran, result = pcall(make_block, chat, widget)
      chat.blocks[widget.key] = ran and result
      if not ran then
        require("agent-workbench.ui.notify").error("on_widget failed: " .. tostring(result))
      end
    end
  end
end

return M
