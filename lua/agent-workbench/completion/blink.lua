-- Offers the prompt's completion as a source for blink.cmp.
local Source = {}

local KINDS = vim.lsp.protocol.CompletionItemKind

---@return table
function Source.new()
  return setmetatable({}, { __index = Source })
end

---@return boolean
function Source.enabled()
  return vim.bo.filetype == "agent-workbench-prompt"
end

---@return string[]
function Source.get_trigger_characters()
  return { "@", "/", ".", " " }
end

---@param _ table
---@param context { cursor: [integer, integer], line: string }
---@param callback fun(response: table)
function Source.get_completions(_, context, callback)
  local row, column = context.cursor[1] - 1, context.cursor[2]
  require("agent-workbench.completion").completers[vim.api.nvim_get_current_buf()](function(start, found)
    local range = { start = { line = row, character = start }, ["end"] = { line = row, character = column } }
    local items = {}
    for index, item in ipairs(found) do
      items[index] = {
        label = item.word,
        labelDetails = { description = item.description },
        kind = item.description and KINDS.Keyword or item.word:find('/"?$') and KINDS.Folder or KINDS.File,
        sortText = ("%04d"):format(index),
        textEdit = { newText = item.word, range = range },
      }
    end
    callback({ items = items, is_incomplete_forward = true, is_incomplete_backward = true })
  end)
end

return Source
