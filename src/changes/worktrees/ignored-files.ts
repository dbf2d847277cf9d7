// Finds a worktree's ignored files that may be somebody's only copy, such as a database or notes. git cannot tell them
// from build output, so that is recognised by its usual names.
import { readdir } from "node:fs/promises";
import { basename, join } from "node:path";
import { orNothing, tryStat } from "../../platform/disk.ts";
import { nulSeparated } from "../../platform/git.ts";
import type { Repository } from "../review/repository.ts";
import { onDisk, sameContent } from "../versions.ts";

const BUILT_FOLDERS = new Set(
  `node_modules bower_components vendor deps Pods .venv venv .tox .nox .direnv .terraform .yarn .pnpm-store
  dist build _build .build out target obj zig-out DerivedData dist-newstyle .stack-work .dart_tool .gradle
  .next .nuxt .output .svelte-kit .astro .angular .turbo .vite coverage htmlcov .nyc_output __pycache__`.split(/\s+/),
);
const BUILT_FOLDER_PATTERN = /^\..*cache$|^cmake-build-|\.egg-info$/;
const BUILT_FILE = /\.(o|a|so|dylib|class|py[co]|elc|beam|tsbuildinfo)$|^\.(DS_Store|coverage|\w+cache)$/;

/**
 * Lists the ignored files that are not build output, and that `twin` lacks or has with other bytes. A folder that is
 * ignored as a whole is named in place of its files. The files in `judged` are passed over.
 */
export async function onlyIgnoredIn(
  checkout: Repository,
  twin: Repository | undefined,
  judged = new Set<string>(),
): Promise<string[]> {
  async function hasOnlyCopy(name: string): Promise<boolean> {
    const path = join(checkout.root, name);
    const stat = tryStat(path);
    if (stat?.isDirectory()) {
      if (isBuiltFolder(path)) return false;
      const inside = await readdir(path).catch(() => undefined);
      for (const each of inside ?? []) if (await hasOnlyCopy(join(name, each))) return true;
      return !inside;
    }
    // A name that is not UTF-8 cannot be looked up, so its file counts as an only copy.
    if (!stat) return name.includes("\uFFFD");
    if (!stat.isFile() || stat.size === 0 || judged.has(name) || BUILT_FILE.test(basename(name))) return false;
    return !(twin && orNothing(() => sameContent(onDisk(path), onDisk(join(twin.root, name)))));
  }

  const found: string[] = [];
  let settled = "";
  const listing = ["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"];
  for (const name of nulSeparated(await checkout.git(listing))) {
    // git lists a folder that holds only ignored files, and then those files too.
    if (settled.endsWith("/") && name.startsWith(settled)) continue;
    if (name.endsWith("/") && isBuiltFolder(join(checkout.root, name))) settled = name;
    else if (await hasOnlyCopy(name.replace(/\/$/, ""))) {
      found.push(name);
      settled = name;
    }
  }
  return found;
}

function isBuiltFolder(path: string): boolean {
  const name = basename(path);
  const isTagged = ["CACHEDIR.TAG", "pyvenv.cfg"].some((tag) => tryStat(join(path, tag)));
  return isTagged || BUILT_FOLDERS.has(name) || BUILT_FOLDER_PATTERN.test(name);
}
