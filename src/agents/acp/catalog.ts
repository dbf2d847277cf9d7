// The ACP agents that we know by name, and those of the user's config.
import which from "which";
import { type AcpEntry, readConfig } from "../../platform/config.ts";
import { configFile, withHome } from "../../platform/paths.ts";
import { Refusal } from "../../protocol/errors.ts";
import type { Launch } from "../../protocol/sessions.ts";

const BUILT_IN: Record<string, AcpEntry> = {
  claude: {
    command: "claude-agent-acp",
    mode: "default",
    install: "npm install -g @agentclientprotocol/claude-agent-acp",
    login: "claude /login",
  },
  codex: {
    command: "codex-acp",
    mode: "read-only",
    install: "npm install -g @agentclientprotocol/codex-acp",
    login: "codex login",
  },
  gemini: {
    command: "gemini",
    args: ["--acp"],
    mode: "default",
    install: "npm install -g @google/gemini-cli",
    login: "gemini",
  },
  opencode: {
    command: "opencode",
    args: ["acp"],
    env: { OPENCODE_PERMISSION: JSON.stringify({ edit: "ask", bash: "ask", webfetch: "ask" }) },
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

/** Throws how to get it when it is missing. */
export function findAcpAgent(name: string, { env }: Launch): AcpEntry & { program: string } {
  const entry = acpEntries().get(name);
  const setting = `agents.${name}.command in ${configFile()}`;
  if (!entry?.command) throw new Refusal(`The agent "${name}" has no program. Set ${setting}.`);
  const program = which.sync(withHome(entry.command, env.HOME), { path: env.PATH, nothrow: true });
  if (program) return { ...entry, program };
  const remedy = entry.install ? `Install it with \`${entry.install}\`, or set` : "Correct";
  throw new Refusal(`The agent "${name}" needs ${entry.command}, which is not on PATH. ${remedy} ${setting}.`);
}
