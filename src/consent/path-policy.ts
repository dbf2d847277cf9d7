// Works out which area a path lies in for a session, once links are resolved, and what consent it then needs.
import { homedir } from "node:os";
import { basename, dirname, join, relative, resolve } from "node:path";
import { realTarget } from "../changes/files.ts";
import { readConfig } from "../platform/config.ts";
import { tryStat } from "../platform/disk.ts";
import { configFile, isInside, stateDir, withHome } from "../platform/paths.ts";
import { Refusal } from "../protocol/errors.ts";
import { type CredentialFile, credentialFiles } from "../sandbox/credentials.ts";
import { type Need, subjectOf } from "./rules.ts";

/** Writing under one of these names always asks, because what is there runs later with the user's full rights. */
export const GUARDED_NAMES = [
  ".git",
  ".gitconfig",
  ".pi",
  ".agents",
  ".claude",
  ".claude.json",
  ".codex",
  ".gemini",
  ".opencode",
  "opencode.json",
  "opencode.jsonc",
  ".mcp.json",
];

export interface Place {
  path: string;
  /**
   * `resources` are the agent's own skills, manual and saved output. `hidden` is our state, which agents may not touch.
   */
  area: "project" | "temp" | "resources" | "hidden" | "outside";
  /** True when the path is among git's internals, an agent's settings or our own. */
  guarded: boolean;
  /** The credential that the path is, or lies in. */
  credential?: CredentialFile;
}

export interface Bounds {
  roots: string[];
  temp: string;
  resources: string[];
  env: Record<string, string | undefined>;
}

/** Resolves links as far as possible. It never throws, since a command's word need not be a valid path. */
function resolved(path: string): string {
  try {
    return realTarget(path);
  } catch {
    return path === "/" ? path : join(resolved(dirname(path)), basename(path));
  }
}

/** Returns the paths of these names in `folder`, with links resolved. A missing name costs only one system call. */
export function resolvedIn(folder: string, names: string[]): string[] {
  const real = resolved(folder);
  return names.map((name) => join(real, name)).map((path) => (tryStat(path) ? resolved(path) : path));
}

export class PathPolicy {
  readonly roots: string[];
  readonly temp: string;
  readonly resources: string[];
  readonly home: string;
  readonly hidden: string = resolved(stateDir());
  readonly #env: Bounds["env"];
  #guarded: string[] | undefined;
  #credentials: CredentialFile[] | undefined;
  readonly #areas: [folder: string, area: Place["area"]][];

  constructor({ roots, temp, resources, env }: Bounds) {
    this.roots = roots;
    this.temp = resolved(temp);
    this.resources = resources.map(resolved);
    this.home = resolved(env.HOME ?? homedir());
    this.#env = env;
    this.#areas = [
      [this.hidden, "hidden"],
      [this.temp, "temp"],
      ...roots.map((root): [string, Place["area"]] => [root, "project"]),
    ];
    this.#areas.sort(([a], [b]) => b.length - a.length);
  }

  /** The guarded paths that are known in advance, with links resolved. They are found only once a write needs them. */
  get guarded(): string[] {
    if (this.#guarded) return this.#guarded;
    const [roots, env] = [this.roots, this.#env];
    const piFolder = resolve(roots[0] ?? "/", withHome(env.PI_CODING_AGENT_DIR || "~/.pi/agent", this.home));
    const settings = [
      ...[...roots, this.home].flatMap((folder) => resolvedIn(folder, GUARDED_NAMES)),
      ...resolvedIn(env.XDG_CONFIG_HOME || join(this.home, ".config"), ["git", "opencode"]),
      // These are listed one by one because each may be a symlink into a dotfiles project.
      ...resolvedIn(piFolder, ["", "settings.json", "mcp.json", "extensions"]),
      ...resolvedIn(dirname(configFile()), ["", basename(configFile())]),
    ];
    this.#guarded = [...new Set(settings)].filter(
      // A folder whose `worktrees` holds a root is left unguarded, and so is our state, which holds our worktrees.
      (path) => path !== this.hidden && !roots.some((root) => isInside(join(path, "worktrees"), root)),
    );
    return this.#guarded;
  }

  /** The user's credentials. One that is kept in a project, as among dotfiles, is that project's file and is left out. */
  get credentials(): CredentialFile[] {
    const isProjects = (path: string) => this.roots.some((root) => isInside(path, root)) || this.#isProjectFile(path);
    this.#credentials ??= credentialFiles(this.#env, this.home, readConfig().sandbox.hidden).filter(
      ({ path }) => !isProjects(path) && !isInside(this.hidden, path) && !isInside(path, this.home),
    );
    return this.#credentials;
  }

  /** Resolves a path and finds its area. With `followsLast` false, a symlink at its end is not followed. */
  locate(written: string, followsLast = true): Place {
    const isName = !followsLast && !/(\/|\/\.\.?)$/.test(written);
    // Links under /proc are not resolved, because they lead elsewhere for each process.
    const path = written.startsWith("/proc/")
      ? resolve("/proc", `.${resolve(written.slice("/proc".length))}`)
      : isName
        ? join(resolved(dirname(written)), basename(written))
        : resolved(written);
    const [folder = "/", known] = this.#areas.find(([each]) => isInside(each, path)) ?? [];
    const area = known ?? (this.resources.some((each) => isInside(each, path)) ? "resources" : "outside");
    const names = relative(folder, path).toLowerCase().split("/");
    const isGuarded = () =>
      area !== "temp" &&
      (names.some((name) => GUARDED_NAMES.includes(name)) || this.guarded.some((each) => isInside(each, path)));
    // Finding the credentials takes some 200 system calls, and none of them can be a project's file.
    const credentials = this.#isProjectFile(path) ? [] : this.credentials;
    return {
      path,
      area,
      get guarded() {
        return isGuarded();
      },
      credential: credentials.find((each) => isInside(each.path, path)),
    };
  }

  /** Whether the path lies in a root. A root that holds the home folder does not count. */
  #isProjectFile(path: string): boolean {
    return this.roots.some((root) => isInside(root, path) && !isInside(root, this.home));
  }
}

/**
 * Returns the extra consent that reading or writing this place needs, and throws if it is hidden. `opened` is the path
 * that the sandbox would open for it, all of which a lasting answer must cover.
 */
export function needOfPlace(place: Place, writes: boolean, opened: string = place.path): Need | undefined {
  const { path, area, credential } = place;
  if (area === "hidden") throw new Refusal(`${path} belongs to the workbench, and is closed to agents.`);
  const isOutside = area === "outside" || (area === "resources" && writes);
  const outside = isOutside ? path : undefined;
  if (writes && place.guarded) {
    const reason = `Writes ${path}, which is git's internals or ${isOutside ? "settings outside the project" : "agent settings"}. That always asks.`;
    return { reason, changes: true, flagged: true, outside };
  }
  if (!isOutside && !credential) return undefined;
  const rule = `${writes ? "write" : "read"}:${opened}`;
  return {
    reason: `${writes ? "Writes" : "Reads"} ${isOutside ? "outside the project: " : ""}${path}${credential ? ", which may hold credentials" : ""}`,
    changes: writes,
    flagged: true,
    outside,
    isLiftedBy(held) {
      const granted = subjectOf(held, "write") ?? (writes ? undefined : subjectOf(held, "read"));
      if (credential && !writes && held === `credential:${credential.name}`) return true;
      // A grant for a folder around a credential, such as the home folder, was not meant for that credential.
      return granted !== undefined && isInside(granted, opened) && (!credential || isInside(credential.path, granted));
    },
    session: rule,
    project: rule,
  };
}
