// Serves what a session changed, as a list of files or as one patch.
import { isAbsolute, join } from "node:path";
import { compare } from "../changes/compare.ts";
import { realTarget } from "../changes/files.ts";
import { seqOfTurn, sessionPairs } from "../changes/session-diff.ts";
import { rootOf, type Tracker } from "../changes/tracker.ts";
import { nameIn } from "../platform/paths.ts";
import type { Router } from "../protocol/methods.ts";
import type { Sessions } from "../sessions/sessions.ts";
import { titleOf } from "./session-source.ts";

const ELSEWHERE = "in another folder, whose patch --root gives";

export function serveSessionDiffs(router: Router, sessions: Sessions, { log }: Tracker): void {
  async function open({ session: ref, turn }: { session: string; turn?: number }) {
    const session = sessions.open(ref);
    const changes = await sessionPairs(log, session, turn && seqOfTurn(session, turn));
    return { title: titleOf(session, turn), root: await rootOf(session), ...changes };
  }

  router.handle("review.files", async ({ source }) => {
    const { pairs, ...rest } = await open(source);
    return { ...rest, files: (await compare(pairs, false)).files };
  });

  router.handle("review.patch", async ({ source, root: asked }) => {
    const { title, root: own, pairs, uncaptured } = await open(source);
    const root = asked ? realTarget(asked) : own;
    const named = pairs.map((pair) => ({ ...pair, path: nameIn(root, join(own, pair.path)) }));
    const { files, patch } = await compare(
      named.filter(({ path }) => !isAbsolute(path)),
      true,
    );
    const elsewhere = named.filter(({ path }) => isAbsolute(path)).map(({ path }) => ({ path, reason: ELSEWHERE }));
    return { title, root, files, uncaptured: [...uncaptured, ...elsewhere], base64: patch.toString("base64") };
  });
}
