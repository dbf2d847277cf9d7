// Finds the file and folder names in a project that match what is being typed.

import { mkdtempSync } from "node:fs";
import { join } from "node:path";
import fuzzysort from "fuzzysort";
import { LRUCache } from "lru-cache";
import { asUser, git, initBare, isolated, nulSeparated } from "../platform/git.ts";
import { scratchDir } from "../platform/paths.ts";

const LISTING_LIMIT_MS = 5000;
/** Only this many names are ranked, because ranking costs far more time and memory than filtering. */
const MAX_RANKED = 1000;
const MAX_SHOWN = 50;

let emptyRepository: Promise<string> | undefined;

async function makeEmptyRepository(): Promise<string> {
  const cwd = mkdtempSync(join(scratchDir(), "names-"));
  await initBare(cwd);
  return cwd;
}

async function filesIn(cwd: string): Promise<string[]> {
  const list = (env: NodeJS.ProcessEnv, ...more: string[]) =>
    git(["-c", "core.fsmonitor=", "ls-files", "-z", "--cached", "--others", "--exclude-standard", ...more], {
      cwd,
      env,
      signal: AbortSignal.timeout(LISTING_LIMIT_MS),
    }).then(nulSeparated, () => []);
  const files = await list(asUser(process.env));
  if (files.length > 0) return files;
  emptyRepository ??= makeEmptyRepository();
  return list(
    isolated({ GIT_DIR: await emptyRepository, GIT_WORK_TREE: cwd }),
    "--exclude=node_modules/",
    "--exclude=.*/",
  );
}

/** Caches each root's file and folder names, shortest first. Folders end in a slash. */
const listings = new LRUCache<string, string[]>({
  max: 8,
  ttl: 5000,
  ttlAutopurge: true,
  async fetchMethod(root) {
    const names = new Set(await filesIn(root));
    // A set's loop also visits what is added during it, and so reaches every folder above.
    for (const name of names) names.add(name.slice(0, name.lastIndexOf("/", name.length - 2) + 1));
    names.delete("");
    return [...names].sort((a, b) => a.length - b.length);
  },
});

/** Returns the names that best match `query`. They are relative in the first root, and absolute in the others. */
export async function namesLike(query: string, roots: string[]): Promise<string[]> {
  const lists = await Promise.all(roots.map((root) => listings.fetch(root)));
  const names = lists.flatMap((list = [], index) =>
    index === 0 ? list : list.map((name) => `${roots[index]}/${name}`),
  );
  if (!query) return names.slice(0, MAX_SHOWN);
  const letters = [...query].map((letter) => letter.replace(/[\\^$.*+?()[\]{}|/]/, "\\$&"));
  const whole = new RegExp(letters.join(""), "iu");
  const scattered = new RegExp(`^${letters.map((letter) => `[^${letter}]*${letter}`).join("")}`, "iu");
  const fitting = names.filter((name) => scattered.test(name));
  const likeliest = new Set([...fitting.filter((name) => whole.test(name)), ...fitting].slice(0, MAX_RANKED));
  const targets = [...likeliest].map((name) => fuzzysort.prepare(name));
  return fuzzysort.go(query, targets, { limit: MAX_SHOWN, threshold: 0 }).map(({ target }) => target);
}
