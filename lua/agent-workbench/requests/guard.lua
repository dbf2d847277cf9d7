-- Protects a request that opens by itself from the keys that the user meant for the prompt.
-- For a moment after it opens it takes no answer, and a typed character closes it again and goes to the prompt.
-- For a user who was in Insert mode, characters go on doing so until a key shows that they have turned to the request.
local KeyRest = require("agent-workbench.ui.key_rest")
local windows = require("agent-workbench.ui.windows")

local api = vim.api

---@class AgentWorkbench.GuardedSurface
---@field buf integer The buffer that has the cursor.
---@field close fun() Closes the surface and goes back to the prompt. The request stays pending.
---@field rest? AgentWorkbench.KeyRest Its own wait, if it has one. The guard shares it, so that its keys work as soon as it names them.
---@field on_changed? fun() Called when the surface has gained the use of more keys.
---@field answer_keys? string[] Its maps of several keys. They must stay whole, so that a second press is not typed.
---@field is_menu? boolean Letters have no other use in it, so they go to the prompt for as long as it is open.
---@field own_keys? string[] The characters that such a menu does use, apart from `j`, `k` and digits.

---@class AgentWorkbench.Guard
---@field private is_user_waiting fun(): boolean
---@field private follows_answer boolean
---@field private was_typing? boolean
---@field private has_turned? boolean The user has pressed a key that no text starts with.
---@field private surface? AgentWorkbench.GuardedSurface
---@field private rest? AgentWorkbench.KeyRest It is over once the surface takes answers.
---@field private moves string The `j` and `k` that have moved a menu's cursor, which may turn out to start a word.
---@field private replaced table<string, table> The buffer's own map, or an empty table, for each key that is caught.
local Guard = {}
Guard.__index = Guard

local GIVE_BACK = "<Plug>(agent-workbench-give-back)"
local PROMPT_KEYS = { "<C-g>", "<C-p>", "<C-r>" }

--- The keys with which a user turns to the request.
local TURNING_KEYS = vim.tbl_map(
  vim.keycode,
  vim.split(
    "<Esc> : ? <Up> <Down> <PageUp> <PageDown> <C-d> <C-f> <C-b> <LeftMouse> <ScrollWheelUp> <ScrollWheelDown>",
    " "
  )
)

--- The guard that is catching keys now.
---@type AgentWorkbench.Guard?
local active
local namespace = api.nvim_create_namespace("agent-workbench.guard")

---@param is_user_waiting fun(): boolean Returns whether the cursor is in an empty prompt.
---@param follows_answer boolean Another request has only just been answered.
---@return AgentWorkbench.Guard
function Guard.new(is_user_waiting, follows_answer)
  return setmetatable(
    { is_user_waiting = is_user_waiting, follows_answer = follows_answer, moves = "", replaced = {} },
    Guard
  )
end

--- Returns a fresh guard, for a surface that opens in place of this one's.
---@return AgentWorkbench.Guard
function Guard:renewed()
  return Guard.new(self.is_user_waiting, self.follows_answer)
end

--- Call this right before the surface opens. The user may have begun to type while its text was being fetched.
---@return boolean
function Guard:may_open()
  self.was_typing = windows.is_typing()
  return self.is_user_waiting()
end

--- Returns whether an answer given now counts. One that comes too early starts the wait again, as a held key would.
---@param keys? string[] The maps that give this answer.
---@return boolean
function Guard:takes_answer(keys)
  -- No prompt starts with something like `\da`, so that is meant for the request, unless it is a second press.
  local is_unlike_text = keys
    and vim.iter(keys):all(function(lhs)
      return vim.keycode(lhs):find("^[\\,;].") ~= nil
    end)
  if is_unlike_text and self.was_typing and not self.follows_answer then
    self.rest:finish()
  end
  if self.rest:takes_press() then
    self:turn()
  end
  return self:is_armed()
end

--- Returns whether letters will go to the prompt, however late they are typed.
---@return boolean
function Guard:needs_escape()
  return self.was_typing == true and not self.has_turned
end

---@private
function Guard:turn()
  if not self.has_turned then
    self.has_turned = true
    self:hand_over_keys()
  end
end

---@return boolean
function Guard:is_armed()
  return not self.rest or self.rest:is_over()
end

--- Stops catching keys, because the user has begun to answer or has gone back to the prompt.
function Guard:stand_down()
  self:release(vim.tbl_keys(self.replaced))
  self.rest:finish()
  self:turn()
  active = active ~= self and active or nil
end

