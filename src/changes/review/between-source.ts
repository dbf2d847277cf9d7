// Makes a review source of how two sessions' worktrees differ, as two entries of a race do.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { isInside, relativeTo } from "../../platform/paths.ts";
import { inSlices } from "../../platform/slices.ts";
import type { Gap } from "../../protocol/changes.ts";
import { Refusal } from "../../protocol/errors.ts";
import type { Session } from "../../sessions/session.ts";
import type { ChangeLog } from "../change-log.ts";
import { compare, type Pair } from "../compare.ts";
import { causeOf } from "../files.ts";
import { onDisk, sameContent } from "../versions.ts";
import { type Entry, hashOfPair, type ReviewSource } from "./source.ts";

export interface Between {
  title: string;
  /** The second session's worktree. */
  root: string;
  /** The first session's version of each file is `before`. */
  pairs: Pair[];
  uncaptured: Gap[];
}

function checkoutOf({ record: { worktree, name, title } }: Session): string {
  if (!worktree)
    throw new Refusal(`"${name ?? title}" has no worktree, so it cannot be compared with another session.`);
  if (!existsSync(worktree.path)) throw new Refusal(`The worktree ${worktree.path} is gone.`);
  return worktree.path;
}

/** Compares the files that either session has changed, as they are now. What a check or a set-up wrote is left out. */
export async function pairsBetween(log: ChangeLog, from: Session, to: Session): Promise<Between> {
  const [left, root] = [checkoutOf(from), checkoutOf(to)];
  const namesOf = ({ id }: Session, top: string) =>
    log.pathsOf(id).flatMap((path) => (isInside(top, path) ? relativeTo(top, path) : []));
  const [pairs, uncaptured]: [Pair[], Gap[]] = [[], []];
  await inSlices(new Set([...namesOf(from, left), ...namesOf(to, root)]), (path) => {
    try {
      const [before, after] = [onDisk(join(left, path)), onDisk(join(root, path))];
      if (!sameContent(before, after)) pairs.push({ path, before, after });
    } catch (error) {
      uncaptured.push({ path, reason: causeOf(error) });
    }
  });
  const [first, second] = [from, to].map((session) => session.info().race?.label ?? session.record.worktree?.branch);
  return { title: `From ${first} to ${second}`, root, pairs, uncaptured };
}

export async function betweenSource(log: ChangeLog, from: Session, to: Session): Promise<ReviewSource> {
  const { title, root } = await pairsBetween(log, from, to);
  async function list() {
    const { pairs, uncaptured } = await pairsBetween(log, from, to);
    const byPath = new Map(pairs.map((pair) => [pair.path, pair]));
    const entries = (await compare(pairs, false)).files.map((file): Entry => {
      const { path, oldPath = path } = file;
      const pair = { path, before: byPath.get(oldPath)?.before ?? null, after: byPath.get(path)?.after ?? null };
      return { file: { ...file, stamp: hashOfPair(pair) }, load: async () => pair };
    });
    return { entries, uncaptured };
  }
  return { title, root, scope: `between ${from.id} ${to.id}`, isLocal: true, list };
}
