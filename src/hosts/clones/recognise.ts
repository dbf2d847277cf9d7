// Finds the clone that a host's work goes into, and works out how much of that work's history the clone has.
import { Repository } from "../../changes/review/repository.ts";
import { isFolder } from "../../platform/disk.ts";
import type { WorkSource } from "../../protocol/clones.ts";
import { Refusal } from "../../protocol/errors.ts";
import type { Launch } from "../../protocol/sessions.ts";

export interface Recognised {
  clone: Repository;
  /** The commit from which the work counts: the latest of the worktree's own that the clone's branch has, or their base. */
  since: string;
  /** True when the clone's branch has that commit. */
  hasBase: boolean;
}

/** With `--missing`, a partial clone does not ask its remote for the commits that a host has named. */
async function listCommits(clone: Repository, revisions: string[], ...options: string[]): Promise<Set<string>> {
  const args = ["rev-list", "--ignore-missing", "--missing=allow-any", ...options, "--stdin"];
  return new Set(await clone.lines(args, `${revisions.join("\n")}\n`));
}

/** Throws unless `folder` is in a clone of the repository that `source` describes. */
export async function recognise(folder: string, host: string, source: WorkSource, launch: Launch): Promise<Recognised> {
  const { base, earlier, later } = source;
  if (!isFolder(folder)) throw new Refusal(`${folder} is not a folder on this machine.`);
  const clone = await Repository.around(folder, launch, `Choose a clone of the repository on ${host}.`);
  const known = await listCommits(clone, [...later, base, ...earlier], "--no-walk");
  if (known.size === 0)
    throw new Refusal(
      `${clone.root} has none of the commits of the repository on ${host}. Choose a clone of that, or run \`git fetch\` if this is one.`,
    );
  const candidates = [...later, base].filter((commit) => known.has(commit));
  const lacking = await listCommits(clone, [...candidates, `^${await clone.commit("HEAD")}`]);
  const since = candidates.find((commit) => !lacking.has(commit));
  return { clone, since: since ?? base, hasBase: since !== undefined };
}
