// Serves what a session changed, as a list of files or as one patch.
import { isAbsolute, join } from "node:path";
import { nameIn } from "../../platform/paths.ts";
import type { CheckedParams, Router } from "../../protocol/methods.ts";
import type { Sessions } from "../../sessions/sessions.ts";
import { compare } from "../compare.ts";
import { realTarget } from "../files.ts";
import { changedFiles, seqOfTurn, sessionPairs } from "../session-diff.ts";
import { rootOf } from "../session-roots.ts";
import type { Tracker } from "../tracker.ts";
import { pairsBetween } from "./between-source.ts";
import { titleOf } from "./session-source.ts";

const ELSEWHERE = "in another folder, whose patch --root gives";

export function serveSessionDiffs(router: Router, sessions: Sessions, tracker: Tracker): void {
  async function open(source: CheckedParams<"review.files">["source"]) {
    if (source.kind === "between")
      return { ...(await pairsBetween(tracker.log, sessions.find(source.from), sessions.find(source.to))), groups: [] };
    const { session: ref, turn, own } = source;
    const session = await sessions.open(ref);
    await tracker.catchUp(session);
    const changes = await sessionPairs(
      tracker.log,
      session,
      turn && seqOfTurn(session, turn),
      own ? [session.id] : undefined,
    );
    return { title: titleOf(session, turn), root: await rootOf(session), ...changes };
  }

  router.handle("review.files", async ({ source }) => {
    const { title, root, ...changes } = await open(source);
    return { title, root, uncaptured: changes.uncaptured, files: await changedFiles(changes) };
  });

  router.handle("review.patch", async ({ source, root: asked }) => {
    const { title, root: own, pairs, groups, uncaptured } = await open(source);
    const root = asked ? realTarget(asked) : own;
    const named = pairs.map((pair) => ({ ...pair, path: nameIn(root, join(own, pair.path)) }));
    const { files, patch } = await compare(
      named.filter(({ path }) => !isAbsolute(path)),
      true,
    );
    const elsewhere = named.filter(({ path }) => isAbsolute(path)).map(({ path }) => ({ path, reason: ELSEWHERE }));
    const summedUp = groups.map(({ row }) => ({ path: row.path, reason: `${row.size}, which a rewind takes back` }));
    return {
      title,
      root,
      files,
      uncaptured: [...uncaptured, ...summedUp, ...elsewhere],
      base64: patch.toString("base64"),
    };
  });
}
