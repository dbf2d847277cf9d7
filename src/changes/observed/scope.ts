// Tells an observer which files to record.
import { join } from "node:path";
import type { Scope } from "../../observer/messages.ts";
import { readConfig } from "../../platform/config.ts";
import { orNothing } from "../../platform/disk.ts";
import { isInside, stateDir, worktreesDir } from "../../platform/paths.ts";
import { realTarget } from "../files.ts";
import { IgnoreRules } from "../snapshots/project.ts";

/** Agents keep their conversations and logins in these folders. Even if a project holds them, they are not recorded. */
const AGENT_STATE = [".pi", ".claude", ".codex", ".gemini", ".local/share/opencode", ".local/state", ".cache"];
const AGENT_STATE_VARIABLES = ["PI_CODING_AGENT_DIR", "PI_CODING_AGENT_SESSION_DIR", "CLAUDE_CONFIG_DIR", "CODEX_HOME"];

export class ScopeReader {
  readonly #rules = new Map<string, IgnoreRules>();
  readonly #ownFolders: string[];

  /** Takes the agent's environment, which says where the agent keeps its own files. */
  constructor(env: NodeJS.ProcessEnv) {
    const inHome = env.HOME ? AGENT_STATE.map((name) => join(env.HOME as string, name)) : [];
    const all = [stateDir(), worktreesDir(), ...inHome, ...AGENT_STATE_VARIABLES.flatMap((name) => env[name] || [])];
    this.#ownFolders = all.map((path) => orNothing(() => realTarget(path)) ?? path);
  }

  /** Returns what to record in these folders now. `record` is the agent's session file, which is left out. */
  async current(folders: string[], record: string | undefined): Promise<Scope> {
    const { snapshots, recording } = readConfig();
    const roots = await Promise.all(
      folders.map(async (path) => {
        const rules = this.#rules.get(path) ?? new IgnoreRules(path);
        this.#rules.set(path, rules);
        return { path, ...(await rules.current()) };
      }),
    );
    const holdsRoot = (path: string) => folders.some((folder) => isInside(path, folder));
    return {
      roots,
      skipped: [...this.#ownFolders, ...(record ? [record] : [])].filter((path) => !holdsRoot(path)),
      caps: {
        source: { files: snapshots.max_files, bytes: snapshots.max_megabytes * 2 ** 20 },
        ignored: { files: recording.ignored_files, bytes: recording.ignored_megabytes * 2 ** 20 },
      },
    };
  }
}
