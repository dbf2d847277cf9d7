// Finds the harnesses, which are the agents' terminal programs that a bench can run beside Neovim.
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import which from "which";
import { findPi } from "../../agents/pi/program.ts";
import { type Harness, readConfig } from "../../platform/config.ts";
import { awbCommand, installRoot } from "../../platform/install.ts";
import { benchesDir, configFile, withHome } from "../../platform/paths.ts";
import { Refusal } from "../../protocol/errors.ts";
import { TOOL_SERVER_NAME } from "../../protocol/tools.ts";

export type NamedHarness = Harness & { name: string };

const BUILT_IN: Record<string, Harness> = {
  claude: { command: "claude", resume: ["--resume"], follows: "claude" },
  pi: { resume: ["--session"], follows: "pi" },
};

/** Lists the config's harnesses, and then the built-in ones. */
export function harnessNames(): string[] {
  return Object.keys({ ...readConfig().harnesses, ...BUILT_IN });
}

/** Returns the harness of that name. Without `asked`, it is the first in the config, or else Claude Code. */
export function findHarness(asked?: string): NamedHarness {
  const [own, known] = [new Map(Object.entries(readConfig().harnesses)), new Map(Object.entries(BUILT_IN))];
  const names = harnessNames();
  const name = asked ?? (names[0] as string);
  if (!names.includes(name)) throw new Refusal(`There is no harness "${name}". Choose from: ${names.join(", ")}.`);
  return { ...known.get(own.get(name)?.follows ?? name), ...own.get(name), name };
}

/** Writes the config that adds our MCP server to Claude Code's own for one run, and returns its path. */
function mcpConfig(): string {
  const file = join(benchesDir(), "mcp.json");
  mkdirSync(benchesDir(), { recursive: true, mode: 0o700 });
  writeFileSync(file, JSON.stringify({ mcpServers: { [TOOL_SERVER_NAME]: { command: awbCommand, args: ["mcp"] } } }));
  return file;
}

async function programOf({ name, command, follows }: NamedHarness): Promise<string[]> {
  if (!command && follows === "pi") {
    const pi = await findPi({ env: process.env as Record<string, string> });
    return [pi.command, ...pi.prefix, ...pi.args];
  }
  const program = command && which.sync(withHome(command), { nothrow: true });
  if (program) return [program];
  const install =
    command === "claude"
      ? "Install it with `npm install -g @anthropic-ai/claude-code`, choose another with -m, or set"
      : "Set";
  throw new Refusal(
    `The harness "${name}" needs ${command ?? "a program"} on PATH. ${install} harnesses.${name}.command in ${configFile()}.`,
  );
}

export async function commandOf(harness: NamedHarness, session?: string): Promise<string[]> {
  const { name, args = [], resume, follows } = harness;
  if (session && !resume)
    throw new Refusal(`The harness "${name}" cannot resume. Set harnesses.${name}.resume in ${configFile()}.`);
  return [
    ...(await programOf(harness)),
    ...args,
    ...(session ? [...(resume ?? []), session] : []),
    ...(follows === "claude" ? ["--mcp-config", mcpConfig()] : []),
    ...(follows === "pi" ? ["--extension", join(installRoot, "dist/pi-bench-extension.js")] : []),
  ];
}
