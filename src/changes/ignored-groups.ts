// Groups ignored files, so that a diff or preview gives a folder of build output or dependencies a single line.
import { relative } from "node:path";
import type { ChangedFile } from "../protocol/blocks.ts";
import type { Change } from "./change-log.ts";
import { sameVersion } from "./versions.ts";

/** Up to this many files of one ignored folder are listed one by one. */
const MAX_LISTED_IN_FOLDER = 3;
/** Up to this many new ignored files of one kind, such as `*.o`, are listed one by one. */
const MAX_LISTED_OF_KIND = 10;

export interface IgnoredGroup {
  /** An absolute folder that ends in a slash, or a pattern such as `ROOT/*.o`. */
  label: string;
  files: { path: string; status: "added" | "modified" | "deleted"; changes: Change[] }[];
}

export function isSummedUp(label: string, files: number): boolean {
  return files > (label.endsWith("/") ? MAX_LISTED_IN_FOLDER : MAX_LISTED_OF_KIND);
}

/** Returns a group's label relative to `root`, as people are shown it. */
export function labelIn(root: string, label: string): string {
  return `${relative(root, label)}${label.endsWith("/") ? "/" : ""}`;
}

/** Splits the changed files into those to list one by one and the ignored groups to sum up. */
export function groupIgnored(byPath: Map<string, Change[]>): { listed: Map<string, Change[]>; groups: IgnoredGroup[] } {
  const candidates = new Map<string, IgnoredGroup>();
  for (const [path, changes] of byPath) {
    const [{ ignored: label, before }, { after }] = [changes[0] as Change, changes.at(-1) as Change];
    if (!label || (before && !label.endsWith("/")) || sameVersion(before, after)) continue;
    const group = candidates.get(label) ?? { label, files: [] };
    group.files.push({ path, changes, status: !before ? "added" : after ? "modified" : "deleted" });
    candidates.set(label, group);
  }
  const groups = [...candidates.values()].filter(({ label, files }) => isSummedUp(label, files.length));
  const listed = new Map(byPath);
  for (const { files } of groups) for (const { path } of files) listed.delete(path);
  return { listed, groups };
}

/** Sums up a group in words such as `12 ignored files: 10 added, 2 deleted`. */
function describeCounts(statuses: string[]): string {
  const counts = [...Map.groupBy(statuses, (status) => status)].map(([status, { length }]) => `${length} ${status}`);
  return `${statuses.length} ignored files${counts.length > 1 ? `: ${counts.sort().join(", ")}` : ""}`;
}

/** Returns a group as one row among the changed files. `path` is its label, made relative. */
export function rowOf(path: string, { files }: IgnoredGroup): ChangedFile {
  const statuses = files.map(({ status }) => status);
  return {
    path,
    status: new Set(statuses).size === 1 ? (statuses[0] as ChangedFile["status"]) : "modified",
    ...{ added: 0, removed: 0, bytes: 0, binary: false, large: false, link: false },
    size: describeCounts(statuses),
    uncertain: files.some(({ changes }) => changes.some(({ uncertain }) => uncertain)),
    summarised: files.length,
  };
}
