// Finds pi's settings and session folders, by the same rules as pi.

import { readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { readConfig } from "../../platform/config.ts";
import { namesIn } from "../../platform/disk.ts";
import { withHome } from "../../platform/paths.ts";
import type { Launch } from "../../protocol/sessions.ts";

function flag({ pi }: Launch, name: string): string | undefined {
  const args = pi?.args ?? readConfig().agents.pi.args;
  return args.includes(name) ? args[args.lastIndexOf(name) + 1] : undefined;
}

function expand(path: string, cwd: string | undefined, { env }: Launch): string {
  return resolve(cwd ?? "/", withHome(path, env.HOME));
}

export function agentFolder(cwd: string | undefined, launch: Launch): string {
  return expand(flag(launch, "--agent-dir") || launch.env.PI_CODING_AGENT_DIR || "~/.pi/agent", cwd, launch);
}

/** Lists the folders that may hold sessions of `cwd`, or of any directory. They may hold other sessions too. */
export function sessionFolders(cwd: string | undefined, launch: Launch): string[] {
  const agentDir = agentFolder(cwd, launch);
  const custom =
    flag(launch, "--session-dir") ||
    launch.env.PI_CODING_AGENT_SESSION_DIR ||
    (cwd && sessionDirSetting(join(cwd, ".pi"))) ||
    sessionDirSetting(agentDir);

  const root = join(agentDir, "sessions");
  const standard = cwd ? [`--${cwd.slice(1).replaceAll(/[/\\:]/g, "-")}--`] : namesIn(root);
  return [...standard.map((name) => join(root, name)), ...(custom ? [expand(custom, cwd, launch)] : [])];
}

function sessionDirSetting(folder: string): string | undefined {
  const { sessionDir } = readSettings(join(folder, "settings.json"));
  return typeof sessionDir === "string" ? sessionDir : undefined;
}

export function readSettings(file: string): Record<string, unknown> {
  try {
    return JSON.parse(new TextDecoder().decode(readFileSync(file))) ?? {};
  } catch {
    return {}; // pi too goes on without settings that it cannot read.
  }
}
