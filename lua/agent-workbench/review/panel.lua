-- The review surface: a list of files beside the diff of one of them. The daemon knows what a source means.
local DiffTab = require("agent-workbench.ui.diff_tab")
local bar = require("agent-workbench.ui.highlights").bar
local daemon = require("agent-workbench.daemon")
local hunks = require("agent-workbench.ui.hunks")
local list = require("agent-workbench.review.list")
local margin = require("agent-workbench.review.margin")
local paint = require("agent-workbench.ui.paint")
local windows = require("agent-workbench.ui.windows")

local api = vim.api

---@class AgentWorkbench.Panel
---@field review AgentWorkbench.Review
---@field cwd string Where it was asked for.
---@field session? string The session of the tab that it was opened from.
---@field index integer The file that is shown.
---@field texts? { before: string, after: string, version: string, note?: string } Absent while the file is only summed up.
---@field tab AgentWorkbench.DiffTab
---@field list_win integer
---@field bufs table<string, integer> The list, before and after.
---@field bind fun(buf: integer)
---@field package rows integer[] Of each file in the list.
---@field package loads integer Counts the files asked for, of which only the last is shown.
local Panel = {}
Panel.__index = Panel

---@return integer
local function list_width()
  return math.max(20, math.min(windows.size("diff_review.list_width", vim.o.columns), math.floor(vim.o.columns / 4)))
end

--- Those that fit `win` whole.
---@param win integer
---@param hints string
---@return string
local function fitting(win, hints)
  while vim.fn.strwidth(hints) > api.nvim_win_get_width(win) and hints:find(" · ") do
    hints = hints:match("^(.*) · ")
  end
  return hints .. "%<"
end

---@param review AgentWorkbench.Review
---@param bind fun(panel: AgentWorkbench.Panel, buf: integer)
---@return AgentWorkbench.Panel
function Panel.open(review, bind)
  local bufs =
    { list = paint.buffer("files", {}), before = windows.buffer("before"), after = windows.buffer("changes") }
  local self = setmetatable({ review = review, index = 1, bufs = bufs, loads = 0 }, Panel)
  function self.bind(buf)
    bind(self, buf)
  end
  for _, buf in pairs(bufs) do
    vim.bo[buf].modifiable, vim.bo[buf].bufhidden = false, "wipe"
    self.bind(buf)
  end
  api.nvim_create_autocmd("BufWipeout", {
    buffer = bufs.list,
    callback = function()
      daemon.tell("review.close", { review = self.review.id })
    end,
  })
  self.tab = DiffTab.open(bufs.before, bufs.after)
  self.list_win = api.nvim_open_win(bufs.list, false, { split = "left", win = -1, width = list_width() })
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
  function self.tab.arrange()
    api.nvim_win_set_width(self.list_win, list_width())
    vim.cmd("wincmd =")
    self:label()
    margin.draw(self)
  end
  self:list()
  self:show(1)
  return self
end

---@return AgentWorkbench.ReviewFile?
function Panel:file()
  return self.review.files[self.index]
end

--- The side that the cursor is in.
---@return "before"|"after"|nil
function Panel:side()
  return ({ [self.tab.left] = "before", [self.tab.right] = "after" })[api.nvim_get_current_win()]
end

---@param wanted { path: string, staged?: boolean }
---@return integer?
function Panel:index_of(wanted)
  for index, file in ipairs(self.review.files) do
    if file.path == wanted.path and file.staged == wanted.staged then
      return index
    end
  end
end

---@return integer?
function Panel:index_at_cursor()
  local index = self:side() and self.index or vim.fn.index(self.rows, vim.fn.line(".")) + 1
  return self.review.files[index] and index or nil
end

---@return AgentWorkbench.ReviewFile?
function Panel:file_at_cursor()
  return self.review.files[self:index_at_cursor() or 0]
end

--- Of the shown file.
---@return AgentWorkbench.Comment[]
function Panel:comments()
  local file = self:file() or {}
  return vim.tbl_filter(function(comment)
    return comment.path == file.path and comment.staged == file.staged
  end, self.review.comments)
end

--- Goes to the tab that it was opened from. It stays open.
function Panel:step_out()
  local origin = vim.t.agent_workbench_origin
  if origin and api.nvim_tabpage_is_valid(origin) then
    api.nvim_set_current_tabpage(origin)
  elseif origin then
    vim.cmd.tabnew()
  end
end

--- The parameters that name the shown file, with `more`.
---@param more? table
---@return table
function Panel:reference(more)
  local file = self:file() or {}
  return vim.tbl_extend("error", { review = self.review.id, path = file.path, staged = file.staged }, more or {})
end

---@package
---@param before string
---@param after string
---@param path? string Decides the filetype.
function Panel:put(before, after, path)
  local filetype = path and vim.filetype.match({ filename = path }) or ""
  for buf, text in pairs({ [self.bufs.before] = before, [self.bufs.after] = after }) do
    windows.fill(buf, text)
    if windows.set_filetype(buf, filetype) then
      self.bind(buf)
    end
  end
