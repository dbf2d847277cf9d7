// Lists the ACP agents that are built in or in the user's config, and finds their programs.
import { existsSync } from "node:fs";
import { basename, join } from "node:path";
import which from "which";
import { type AcpEntry, readConfig } from "../../platform/config.ts";
import { configFile, upwards, withHome } from "../../platform/paths.ts";
import { Refusal } from "../../protocol/errors.ts";
import type { Launch } from "../../protocol/sessions.ts";
import type { Adapter } from "./adapter.ts";
import { claude } from "./adapters/claude.ts";
import { codex } from "./adapters/codex.ts";
import { gemini } from "./adapters/gemini.ts";
import { opencode } from "./adapters/opencode.ts";

const ADAPTERS = new Map(Object.entries({ claude, codex, gemini, opencode }));

/** Returns the adapter for an agent of this name, or for one of another name that runs the same program. */
export function adapterOf(name: string, { command = "" }: AcpEntry): Adapter {
  const ofProgram = [...ADAPTERS.values()].find(({ entry }) => entry.command === basename(command));
  return ofProgram ?? ADAPTERS.get(name) ?? { entry: {} };
}

export function steersByDefault(name: string): boolean {
  return ADAPTERS.get(name)?.steers ?? false;
}

/** Whether it is worth starting the agent to ask for its sessions. One that we do not know may be able to list them. */
export function mayListSessions(name: string): boolean {
  return !ADAPTERS.get(name)?.listsNoSessions;
}

/** Returns the mode that we put the agent in, so that it leaves consent to us. */
export function usualModeOf(name: string): string | undefined {
  return ADAPTERS.get(name)?.entry.mode;
}

export function acpEntries(): Map<string, AcpEntry> {
  const { pi: _, ...own } = readConfig().agents;
  const entries = new Map([...ADAPTERS].map(([name, { entry }]) => [name, entry]));
  for (const [name, entry] of Object.entries<AcpEntry>(own)) {
    const known = entries.get(name);
    entries.set(name, { ...known, ...entry, env: { ...known?.env, ...entry.env } });
  }
  return entries;
}

/** Returns the agent's entry with the path of its program. If that is missing, the error says how to get it. */
export function findAcpAgent(name: string, { env }: Launch): AcpEntry & { program: string } {
  const entry = acpEntries().get(name);
  const setting = `agents.${name}.command in ${configFile()}`;
  if (!entry?.command) throw new Refusal(`The agent "${name}" has no program. Set ${setting}.`);
  const program = which.sync(withHome(entry.command, env.HOME), { path: env.PATH, nothrow: true });
  if (program) return { ...entry, program };
  const remedy = entry.install ? `Install it with \`${entry.install}\`, or set` : "Correct";
  throw new Refusal(`The agent "${name}" needs ${entry.command}, which is not on PATH. ${remedy} ${setting}.`);
}

/**
 * Lists the project's settings files for the agent. An ACP agent loads them without asking, though they can run code
 * and turn its permission requests off.
 */
export function projectSettings({ settings = [] }: AcpEntry, cwd: string, { env }: Launch): string[] {
  const folders = upwards(cwd).filter((folder) => folder !== env.HOME);
  return folders.flatMap((folder) => settings.map((name) => join(folder, name))).filter(existsSync);
}
