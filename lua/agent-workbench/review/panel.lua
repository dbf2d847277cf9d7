-- The review surface: a list of files beside the diff of one of them. The daemon knows what a source means.
local DiffTab = require("agent-workbench.diff_tab")
local bar = require("agent-workbench.highlights").bar
local daemon = require("agent-workbench.daemon")
local list = require("agent-workbench.review.list")
local notify = require("agent-workbench.notify")
local paint = require("agent-workbench.paint")
local windows = require("agent-workbench.windows")

local api = vim.api

---@class AgentWorkbench.Panel
---@field source { kind: string, session: string, turn?: integer }
---@field review AgentWorkbench.ReviewFiles
---@field index integer The file that is shown.
---@field texts? { before: string, after: string, version: string } Absent while the file is only summed up.
---@field tab AgentWorkbench.DiffTab
---@field list_win integer
---@field bufs { list: integer, before: integer, after: integer }
---@field bind fun(buf: integer)
local Panel = {}
Panel.__index = Panel

---@param source table
---@param review AgentWorkbench.ReviewFiles
---@param bind fun(panel: AgentWorkbench.Panel, buf: integer)
---@return AgentWorkbench.Panel
function Panel.open(source, review, bind)
  local bufs =
    { list = paint.buffer("files", {}), before = windows.buffer("before"), after = windows.buffer("changes") }
  local self = setmetatable({ source = source, review = review, index = 1, bufs = bufs }, Panel)
  function self.bind(buf)
    bind(self, buf)
  end
  for _, buf in pairs(bufs) do
    vim.bo[buf].modifiable, vim.bo[buf].bufhidden = false, "wipe"
    self.bind(buf)
  end
  self.tab = DiffTab.open(bufs.before, bufs.after)
  local width =
    math.max(20, math.min(windows.size("diff_review.list_width", vim.o.columns), math.floor(vim.o.columns / 4)))
  self.list_win = api.nvim_open_win(bufs.list, false, { split = "left", win = -1, width = width })
  api.nvim_win_call(self.list_win, vim.cmd.diffoff)
  local plain =
    { number = false, relativenumber = false, signcolumn = "no", foldcolumn = "0", list = false, spell = false }
  windows.set_options(self.list_win, plain)
  windows.set_options(self.list_win, {
    winfixwidth = true,
    wrap = true,
    linebreak = true,
    breakindent = true,
    breakindentopt = "shift:2",
    fillchars = "eob: ",
  })
  vim.cmd("wincmd =")
  self.tab:hold(self.list_win)
  self:show(1)
  return self
end

---@return AgentWorkbench.ChangedFile?
function Panel:file()
  return self.review.files[self.index]
end

--- The parameters that name the shown file, with `more`.
---@param more? table
---@return table
function Panel:reference(more)
  local file = self:file() or {}
  return vim.tbl_extend("error", { source = self.source, path = file.path, oldPath = file.oldPath }, more or {})
end

---@private
---@param before string
---@param after string
---@param path? string Decides the filetype.
function Panel:put(before, after, path)
  local filetype = path and vim.filetype.match({ filename = path }) or ""
  for buf, text in pairs({ [self.bufs.before] = before, [self.bufs.after] = after }) do
    windows.fill(buf, text)
    if vim.bo[buf].filetype ~= filetype then
      vim.treesitter.stop(buf)
      vim.bo[buf].filetype = filetype
      self.bind(buf)
    end
  end
end

---@private
function Panel:label()
  local file = self:file()
  local details = file and (file.mode and " mode " .. file.mode or "") .. (file.link and " link" or "") or ""
  windows.set_options(
    self.list_win,
    { winbar = " " .. bar(self.review.title) .. "%<", statusline = " ]f [f file · ? keys%<" }
  )
  windows.set_options(self.tab.left, {
    winbar = " before: %<" .. bar(file and (file.oldPath or file.path) or ""),
    statusline = " ]h [h hunk · <CR> go to line%<",
  })
  windows.set_options(self.tab.right, {
    winbar = " after: %<" .. bar((file and file.path or "") .. details),
    statusline = " revert: do X · u undo%<",
  })
end

--- Large and binary files are summed up, and large ones loaded only with `how.whole`.
---@param index integer
---@param how? { whole?: boolean, keep_place?: boolean }
function Panel:show(index, how)
  how = how or {}
  self.index = math.max(1, math.min(index, #self.review.files))
  -- Keys go on working on what is shown during a refresh.
  self.texts = how.keep_place and self.texts or nil
  local file = self:file()
  paint.fill(self.bufs.list, list.lines(self.review, self.index))
  api.nvim_win_set_cursor(self.list_win, { self.index, 0 })
  self:label()
  if not file or file.binary or file.large and not how.whole then
    self.texts = nil
    local hint = file and not file.binary and "\n<CR> loads it." or ""
    self:put("", file and ("%s: %s%s"):format(file.status, file.size, hint) or "")
    return
  end
  daemon.call("review.file", self:reference(), function(texts, problem)
    if not self.tab:is_open() or self:file() ~= file then
      return
    end
    local place = api.nvim_win_call(self.tab.right, vim.fn.winsaveview)
    self.texts = texts
    self:put(texts and texts.before or "", texts and texts.after or problem, texts and file.path)
    self.tab:go_to_first_change()
    if how.keep_place then
      api.nvim_win_call(self.tab.right, function()
        vim.fn.winrestview(place)
      end)
    end
  end)
end

--- Stays on the same file where it still has changes.
function Panel:refresh()
  daemon.call("review.files", { source = self.source }, function(review, problem)
    if not self.tab:is_open() then
      return
    elseif problem then
      notify.error(problem)
      return
    end
    local shown, was_loaded = self:file(), self.texts ~= nil
    self.review = review
    for index, file in ipairs(review.files) do
      if shown and file.path == shown.path then
        self:show(index, { keep_place = true, whole = was_loaded })
        return
      end
    end
    self:show(self.index)
  end)
end

return Panel
