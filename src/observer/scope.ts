// Decides whether a file is recorded, and whether git ignores it. A paused call cannot wait for git, so the rules are
// applied here.
import { readFileSync } from "node:fs";
import { extname } from "node:path";
import ignore, { type Ignore } from "ignore";
import { orNothing, tryStat } from "../platform/disk.ts";
import type { Root, Scope } from "./messages.ts";

/** Where a recorded file is: its root, and whether git ignores it. */
export interface FileLocation {
  root: string;
  /** For an ignored file: the outermost ignored folder around it, ending in a slash, or else a pattern such as `ROOT/*.log`. */
  ignored?: string;
  /** The modes of the file's parent folders that not everyone may enter, by how many levels above it they are. */
  privateFolders?: Record<number, number>;
}

interface Folder extends FileLocation {
  /** The ignore rules that apply in this folder, innermost first. */
  rules: { base: string; patterns: Ignore }[];
  tracked: Set<string>;
}

const rulesOf = (base: string, text: string) => ({
  base,
  patterns: ignore({ ignorecase: false, allowRelativePaths: true }).add(text),
});

function isIgnored({ rules }: Folder, path: string): boolean {
  for (const { base, patterns } of rules) {
    const { ignored, unignored } = patterns.test(path.slice(base.length + 1));
    if (ignored || unignored) return ignored;
  }
  return false;
}

export class RecordedFiles {
  readonly #scope: Scope;
  /** Caches each folder's rules. Null stands for a folder that is not recorded. */
  readonly #folders = new Map<string, Folder | null>();

  constructor(scope: Scope) {
    this.#scope = scope;
  }

  /** Locates a file, or returns undefined if it is not recorded. */
  locate(path: string): FileLocation | undefined {
    const folder = this.#folder(path.slice(0, path.lastIndexOf("/")));
    if (!folder || this.#isSkipped(path)) return undefined;
    const { root, ignored, tracked, privateFolders } = folder;
    if (tracked.has(path)) return { root, privateFolders };
    return {
      root,
      privateFolders,
      ignored: ignored ?? (isIgnored(folder, path) ? `${root}/*${extname(path)}` : undefined),
    };
  }

  /** Whether files under this folder are recorded. */
  covers(folder: string): boolean {
    return this.#folder(folder) !== null;
  }

  get roots(): string[] {
    return this.#scope.roots.map(({ path }) => path);
  }

  isIgnoredFolder(folder: string): boolean {
    return this.#folder(folder)?.ignored !== undefined;
  }

  /** Has the .gitignore files read again when they are next needed. */
  forgetRules(): void {
    this.#folders.clear();
  }

  #isSkipped(path: string): boolean {
    const matches = (own: string) => path.startsWith(own) && (path === own || path.startsWith(`${own}.`));
    return path.endsWith("/.git") || this.#scope.skipped.some(matches);
  }

  #folder(path: string): Folder | null {
    let folder = this.#folders.get(path);
    if (folder === undefined) {
      const root = this.#scope.roots.find((each) => each.path === (path || "/"));
      folder = root ? this.#rootFolder(root, path) : this.#subfolder(path);
      this.#folders.set(path, folder);
    }
    return folder;
  }

  #rootFolder({ patterns, tracked }: Root, root: string): Folder {
    const rules = [...ownRules(root), rulesOf(root, patterns)];
    return { root, rules, tracked: new Set(tracked.map((name) => `${root}/${name}`)) };
  }

  #subfolder(path: string): Folder | null {
    const above = path && this.#folder(path.slice(0, path.lastIndexOf("/")));
    if (!above || this.#isSkipped(path)) return null;
    const mode = (tryStat(path)?.mode ?? 0o755) & 0o777;
    const modes = Object.entries(above.privateFolders ?? {}).map(([level, each]) => [Number(level) + 1, each]);
    if (!(mode & 0o001)) modes.push([1, mode]);
    const parent = { ...above, privateFolders: modes.length > 0 ? Object.fromEntries(modes) : undefined };
    if (parent.ignored) return parent;
    if (isIgnored(parent, `${path}/`)) return { ...parent, ignored: `${path}/` };
    return { ...parent, rules: [...ownRules(path), ...parent.rules] };
  }
}

function ownRules(folder: string): Folder["rules"] {
  const file = `${folder}/.gitignore`;
  const bytes = tryStat(file)?.isFile() && orNothing(() => readFileSync(file));
  return bytes ? [rulesOf(folder, new TextDecoder().decode(bytes))] : [];
}
