-- A review's tab: a list of files, and the diff of one of them. What a source of changes means is the daemon's business.
local DiffTab = require("agent-workbench.ui.diff_tab")
local bar = require("agent-workbench.ui.highlights").bar
local config = require("agent-workbench.core.config")
local daemon = require("agent-workbench.daemon")
local hunks = require("agent-workbench.ui.hunks")
local list = require("agent-workbench.review.list")
local paint = require("agent-workbench.ui.paint")
local remote_files = require("agent-workbench.editor.remote_files")
local text = require("agent-workbench.core.text")
local windows = require("agent-workbench.ui.windows")

local api = vim.api

local VIEWS = { split = require("agent-workbench.review.split"), unified = require("agent-workbench.review.unified") }
--- On a narrower screen the view is unified, unless the user has chosen otherwise.
local MIN_COLUMNS_FOR_SPLIT = 120
--- On a narrower screen the list of files is above the diff, and not beside it.
local MIN_COLUMNS_FOR_SIDE_LIST = 100

local HINTS_BY_SOURCE = {
  session = { "do X revert", "u undo", "cc commit" },
  unreviewed = { "- _ keep", "do X revert", "u undo" },
  worktree = { "- _ stage", "do X discard", "cc commit" },
  staged = { "- _ unstage", "cc commit" },
}

---@class AgentWorkbench.Panel
---@field review AgentWorkbench.Review
---@field place AgentWorkbench.Place The directory in which the review was asked for.
---@field session? string The session of the tab that the review was opened from.
---@field index integer The index of the file that is shown.
---@field texts? { before: string, after: string, version: string, note?: string } Absent while only the file's size is shown.
---@field tab AgentWorkbench.DiffTab
---@field view AgentWorkbench.SplitView|AgentWorkbench.UnifiedView
---@field chosen_view? "split"|"unified" The view that the user has switched to, whatever the screen's width.
---@field private list_win integer
---@field private list_buf integer
---@field private bind fun(buf: integer)
---@field private content { texts: AgentWorkbench.Texts, path?: string } What the view shows, which may be a message.
---@field private rows integer[] The row of each file in the list.
---@field private loads integer Counts the files that were asked for, because only the last of them is shown.
---@field private on_shown? fun() What to do once the file that is being loaded shows.
---@field private columns integer The screen's width when the windows were last arranged.
local Panel = {}
Panel.__index = Panel

---@param review AgentWorkbench.Review
---@param place AgentWorkbench.Place
---@param bind fun(panel: AgentWorkbench.Panel, buf: integer) Gives a buffer the review's keys.
---@param chosen_view? "split"|"unified"
---@return AgentWorkbench.Panel
function Panel.open(review, place, bind, chosen_view)
  local self = setmetatable({ review = review, place = place, index = 1, loads = 0, chosen_view = chosen_view }, Panel)
  self:create_windows(bind)
  self:fill_list()
  self:arrange()
  self:show(1)
  return self
end

---@package
---@param bind fun(panel: AgentWorkbench.Panel, buf: integer)
function Panel:create_windows(bind)
  function self.bind(buf)
    remote_files.mark(buf, { host = self.place.host, cwd = self.review.root })
    bind(self, buf)
  end
  self.list_buf, self.content = paint.buffer("files", {}), { texts = { before = "", after = "" } }
  self.bind(self.list_buf)
  api.nvim_create_autocmd("BufWipeout", {
    buffer = self.list_buf,
    callback = function()
      daemon.tell("review.close", { review = self.review.id })
    end,
  })
  self.tab = DiffTab.open(self:new_buffer("before"), self:new_buffer("changes"))
  self.view = VIEWS.split.open(self.tab, function(name)
    return self:new_buffer(name)
  end)
  self.list_win = api.nvim_open_win(self.list_buf, false, { split = "left", win = -1 })
  api.nvim_win_call(self.list_win, vim.cmd.diffoff)
  windows.set_options(self.list_win, windows.PLAIN)
  windows.set_options(self.list_win, { breakindentopt = "shift:2", winhighlight = "", scrolloff = 0 })
  self.tab:hold(self.list_win)
  function self.tab.arrange()
    self:arrange()
  end
end

--- Makes a buffer for one of the diff's windows.
---@private
---@param name string
---@return integer
function Panel:new_buffer(name)
  local buf = windows.buffer(name)
  vim.bo[buf].modifiable, vim.bo[buf].bufhidden = false, "wipe"
  self.bind(buf)
  api.nvim_create_autocmd("BufWipeout", {
    buffer = buf,
    callback = function()
      paint.lines[buf] = nil
    end,
  })
  return buf
end

