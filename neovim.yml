# selene's view of Neovim's globals. lua-language-server checks how they are used.
base: lua51
globals:
  vim:
    any: true
  table.move:
    args:
      - type: "..."
