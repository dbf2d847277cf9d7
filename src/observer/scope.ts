// Decides whether a file is recorded, and whether git ignores it. A paused call cannot wait for git, so the rules are
// applied here.
import { readFileSync } from "node:fs";
import { extname } from "node:path";
import ignore, { type Ignore } from "ignore";
import { orNothing } from "../platform/disk.ts";
import type { Root, Scope } from "./messages.ts";

/** Where a recorded file stands. */
export interface Place {
  root: string;
  /** For an ignored file: the outermost ignored folder around it, ending in a slash, or else a pattern such as `ROOT/*.log`. */
  ignored?: string;
}

interface Folder extends Place {
  /** The innermost comes first. */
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
  /** Null stands for a folder that is not recorded. */
  readonly #folders = new Map<string, Folder | null>();

  constructor(scope: Scope) {
    this.#scope = scope;
  }

  /** Gives nothing for a file that is not recorded. */
  placeOf(path: string): Place | undefined {
    const folder = this.#folder(path.slice(0, path.lastIndexOf("/")));
    if (!folder || this.#isSkipped(path)) return undefined;
    const { root, ignored, tracked } = folder;
    if (tracked.has(path)) return { root };
    return { root, ignored: ignored ?? (isIgnored(folder, path) ? `${root}/*${extname(path)}` : undefined) };
  }

  /** Whether files under this folder are recorded. */
  covers(folder: string): boolean {
    return this.#folder(folder) !== null;
  }

  /** Has the .gitignore files read again when they are next needed. */
  forgetRules(): void {
    this.#folders.clear();
  }

  #isSkipped(path: string): boolean {
    return path.endsWith("/.git") || this.#scope.skipped.some((own) => path === own || path.startsWith(`${own}.`));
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
    const parent = path && this.#folder(path.slice(0, path.lastIndexOf("/")));
    if (!parent || this.#isSkipped(path)) return null;
    if (parent.ignored) return parent;
    if (isIgnored(parent, `${path}/`)) return { ...parent, ignored: `${path}/` };
    return { ...parent, rules: [...ownRules(path), ...parent.rules] };
  }
}

function ownRules(folder: string): Folder["rules"] {
  const bytes = orNothing(() => readFileSync(`${folder}/.gitignore`));
  return bytes ? [rulesOf(folder, new TextDecoder().decode(bytes))] : [];
}