end

---@package
function Panel:list()
  local lines, rows = list.lines(self.review)
  local place = api.nvim_win_call(self.list_win, vim.fn.winsaveview)
  self.rows = rows
  paint.fill(self.bufs.list, lines)
  api.nvim_win_call(self.list_win, function()
    vim.fn.winrestview(place)
  end)
end

---@package
function Panel:label()
  local file, kind = self:file(), self.review.source.kind
  for index, row in ipairs(self.rows) do
    paint.lines[self.bufs.list][row].fill = index == self.index and "Selected" or nil
  end
  api.nvim__redraw({ win = self.list_win, valid = false })
  local details = file
      and (file.staged and " (staged)" or "") .. (file.mode and " mode " .. file.mode or "") .. (file.link and " link" or "")
    or ""
  local note = self.texts and self.texts.note and " (" .. self.texts.note .. ")" or ""
  local hints = {
    session = " do X revert · u undo",
    worktree = " - _ stage · do X discard · cc commit",
    staged = " - _ unstage · cc commit",
  }
  windows.set_options(
    self.list_win,
    { winbar = " " .. bar(self.review.title) .. "%<", statusline = " ]f [f file · ? keys%<" }
  )
  windows.set_options(self.tab.left, {
    winbar = " before: %<" .. bar(file and (file.oldPath or file.path) or ""),
    statusline = fitting(self.tab.left, " a comment · <C-s> send · ]h [h hunk"),
  })
  windows.set_options(self.tab.right, {
    winbar = " after: %<" .. bar((file and file.path or "") .. details .. note),
    statusline = fitting(self.tab.right, hints[kind] or " <Tab> viewed · s source"),
  })
end

--- Large and binary files are summed up, and large ones loaded only with `how.whole`.
---@param index integer
---@param how? { whole?: boolean, keep_place?: boolean, on_shown?: fun() }
function Panel:show(index, how)
  how = how or {}
  self.index, self.loads = math.max(1, math.min(index, #self.review.files)), self.loads + 1
  -- Keys go on working on what is shown during a refresh.
  self.texts = how.keep_place and self.texts or nil
  local file, load = self:file(), self.loads
  if not (how.keep_place and api.nvim_get_current_win() == self.list_win) then
    api.nvim_win_set_cursor(self.list_win, { self.rows[self.index] or 1, 0 })
  end
  self:label()
  if not file or file.binary or file.large and not how.whole then
    self.texts = nil
    local hint = file and not file.binary and "\n<CR> loads it." or ""
    self:put("", file and ("%s: %s%s"):format(file.status, file.size, hint) or "")
    margin.draw(self)
    return
  end
  daemon.call("review.file", self:reference(), function(texts, problem)
    if not self.tab:is_open() or self.loads ~= load then
      return
    end
    local side = self:side() or "after"
    local win, old = side == "after" and self.tab.right or self.tab.left, self.texts
    local place = api.nvim_win_call(win, vim.fn.winsaveview)
    local was_at_top = place.topline == 1
    self.texts = texts
    self:put(texts and texts.before or "", texts and texts.after or problem, texts and file.path)
    self.tab:go_to_first_change()
    self:label()
    margin.draw(self)
    if old and texts then
      local moved = hunks.beside(hunks.all({ before = old[side], after = texts[side] }), "before", place.lnum)
        - place.lnum
      place.lnum, place.topline = place.lnum + moved, math.max(1, place.topline + moved)
      api.nvim_win_call(win, function()
        vim.fn.winrestview(place)
        if was_at_top and place.lnum < api.nvim_win_get_height(win) / 2 then
          vim.fn.winrestview({ topline = 1, topfill = vim.fn.diff_filler(1) })
        end
      end)
    end
    if how.on_shown then
      how.on_shown()
    end
  end)
end

---@param comment AgentWorkbench.Comment
function Panel:go_to(comment)
  local function place_cursor()
    api.nvim_set_current_win(comment.side == "after" and self.tab.right or self.tab.left)
    vim.fn.cursor(comment.first, 1)
    vim.cmd("normal! zvzz")
  end
  local index = self:index_of(comment)
  if index == self.index and self.texts then
    place_cursor()
  elseif index then
    self:show(index, { whole = true, on_shown = place_cursor })
  end
end

--- Stays on the same file where it still has changes.
---@param review AgentWorkbench.Review
function Panel:update(review)
  local shown = self:file()
  self.review = review
  self:list()
  local index = shown and self:index_of(shown)
  if not index then
    self:show(self.index)
  elseif shown and review.files[index].stamp ~= shown.stamp then
    self:show(index, { keep_place = true, whole = self.texts ~= nil })
  else
    self.index = index
    self:label()
    margin.draw(self)
  end
end

return Panel
