// Where pi keeps its session files, by the same rules as pi.
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { readConfig } from "../../platform/config.ts";
import type { Launch } from "../../protocol/sessions.ts";

/** The folders that may hold sessions of `cwd`, or of any directory. They may hold others' too. */
export function sessionFolders(cwd: string | undefined, { env, pi }: Launch): string[] {
  const args = pi?.args ?? readConfig().agents.pi.args;
  const flag = (name: string) => (args.includes(name) ? args[args.lastIndexOf(name) + 1] : undefined);
  const expand = (path: string) =>
    resolve(
      cwd ?? "/",
      path.replace(/^~(?=\/|$)/, () => env.HOME ?? homedir()),
    );

  const agentDir = expand(flag("--agent-dir") || env.PI_CODING_AGENT_DIR || "~/.pi/agent");
  const custom =
    flag("--session-dir") ||
    env.PI_CODING_AGENT_SESSION_DIR ||
    (cwd && sessionDirSetting(join(cwd, ".pi"))) ||
    sessionDirSetting(agentDir);

  const root = join(agentDir, "sessions");
  const standard = cwd ? [`--${cwd.slice(1).replaceAll(/[/\\:]/g, "-")}--`] : existsSync(root) ? readdirSync(root) : [];
  return [...standard.map((name) => join(root, name)), ...(custom ? [expand(custom)] : [])];
}

function sessionDirSetting(folder: string): string | undefined {
  try {
    const { sessionDir } = JSON.parse(new TextDecoder().decode(readFileSync(join(folder, "settings.json"))));
    return typeof sessionDir === "string" ? sessionDir : undefined;
  } catch {
    return undefined; // pi too goes on without settings that it cannot read.
  }
}
