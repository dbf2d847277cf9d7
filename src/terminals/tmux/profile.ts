// Manages the benches' own Neovim profile. The user's profile is read for cloning, and never written.
import { cpSync, existsSync, lstatSync, mkdirSync, realpathSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { neovimConfigDir } from "../../platform/paths.ts";
import { Refusal } from "../../protocol/errors.ts";

export const PROFILE_NAME = "awb-bench";
export type ProfileKind = "stock" | "lazy" | "clone";

const STOCK = `vim.g.mapleader = " "
vim.o.number, vim.o.mouse, vim.o.signcolumn, vim.o.undofile, vim.o.laststatus = true, "a", "yes", true, 3
`;

const LAZY = `local manager = vim.fs.joinpath(vim.fn.stdpath("data"), "lazy", "lazy.nvim")
if vim.fn.isdirectory(manager) == 0 then
  local words = { "git", "clone", "--depth=1", "--branch=stable", "https://github.com/folke/lazy.nvim", manager }
  local cloned = vim.system(words):wait()
  assert(cloned.code == 0, "Could not fetch lazy.nvim: " .. cloned.stderr)
end
vim.opt.runtimepath:prepend(manager)
require("lazy").setup({ { "LazyVim/LazyVim", import = "lazyvim.plugins" } })
`;

// The plugin is loaded after start-up, because plugin managers reset the runtime path.
const LOADER = `-- Agent Workbench writes this file afresh for each bench.
if vim.env.AWB_BENCH then
  vim.api.nvim_create_autocmd("VimEnter", {
    once = true,
    callback = vim.schedule_wrap(function()
      vim.opt.runtimepath:prepend(vim.fn.escape(vim.env.AWB_ROOT, ","))
      vim.cmd.runtime("plugin/agent-workbench.lua")
      require("agent-workbench.timeline.bench").start(vim.env.AWB_BENCH)
    end),
  })
end
`;

function put(file: string, text: string): void {
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(file, text);
}

/** Copies the user's profile. Links are followed, so that no change to the copy can reach the original. */
function copyOwn(to: string): void {
  const { NVIM_APPNAME: name } = process.env;
  const own = neovimConfigDir(name && name !== PROFILE_NAME ? name : "nvim");
  if (!existsSync(own)) throw new Refusal(`There is no Neovim profile at ${own} to clone.`);
  cpSync(realpathSync(own), to, {
    recursive: true,
    dereference: true,
    filter: (path) => existsSync(path) && !path.endsWith("/.git"),
  });
}

/** Installs a fresh profile. One that was there is renamed, and its new path is returned as `previous`. */
export function resetProfile(kind: ProfileKind): { path: string; previous?: string } {
  const path = neovimConfigDir(PROFILE_NAME);
  const draft = `${path}.new`;
  rmSync(draft, { recursive: true, force: true });
  if (kind === "clone") copyOwn(draft);
  else put(join(draft, "init.lua"), kind === "lazy" ? LAZY : STOCK);
  put(join(draft, "plugin/agent-workbench-bench.lua"), LOADER);
  const previous =
    lstatSync(path, { throwIfNoEntry: false }) && `${path}.${new Date().toISOString().replaceAll(":", "")}`;
  if (previous) renameSync(path, previous);
  renameSync(draft, path);
  return { path, previous };
}

/** Creates the profile if it is missing. In one that exists, only our own loader file is rewritten. */
export function prepareProfile(): void {
  const path = neovimConfigDir(PROFILE_NAME);
  if (existsSync(path)) put(join(path, "plugin/agent-workbench-bench.lua"), LOADER);
  else resetProfile("stock");
}
