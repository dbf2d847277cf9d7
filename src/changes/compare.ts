// Has git compare pairs of file contents, for its rename detection and its patch format.

import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { git, isolated, nulSeparated, quotedPath } from "../platform/git.ts";
import { scratchDir } from "../platform/paths.ts";
import type { ChangedFile } from "../protocol/blocks.ts";
import { formatBytes } from "../protocol/wording.ts";
import { type Content, kindOf, LINK } from "./versions.ts";

/** A file past either of these limits is summed up by its size until someone asks to see it. */
const LARGE_LINES = 10_000;
export const LARGE_BYTES = 2 ** 20;

/** The repository is thrown away, so its one pack is not compressed, unpacked or sent to the disk. */
const QUICK_IMPORT = ["-c", "core.compression=0", "-c", "fastimport.unpackLimit=0", "-c", "core.fsync=none"];

export interface Pair {
  /** A relative path. In another root it starts with `..`, and such a pair cannot go in a patch. */
  path: string;
  before: Content;
  after: Content;
  uncertain?: boolean;
}

export async function compare(
  pairs: Pair[],
  wantPatch: boolean,
  { findsRenames = true } = {},
): Promise<{ files: ChangedFile[]; patch: Buffer }> {
  if (pairs.length === 0) return { files: [], patch: Buffer.alloc(0) };
  const cwd = mkdtempSync(join(scratchDir(), "compare-"));
  const options = { cwd, env: isolated({ GIT_DIR: cwd }) };
  const diff = (...format: string[]) =>
    git(["diff-tree", "-r", findsRenames ? "--find-renames" : "--no-renames", ...format, "before", "after"], options);
  try {
    // These three entries are all that a repository needs, and a turn would otherwise wait for `git init` as it ends.
    for (const folder of ["objects", "refs"]) mkdirSync(join(cwd, folder));
    writeFileSync(join(cwd, "HEAD"), "ref: refs/heads/after\n");
    const input = Buffer.concat([...commit("before", pairs), ...commit("after", pairs)]);
    await git([...QUICK_IMPORT, "fast-import", "--quiet", "--depth=0"], { ...options, input });
    const [counts, patch] = await Promise.all([
      diff("--numstat", "-z"),
      wantPatch ? diff("--binary") : Buffer.alloc(0),
    ]);
    return { files: summarise(nulSeparated(counts), new Map(pairs.map((pair) => [inTree(pair.path), pair]))), patch };
  } finally {
    rmSync(cwd, { recursive: true, force: true });
  }
}

/** Escapes a path's leading `..` parts, which git does not allow in a tree. */
function inTree(path: string): string {
  return path.replace(/^(\.\.\/)+/, (ups) => ups.replaceAll("..", "\x01"));
}

function commit(side: "before" | "after", pairs: Pair[]): Buffer[] {
  const entries = pairs.flatMap(({ path, [side]: content }) => {
    if (!content) return [];
    const header = `M ${kindOf(content.mode).toString(8)} inline ${quotedPath(inTree(path))}\ndata ${content.bytes.length}\n`;
    return [Buffer.from(header), content.bytes];
  });
  return [Buffer.from(`commit refs/heads/${side}\ncommitter awb <> 0 +0000\ndata 0\n`), ...entries, Buffer.from("\n")];
}

function summarise(fields: string[], pairs: Map<string, Pair>): ChangedFile[] {
  const files: ChangedFile[] = [];
  for (let at = 0; at < fields.length; at++) {
    const [, plus = "", minus = "", named] = /^(\S+)\t(\S+)\t(.*)$/s.exec(fields[at] ?? "") ?? [];
    // A rename has its two names in the fields that follow.
    const oldPath = named ? undefined : fields[++at];
    const path = named || (fields[++at] ?? "");
    const [source, target] = [pairs.get(oldPath ?? path), pairs.get(path)];
    const side = (pair?: Pair, content?: Content) =>
      pair && content ? { path: pair.path, mode: kindOf(content.mode), bytes: content.bytes.length } : undefined;
    const counts = { added: Number(plus) || 0, removed: Number(minus) || 0, binary: plus === "-" };
    const file = describeChange({
      before: side(source, source?.before),
      after: side(target, target?.after),
      ...counts,
    });
    files.push({ ...file, uncertain: Boolean(source?.uncertain || target?.uncertain) });
  }
  return files;
}

interface FileSide {
  path: string;
  mode: number;
  bytes: number;
}

type FileSides = Pick<ChangedFile, "added" | "removed" | "binary"> & { before?: FileSide; after?: FileSide };

export function describeChange({ before, after, added, removed, binary }: FileSides): ChangedFile {
  const { path = "", bytes = 0, mode } = after ?? before ?? {};
  const oldPath = before?.path === path ? undefined : before?.path;
  const large = added + removed > LARGE_LINES || Math.max(bytes, before?.bytes ?? 0) > LARGE_BYTES;
  const lines = binary ? "binary" : `+${added} -${removed}`;
  return {
    path,
    oldPath,
    status: oldPath ? "renamed" : !before ? "added" : after ? "modified" : "deleted",
    added,
    removed,
    bytes,
    binary,
    large,
    size: binary || large ? `${lines}, ${formatBytes(bytes)}` : lines,
    link: mode === LINK,
    mode:
      before && after && before.mode !== after.mode
        ? `${before.mode.toString(8)} to ${after.mode.toString(8)}`
        : undefined,
    uncertain: false,
  };
}
