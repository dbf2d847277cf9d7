// Moves a checkout's HEAD and index to another commit as part of a transaction, which writes the files itself.
import { existsSync } from "node:fs";
import { Refusal } from "../../protocol/errors.ts";
import { copyIndex, mergeTrees, withScratchIndex } from "../commit/merge-trees.ts";
import { Repository } from "../review/repository.ts";

export interface HeadMove {
  /** The top folder of the checkout. */
  root: string;
  /** The branch that is checked out, or an empty string if HEAD is detached. */
  branch: string;
  from: string;
  to: string;
}

/** A move may be taken back by a daemon that no client has reached yet, so it never relies on a client's environment. */
const checkoutOf = ({ root }: HeadMove) => Repository.at(root, process);
const refOf = ({ branch }: HeadMove) => (branch ? `refs/heads/${branch}` : "HEAD");
const reversed = (move: HeadMove): HeadMove => ({ ...move, from: move.to, to: move.from });

export async function branchOf(repository: Repository): Promise<string> {
  return (await repository.line(["branch", "--show-current"])) ?? "";
}

export function describeMove({ branch, from, to }: HeadMove): string {
  return `${branch || "HEAD"} goes from ${from.slice(0, 7)} to ${to.slice(0, 7)}.`;
}

/** Resolves with the commit that the move's branch is on, or with undefined if the checkout has left that branch. */
async function positionOf(move: HeadMove): Promise<string | undefined> {
  const repository = checkoutOf(move);
  return existsSync(move.root) && (await branchOf(repository)) === move.branch ? repository.find("HEAD") : undefined;
}

/** Gives the index the commits' changes, and keeps what is staged. Doing it a second time changes nothing. */
async function moveIndex(move: HeadMove): Promise<void> {
  const repository = checkoutOf(move);
  const staged = await withScratchIndex(repository, async (scratch, folder) => {
    await copyIndex(repository, folder);
    return `${await scratch.git(["write-tree"])}`.trim();
  });
  const { tree } = await mergeTrees(repository, { base: move.from, changed: move.to, onto: staged });
  if (tree === staged) return;
  await repository.git(["read-tree", "-m", "-i", staged, tree]);
  // The new entries lack their files' times, without which git's plumbing takes the files for changed.
  await repository.run(["update-index", "-q", "--refresh"]);
}

export async function moveHead(move: HeadMove, reason: string): Promise<void> {
  if ((await positionOf(move)) !== move.from) throw new Refusal(`${move.root} was put on another commit just now`);
  await moveIndex(move);
  await checkoutOf(move).git(["update-ref", "-m", reason, refOf(move), move.to, move.from]);
}

/** Takes back as much of a move as was made. A checkout that has gone on to another commit is left alone. */
export async function moveHeadBack(move: HeadMove, reason: string): Promise<void> {
  const position = await positionOf(move);
  if (position === move.to) await moveHead(reversed(move), reason);
  else if (position === move.from) await moveIndex(reversed(move));
}

/** Lists the moves that undo `moves`. It throws if a branch has gone on since, because its later commits would be lost. */
export async function reversalOf(moves: HeadMove[], name: string): Promise<HeadMove[]> {
  const back: HeadMove[] = [];
  for (const move of moves.toReversed()) {
    const position = await positionOf(move);
    if (position === move.to) back.push(reversed(move));
    else if (position !== move.from) {
      const place = `${move.branch || "HEAD"} at ${move.to.slice(0, 7)}`;
      throw new Refusal(`Cannot undo ${name}: ${move.root} is no longer on ${place}. Nothing was changed.`);
    }
  }
  return back;
}
