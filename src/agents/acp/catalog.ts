// Lists the ACP agents that are built in or in the user's config, and finds their programs.
import { existsSync } from "node:fs";
import { join } from "node:path";
import which from "which";
import { type AcpEntry, readConfig } from "../../platform/config.ts";
import { configFile, upwards, withHome } from "../../platform/paths.ts";
import { Refusal } from "../../protocol/errors.ts";
import type { Launch } from "../../protocol/sessions.ts";

const BUILT_IN: Record<string, AcpEntry> = {
  claude: {
    command: "claude-agent-acp",
    mode: "default",
    settings: [".claude/settings.json", ".claude/settings.local.json", ".claude/agents", ".mcp.json"],
    install: "npm install -g @agentclientprotocol/claude-agent-acp",
    login: "claude /login",
  },
  codex: {
    command: "codex-acp",
    mode: "read-only",
    settings: [".codex"],
    install: "npm install -g @agentclientprotocol/codex-acp",
    login: "codex login",
  },
  gemini: {
    command: "gemini",
    args: ["--acp"],
    mode: "default",
    settings: [".gemini"],
    install: "npm install -g @google/gemini-cli",
    login: "gemini",
  },
  opencode: {
    command: "opencode",
    args: ["acp"],
    // `task` is denied because the questions of opencode's subagents never reach us, so they would wait for ever.
    env: { OPENCODE_PERMISSION: JSON.stringify({ edit: "ask", bash: "ask", webfetch: "ask", task: "deny" }) },
    settings: ["opencode.json", "opencode.jsonc", ".opencode"],
    install: "npm install -g opencode-ai",
    login: "opencode auth login",
  },
};

export function acpEntries(): Map<string, AcpEntry> {
  const { pi: _, ...own } = readConfig().agents;
  const entries = new Map(Object.entries(BUILT_IN));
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
