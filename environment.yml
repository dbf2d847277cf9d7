# scripts/setup installs from this list only what the machine lacks.
# scripts/test adds the oldest Node and Neovim that we support, in .tools/oldest.
name: agent-workbench
channels:
  - conda-forge
dependencies:
  - nodejs=24
  - nvim=0.12
  - git
  # On Linux
  - bubblewrap
  # For tests and benchmarks
  - openssh
  - gnupg
  - make
  - tmux
  - gh
  - jq
  - curl
  - ripgrep
  - fish
  - zsh
  - bash
  - stylua=2.5
  - selene=0.29
  - lua-language-server=3.17
