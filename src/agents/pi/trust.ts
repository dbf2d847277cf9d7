// Finds a project's own pi settings that the user has not yet chosen to trust or distrust.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { upwards } from "../../platform/paths.ts";
import type { Launch } from "../../protocol/sessions.ts";
import { agentFolder, readSettings } from "./session-folders.ts";

const RESOURCES = [
  "settings.json",
  "mcp.json",
  "extensions",
  "skills",
  "prompts",
  "themes",
  "SYSTEM.md",
  "APPEND_SYSTEM.md",
];

/**
 * Lists the project's files that pi would skip because it has no trust decision, and cannot ask for one in RPC mode.
 */
export function undecidedResources(cwd: string, launch: Launch, args: string[]): string[] {
  const folder = agentFolder(cwd, launch);
  const saved = readSettings(join(folder, "trust.json"));
  const isDecided =
    args.some((arg) => ["-a", "--approve", "-na", "--no-approve"].includes(arg)) ||
    upwards(cwd).some((path) => typeof saved[path] === "boolean") ||
    (readSettings(join(folder, "settings.json")).defaultProjectTrust ?? "ask") !== "ask";
  if (isDecided) return [];
  const skills = upwards(cwd)
    .filter((path) => path !== launch.env.HOME)
    .map((path) => join(path, ".agents/skills"));
  return [...RESOURCES.map((name) => join(cwd, ".pi", name)), ...skills].filter(existsSync);
}