--- Changes to the other view.
---@private
---@param kind "split"|"unified"
function Panel:replace_view(kind)
  self.view:close()
  self.view = VIEWS[kind].open(self.tab, function(name)
    return self:new_buffer(name)
  end)
  self:put(self.content.texts, self.content.path)
end

--- Sizes the list of files. Above the diff, it is as high as its lines, up to a fifth of the screen.
---@private
function Panel:size_list()
  if self.columns < MIN_COLUMNS_FOR_SIDE_LIST then
    local rows = math.min(#paint.lines[self.list_buf], math.floor(vim.o.lines / 5))
    -- One more row holds the title.
    api.nvim_win_set_height(self.list_win, math.max(1, rows) + 1)
  else
    local wanted = windows.size("diff_review.list_width", self.columns)
    api.nvim_win_set_width(self.list_win, math.max(20, math.min(wanted, math.floor(self.columns / 4))))
  end
end

--- Chooses the view and the place of the list for the screen's width. The cursor stays on its line.
function Panel:arrange()
  if not self.tab:is_open() then
    return
  end
  self.columns = vim.o.columns
  local kind = self.chosen_view or config.get("diff_review.view")
  kind = kind ~= "auto" and kind or self.columns < MIN_COLUMNS_FOR_SPLIT and "unified" or "split"
  local is_change, had_focus, side, line = kind ~= self.view.kind, self:is_in_diff(), self.view:position()
  if is_change then
    self:replace_view(kind)
  end
  local is_above = self.columns < MIN_COLUMNS_FOR_SIDE_LIST
  windows.set_options(self.list_win, { winfixheight = is_above, winfixwidth = not is_above })
  vim.fn.win_execute(self.list_win, is_above and "wincmd K" or "wincmd H")
  self:label()
  self:size_list()
  vim.fn.win_execute(self.list_win, "wincmd =")
  self:annotate()
  local win = is_change and self.view:go_to(side, line)
  if win and had_focus then
    api.nvim_set_current_win(win)
  end
end

function Panel:toggle_view()
  self.chosen_view = self.view.kind == "split" and "unified" or "split"
  self:arrange()
end

---@return AgentWorkbench.ReviewFile?
function Panel:file()
  return self.review.files[self.index]
end

--- Returns whether the cursor is in the diff, and not in the list of files.
---@return boolean
function Panel:is_in_diff()
  local win = api.nvim_get_current_win()
  return win == self.tab.left or win == self.tab.right
end

--- Returns the index of a file in the list. A partly staged file is listed twice, so `staged` has to match too.
---@param wanted { path: string, staged?: boolean }
---@return integer?
function Panel:index_of(wanted)
  for index, file in ipairs(self.review.files) do
    if file.path == wanted.path and file.staged == wanted.staged then
      return index
    end
  end
end

--- Returns the index of the file on the cursor's row of the list, or in the diff that of the shown file.
---@return integer?
function Panel:index_at_cursor()
  local index = self:is_in_diff() and self.index or vim.fn.index(self.rows, vim.fn.line(".")) + 1
  return self.review.files[index] and index or nil
end

---@return AgentWorkbench.ReviewFile?
function Panel:file_at_cursor()
  return self.review.files[self:index_at_cursor() or 0]
end

--- Returns the comments of the file that is shown.
---@return AgentWorkbench.Comment[]
function Panel:comments()
  local file = self:file() or {}
  return vim.tbl_filter(function(comment)
    return comment.path == file.path and comment.staged == file.staged
  end, self.review.comments)
end

--- Goes to the tab that the review was opened from. The review stays open.
function Panel:go_to_origin()
  local origin = vim.t.agent_workbench_origin
  if origin and api.nvim_tabpage_is_valid(origin) then
    api.nvim_set_current_tabpage(origin)
  elseif origin then
    vim.cmd.tabnew()
  end
end

--- Returns the parameters that name the shown file to the daemon, together with `more`.
---@param more? table
---@return table
function Panel:file_params(more)
  local file = self:file() or {}
  return vim.tbl_extend("error", { review = self.review.id, path = file.path, staged = file.staged }, more or {})
end

--- Shows a file's texts, or without `path` a message.
---@private
---@param texts AgentWorkbench.Texts
---@param path? string
function Panel:put(texts, path)
  self.content = { texts = texts, path = path }
  -- On both sides, a message would show twice. On one side of a unified view, it would look like added lines.
  local is_plain = not path and self.view.kind == "unified"
  self.view:show(is_plain and { before = texts.after, after = texts.after } or texts, function(buf, content)
    windows.fill(buf, content)
    if windows.set_filetype(buf, path and vim.filetype.match({ filename = path }) or "") then
      self.bind(buf)
    end
  end)
end

---@package
function Panel:fill_list()
  local lines, rows = list.lines(self.review)
  local place = api.nvim_win_call(self.list_win, vim.fn.winsaveview)
  self.rows = rows
  paint.fill(self.list_buf, lines)
  api.nvim_win_call(self.list_win, function()
    vim.fn.winrestview(place)
  end)
end

--- Marks the shown file in the list, and writes the windows' titles and key hints.
---@private
function Panel:label()
  local file = self:file() or {}
  for index, row in ipairs(self.rows) do
    paint.lines[self.list_buf][row].fill = index == self.index and "Selected" or nil
  end
  api.nvim__redraw({ win = self.list_win, valid = false })
  local place = #self.review.files > 1 and ("%%=%d/%d "):format(self.index, #self.review.files) or ""
  local list_hints =
    { "]f [f file", "? keys", self.view.kind == "split" and "U unified" or "U side by side", "q close" }
  windows.set_options(self.list_win, {
    winbar = " " .. bar(text.on_host(self.place.host, self.review.title)) .. "%< " .. place,
    statusline = " " .. text.hints(list_hints, api.nvim_win_get_width(self.list_win) - 1) .. "%<",
  })
  local details = (file.staged and " (staged)" or "")
    .. (file.mode and " mode " .. file.mode or "")
    .. (file.link and " link" or "")
    .. (self.texts and self.texts.note and " (" .. self.texts.note .. ")" or "")
  self.view:label({ before = file.oldPath or file.path or "", after = (file.path or "") .. details }, {
    before = { "a comment", "<C-s> send", "]h [h hunk" },
    after = HINTS_BY_SOURCE[self.review.source.kind] or { "<Tab> viewed", "s source" },
  })
end

--- Writes the labels, and draws the shown file's comments.
---@private
function Panel:annotate()
  self:label()
  self.view:draw_comments(self.texts and self:comments() or {})
end

--- Shows a file of the list. Of a binary file it shows only the size, and of a large one too, unless `how.whole` is set.
---@param index integer
---@param how? { whole?: boolean, keep_place?: boolean, on_shown?: fun() }
function Panel:show(index, how)
  how = how or {}
  self.index, self.loads = math.max(1, math.min(index, #self.review.files)), self.loads + 1
  -- During a refresh, the keys go on working on the texts that are still shown.
  self.texts = how.keep_place and self.texts or nil
  -- A refresh that overtakes a load must still make the jump for which that load was started.
  self.on_shown = how.on_shown or how.keep_place and self.on_shown or nil
  local file, load = self:file(), self.loads
  if not (how.keep_place and api.nvim_get_current_win() == self.list_win) then
    api.nvim_win_set_cursor(self.list_win, { self.rows[self.index] or 1, 0 })
  end
  self:label()
  if not file or file.binary or file.large and not how.whole then
    self.texts = nil
    local hint = file and not file.binary and "\n<CR> loads it." or ""
    self:put({ before = "", after = file and ("%s: %s%s"):format(file.status, file.size, hint) or "" })
    self:annotate()
    return
  end
  -- A host may take any time, and the last file's lines must not stand under this file's name meanwhile.
  if self.place.host and self.content.path ~= file.path then
    self:put({ before = "", after = ("Asking %s…"):format(self.place.host) })
    self:annotate()
  end
  daemon.call("review.file", self:file_params(), function(texts, problem)
    if not self.tab:is_open() or self.loads ~= load then
      return
    end
    local old, restore_scroll, side, line = self.texts, self.view:save_scroll(), self.view:position()
    self.texts = texts
    self:put(texts or { before = "", after = problem }, texts and file.path)
    self:annotate()
    if old and texts then
      restore_scroll(hunks.beside(hunks.all({ before = old[side], after = texts[side] }), "before", line))
    end
    local on_shown = self.on_shown
    self.on_shown = nil
    if on_shown then
      on_shown()
    end
  end)
end

--- Shows a comment's file, and puts the cursor on the comment's first line.
---@param comment AgentWorkbench.Comment
function Panel:go_to(comment)
  local function place_cursor()
    api.nvim_set_current_win(self.view:go_to(comment.side, comment.first))
  end
  local index = self:index_of(comment)
  if index == self.index and self.texts then
    place_cursor()
  elseif index then
    self:show(index, { whole = true, on_shown = place_cursor })
  end
end

--- Takes the review's new state. The same file stays shown if it still has changes.
---@param review AgentWorkbench.Review
function Panel:update(review)
  local shown = self:file()
  self.review = review
  self:fill_list()
  if self.columns < MIN_COLUMNS_FOR_SIDE_LIST then
    self:size_list()
  end
  local index = shown and self:index_of(shown)
  if not index then
    self:show(self.index)
  elseif shown and review.files[index].stamp ~= shown.stamp then
    self:show(index, { keep_place = true, whole = self.texts ~= nil })
  else
    self.index = index
    self:annotate()
  end
end

return Panel
