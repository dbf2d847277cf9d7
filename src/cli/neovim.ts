// Finds Neovim, and runs it with the workbench open.
import { spawn } from "node:child_process";
import { once } from "node:events";
import which from "which";
import { installRoot, pathWithTools } from "../platform/install.ts";
import { usableVersion } from "../platform/program-version.ts";
import { Refusal } from "../protocol/errors.ts";
import { Exit } from "./output.ts";

const MINIMUM_NEOVIM = "0.10.0";

// This command runs after the user's config, because plugin managers reset the runtime path.
const OPEN_WORKBENCH = [
  "lua vim.opt.runtimepath:prepend(vim.fn.escape(vim.env.AWB_ROOT, ','))",
  "vim.cmd.runtime('plugin/agent-workbench.lua')",
  "local opening = vim.json.decode(vim.env.AWB_OPEN)",
  "vim.env.AWB_OPEN = nil",
  "vim.schedule(function() require('agent-workbench')[opening[1]](unpack(opening, 2)) end)",
].join("; ");

export async function findNeovim(): Promise<{ path: string; version: string }> {
  for (const path of which.sync("nvim", { path: pathWithTools(), all: true, nothrow: true }) ?? []) {
    const version = await usableVersion(path, MINIMUM_NEOVIM);
    if (version) return { path, version };
  }
  throw new Refusal(
    `Neovim ${MINIMUM_NEOVIM} or later is not on PATH. Install it, or run ${installRoot}/scripts/setup.`,
  );
}

/** Runs Neovim until it exits. `opening` names a function of the Lua API to call at its start, with its arguments. */
export async function runNeovim(
  cwd: string,
  opening: [string, ...unknown[]],
  env: NodeJS.ProcessEnv = process.env,
): Promise<number> {
  const { path } = await findNeovim();
  const options = {
    cwd,
    env: { ...env, PWD: cwd, AWB_ROOT: installRoot, AWB_OPEN: JSON.stringify(opening) },
    stdio: "inherit" as const,
  };
  const [code] = await once(spawn(path, ["-c", OPEN_WORKBENCH], options), "exit");
  return code === 0 ? Exit.done : Exit.failed;
}
