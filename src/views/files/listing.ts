// Lists one folder's entries, with their git status.

import { readdir } from "node:fs/promises";
import { join } from "node:path";
import { isFolder } from "../../platform/disk.ts";
import { asUser, git, gitLine, nulSeparated } from "../../platform/git.ts";
import type { Badge, FileEntry } from "../../protocol/files.ts";
import type { Result } from "../../protocol/methods.ts";
import type { Launch } from "../../protocol/sessions.ts";

const MAX_ENTRIES = 2000;
const STATUS = ["status", "--porcelain", "-z", "--no-renames", "--ignored=matching", "--untracked-files=normal"];

type Mark = Badge | "ignored";

function markOf(code: string): Mark {
  if (code === "!!") return "ignored";
  if (code === "??") return "?";
  return code.includes("D") ? "D" : code.includes("A") ? "A" : "M";
}

/** Returns the git status of a folder's entries by name, and its own under "". It is empty outside a repository. */
async function marksIn(cwd: string, { env }: Launch): Promise<Map<string, { mark: Mark; isFolder: boolean }>> {
  const options = { cwd, env: asUser(env) };
  const [prefix = "", rows] = await Promise.all([
    gitLine(["rev-parse", "--show-prefix"], options),
    git(["-c", "core.fsmonitor=", ...STATUS, "--", "."], options).then(nulSeparated, () => []),
  ]);
  const marks = new Map<string, { mark: Mark; isFolder: boolean }>();
  for (const row of rows) {
    const mark = markOf(row.slice(0, 2));
    const [name = "", below] = row.slice(3 + prefix.length).split("/");
    if (!below) marks.set(name, { mark, isFolder: below !== undefined });
    else if (mark !== "ignored" && !marks.has(name)) marks.set(name, { mark: "M", isFolder: true });
  }
  return marks;
}

export async function listFolder(folder: string, withIgnored: boolean, launch: Launch): Promise<Result<"files.list">> {
  const [found, marks] = await Promise.all([
    readdir(folder, { withFileTypes: true }).catch((error) => (error.code === "ENOENT" ? [] : Promise.reject(error))),
    marksIn(folder, launch),
  ]);
  // The list starts from git's names, so that it includes deleted files.
  const kinds = new Map([...marks].map(([name, each]) => [name, each.isFolder]));
  for (const entry of found)
    kinds.set(entry.name, entry.isSymbolicLink() ? isFolder(join(folder, entry.name)) : entry.isDirectory());
  const byName = new Intl.Collator(undefined, { numeric: true }).compare;
  const entries = [...kinds]
    .filter(([name]) => name && name !== ".git")
    .map(([name, isItFolder]): FileEntry => {
      const { mark } = marks.get(name) ?? marks.get("") ?? {};
      const ignored = mark === "ignored";
      return { path: join(folder, name), folder: isItFolder, ignored, badge: ignored ? undefined : mark };
    })
    .filter(({ ignored }) => withIgnored || !ignored)
    .sort((a, b) => Number(b.folder) - Number(a.folder) || byName(a.path, b.path));
  return { entries: entries.slice(0, MAX_ENTRIES), more: Math.max(0, entries.length - MAX_ENTRIES) };
}
