// Finds the new name of a file that the agent changed and that somebody else has renamed since.
import { join, relative } from "node:path";
import { orNothing, tryStat } from "../../platform/disk.ts";
import { asUser, git, gitLine, nulSeparated } from "../../platform/git.ts";
import { inSlices } from "../../platform/slices.ts";
import { linesOf } from "../line-diff.ts";
import { type Content, isText, onDisk } from "../versions.ts";

/** The share of their lines that a lost file and its new name must have in common. */
const MIN_LIKENESS = 0.7;
/** With more lost files than this, no renames are looked for. */
const MAX_LOST = 200;
/** With more possible new names than this, none is compared with the lost files. */
const MAX_CANDIDATES = 1000;

interface LostFile {
  path: string;
  /** When the agent last changed the file. `content` is what it held then. */
  at: number;
  content: Content | undefined;
}

/** Maps lost files to their new names. A new name must be new to git, and the only one with nearly the same text. */
export async function renamedByUser(root: string, files: LostFile[]): Promise<Map<string, string>> {
  const lost = files.filter(({ content }) => content && isText(content));
  if (lost.length === 0 || lost.length > MAX_LOST) return new Map();
  const options = { cwd: root, env: asUser(process.env) };
  const list = (...args: string[]) =>
    git(["-c", "core.fsmonitor=", ...args], options).then(nulSeparated, (): string[] => []);
  const since = Math.min(...lost.map(({ at }) => at));
  const commit = await gitLine(["rev-list", "-1", `--before=${new Date(since - 1000).toISOString()}`, "HEAD"], options);
  const base = commit || (await gitLine(["rev-list", "-1", "--max-parents=0", "HEAD"], options));
  if (!base) return new Map();
  const differing = (kind: string) =>
    list("diff-index", "--name-only", "-z", "--no-renames", `--diff-filter=${kind}`, base);
  const [gone, added, untracked] = await Promise.all([
    differing("D"),
    differing("A"),
    list("ls-files", "-z", "--others", "--exclude-standard"),
  ]);
  const tracked = lost
    .filter(({ path }) => gone.includes(relative(root, path)))
    .map((file) => ({ ...file, lines: new Set(linesOf(file.content?.bytes)) }));

  const candidates: string[] = [];
  await inSlices(tracked.length > 0 ? [...added, ...untracked] : [], (name) => {
    if ((tryStat(join(root, name))?.ctimeMs ?? 0) >= since - 1000) candidates.push(join(root, name));
  });
  const matches: [from: string, to: string][] = [];
  await inSlices(candidates.length > MAX_CANDIDATES ? [] : candidates, (candidate) => {
    const content = orNothing(() => onDisk(candidate));
    const own = new Set(content && isText(content) ? linesOf(content.bytes) : []);
    for (const { path, lines } of tracked) {
      const shared = [...own].filter((line) => lines.has(line)).length;
      if (shared > 0 && shared >= MIN_LIKENESS * Math.max(own.size, lines.size)) matches.push([path, candidate]);
    }
  });
  return new Map(
    matches.filter(([from, to]) => matches.filter((other) => other[0] === from || other[1] === to).length === 1),
  );
}
