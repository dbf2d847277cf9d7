-- Attaches images to the prompt, from a path, the clipboard, or a file that is dropped on the terminal.
local Chat = require("agent-workbench.chat")
local actions = require("agent-workbench.core.actions")
local background = require("agent-workbench.core.background")
local config = require("agent-workbench.core.config")
local daemon = require("agent-workbench.daemon")
local layout = require("agent-workbench.chat.layout")
local notify = require("agent-workbench.ui.notify")

local M = {}

local UNSCALED_PIXELS = 8000
local EXTENSIONS = { "png", "jpg", "jpeg", "gif", "webp", "tif", "tiff", "avif" }

--- Programs that print the clipboard's image, each after the environment variable that must be set for it to work.
local CLIPBOARD_PROGRAMS = {
  { "WAYLAND_DISPLAY", { "wl-paste", "--type", "image/png" } },
  { "DISPLAY", { "xclip", "-selection", "clipboard", "-target", "image/png", "-out" } },
  { "HOME", { "pngpaste", "-" } },
}

---@param source { name: string, path?: string, base64?: string }
local function attach(source)
  if not layout.is_intact(layout.current()) then
    actions.run("show")
  end
  local chat = assert(layout.current()).chat
  local options = { maxPixels = UNSCALED_PIXELS }
  if config.get("prompt.image_compress.enabled") then
    options = {
      maxPixels = config.get("prompt.image_compress.max_dimension"),
      format = config.get("prompt.image_compress.format"),
      quality = config.get("prompt.image_compress.quality"),
    }
  end
  chat.attaching = (chat.attaching or 0) + 1
  daemon.call("attachments.add", vim.tbl_extend("error", source, options), function(attachment, problem)
    chat.attaching = chat.attaching - 1
    if problem then
      notify.error(problem)
    else
      table.insert(chat.attachments, attachment)
      chat:edited()
    end
  end)
end

---@param path? string
function M.attach_image(path)
  if path then
    attach({ name = vim.fs.basename(path), path = vim.fn.fnamemodify(path, ":p") })
    return
  end
  vim.ui.input({ prompt = "Image: ", completion = "file" }, function(typed)
    if typed and typed ~= "" then
      M.attach_image(typed)
    end
  end)
end

function M.paste_image()
  for _, program in ipairs(CLIPBOARD_PROGRAMS) do
    if vim.env[program[1]] and vim.fn.executable(program[2][1]) == 1 then
      local on_exit = background.wrap(function(pasted)
        if pasted.code == 0 and pasted.stdout ~= "" then
          attach({ name = "clipboard", base64 = vim.base64.encode(pasted.stdout) })
        else
          notify.warn("The clipboard holds no image.")
        end
      end)
      vim.system(program[2], { timeout = 5000 }, on_exit)
      return
    end
  end
  -- img-clip.nvim knows more systems, such as WSL, but it blocks while it reads, so it comes last.
  local has_plugin, clipboard = pcall(require, "img-clip.clipboard")
  local path = vim.fn.tempname() .. ".png"
  if not has_plugin or not clipboard.get_clip_cmd() then
    notify.error("Pasting images needs wl-paste, xclip, pngpaste or img-clip.nvim.")
  elseif clipboard.content_is_image() and clipboard.save_image(path) then
    attach({ name = "clipboard", path = path })
  else
    notify.warn("The clipboard holds no image.")
  end
end

--- Returns the image that pasted text names. A terminal pastes a dropped file as its path: quoted, escaped or as a URI.
---@param pasted string
---@return string?
local function dropped_image(pasted)
  pasted = vim.trim(pasted)
  local path = pasted:find("^file://") and vim.uri_to_fname(pasted)
    or pasted:match("^'(.*)'$")
    or pasted:match('^"(.*)"$')
    or pasted:gsub("\\(.)", "%1")
  local is_image = vim.tbl_contains(EXTENSIONS, path:lower():match("^/.*%.(%a+)$"))
  return is_image and vim.fn.filereadable(path) == 1 and path or nil
end

local is_catching = false

--- Attaches images that are dropped on a chat from now on. Wrapping `vim.paste` is the only way to see a drop.
function M.catch_drops()
  if is_catching then
    return
  end
  is_catching = true
  local paste = vim.paste
  ---@param lines string[]
  ---@param phase -1|1|2|3
  ---@return boolean
  local function catching(lines, phase)
    local is_in_chat = Chat.of_buffer(0) and vim.bo.filetype ~= "agent-workbench-worksheet"
    local is_ours = phase <= 1 and #lines == 1 and is_in_chat and config.get("prompt.paste_image")
    local path = is_ours and dropped_image(lines[1])
    if path then
      M.attach_image(path)
    end
    return paste(path and { "" } or lines, phase)
  end
  rawset(vim, "paste", catching)
end

return M
