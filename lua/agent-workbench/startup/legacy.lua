-- Stands in for a module of pi.nvim, unless another plugin has a module of that name.
local own = vim.fn.fnamemodify(debug.getinfo(1, "S").source:sub(2), ":p:h:h:h") .. "/pi/"

---@param name string
---@param successor string
---@return any
return function(name, successor)
  local path = "lua/" .. name:gsub("%.", "/")
  for _, file in ipairs(vim.api.nvim_get_runtime_file(("%s.lua %s/init.lua"):format(path, path), true)) do
    if not vim.startswith(vim.fn.resolve(vim.fn.fnamemodify(file, ":p")), vim.fn.resolve(own)) then
      return dofile(file)
    end
  end
  return require(successor)
end