--- Closes the surface, and types `keys` in the prompt, in the mode that the user was in.
---@package
---@param keys string
---@param is_text? boolean `keys` is UTF-8 text, and not key codes.
function Guard:give_back(keys, is_text)
  self:stand_down()
  self.surface.close()
  windows.stop_insert()
  api.nvim_feedkeys(keys, "mi", is_text == true)
  if self.was_typing then
    api.nvim_feedkeys("A" .. self.moves, "ni", false)
  end
end

---@private
---@param key string
function Guard:on_key(key)
  local typed = (vim.v.count > 0 and vim.v.count or "") .. vim.keycode(key)
  if self.surface.is_menu and (key == "j" or key == "k" and self:is_armed()) then
    self.moves = self.moves .. typed
    vim.cmd("silent! normal! " .. typed)
  else
    self:give_back(typed)
  end
end

--- Gives the buffer its own maps for these keys back.
---@private
---@param keys string[]
function Guard:release(keys)
  local buf = self.surface.buf
  for _, key in ipairs(api.nvim_buf_is_loaded(buf) and keys or {}) do
    pcall(vim.keymap.del, "n", key, { buffer = buf })
    if self.replaced[key].buffer == 1 then
      api.nvim_buf_call(buf, function()
        vim.fn.mapset("n", false, self.replaced[key])
      end)
    end
    self.replaced[key] = nil
  end
end

--- Stops catching the keys that are now the surface's.
---@private
function Guard:hand_over_keys()
  local surface = self.surface --[[@as AgentWorkbench.GuardedSurface]]
  if self:is_armed() then
    local keeps_letters = self:needs_escape() or surface.is_menu and self.was_typing
    self:release(vim.tbl_filter(function(key)
      local is_menus = key:find("^%d$") ~= nil
        or key == "q" and self.has_turned
        or vim.list_contains(surface.own_keys or {}, key)
      return not keeps_letters or surface.is_menu and is_menus or vim.list_contains(PROMPT_KEYS, key)
    end, vim.tbl_keys(self.replaced)))
    active = (keeps_letters or active ~= self) and active or nil
  end
  if surface.on_changed then
    surface.on_changed()
  end
end

--- Returns every key that could start a prompt. `:` and `?` are left to Neovim and to the key help.
---@param answer_keys string[]
---@return string[]
local function keys_to_catch(answer_keys)
  local free, keys = { [":"] = true, ["?"] = true }, vim.list_slice(PROMPT_KEYS)
  for _, lhs in ipairs(answer_keys) do
    free[vim.keycode(lhs):match("^([%p ]).") or ""] = true
  end
  for code = 32, 126 do
    local character = string.char(code)
    keys[#keys + 1] = not free[character] and vim.fn.keytrans(character) or nil
  end
  return keys
end

--- Starts to catch keys. Call this right after the surface has opened, with the cursor in it.
---@param surface AgentWorkbench.GuardedSurface
function Guard:protect(surface)
  self.surface, self.rest, active = surface, surface.rest or KeyRest.start(), self
  self.rest:on_over(function()
    self:hand_over_keys()
  end)
  for _, key in ipairs(keys_to_catch(surface.answer_keys or {})) do
    self.replaced[key] = vim.fn.maparg(key, "n", false, true)
    vim.keymap.set("n", key, function()
      self:on_key(key)
    end, { buffer = surface.buf, nowait = true })
  end
  -- No map can cover all other characters. They do nothing in Normal mode, so it is enough to hear of them.
  local heard = ""
  vim.keymap.set("n", GIVE_BACK, function()
    self:give_back(heard, true)
  end, { buffer = surface.buf })
  vim.on_key(function(key, typed)
    if active ~= self or not api.nvim_buf_is_valid(surface.buf) then
      vim.on_key(nil, namespace)
    elseif vim.list_contains(TURNING_KEYS, typed) and self:has_cursor() then
      self:turn()
    elseif key:find("^[\194-\244]") and self:has_cursor() then
      heard = key
      -- Marked as typed, because the beep for the unknown command drops keys that are not.
      api.nvim_feedkeys(vim.keycode(GIVE_BACK), "mit", false)
    end
  end, namespace)
end

---@package
---@return boolean
function Guard:has_cursor()
  return api.nvim_get_current_buf() == self.surface.buf and api.nvim_get_mode().mode:find("^[ni]$") ~= nil
end

local paste = vim.paste

--- Wrapping `vim.paste` is the only way to see a paste.
---@param lines string[]
---@param phase -1|1|2|3
---@return boolean
local function guarded_paste(lines, phase)
  if active and active:has_cursor() then
    active:give_back("")
  end
  return paste(lines, phase)
end
rawset(vim, "paste", guarded_paste)

return Guard
