// Serves rewind, undo and the tree.
import { isDeepStrictEqual } from "node:util";
import { requireRewinding } from "../../agents/drivers.ts";
import type { Plan } from "../../protocol/changes.ts";
import { Refusal } from "../../protocol/errors.ts";
import type { Router } from "../../protocol/methods.ts";
import type { Sessions } from "../../sessions/sessions.ts";
import { withProgress } from "./progress.ts";
import type { Rewinder } from "./rewinder.ts";
import { goTo } from "./tree.ts";

/**
 * Runs `run`, unless its preview differs from the summary that the user was `shown`. If `run` does a part of a larger
 * plan, then `previewWhole` gives that plan, and its summary will do too.
 */
export async function asShown(
  shown: string[] | undefined,
  apply: boolean,
  run: (apply: boolean) => Plan | Promise<Plan>,
  previewWhole?: () => Promise<Plan>,
): Promise<Plan> {
  const isShown = (plan: Plan | undefined) => isDeepStrictEqual(shown, plan?.summary);
  if (shown && !isShown(await run(false)) && !isShown(await previewWhole?.()))
    throw new Refusal("The plan has changed since it was shown. Look at it again.");
  return run(apply);
}

export function serveRewind(router: Router, sessions: Sessions, rewinder: Rewinder): void {
  router.handle("rewind.to", async ({ session: ref, shown, ...options }, peer) => {
    if (!options.files && !options.conversation) throw new Refusal("Rewind the files, the conversation, or both.");
    const session = await sessions.open(ref);
    const { agent, capabilities } = session.info();
    if (!options.files) requireRewinding(agent, "rewind");
    const conversation = options.conversation && capabilities.rewindConversation;
    const whole = { ...options, files: true, conversation: capabilities.rewindConversation, apply: false };
    return withProgress(peer, "Rewind", (progress) =>
      asShown(
        shown,
        options.apply,
        (apply) => rewinder.rewind(session, { ...options, conversation, apply, progress }),
        () => rewinder.rewind(session, { ...whole, progress }),
      ),
    );
  });
  router.handle("rewind.paths", ({ session, paths, apply }, peer) => {
    return withProgress(peer, "Revert", async (progress) =>
      rewinder.revertPaths(await sessions.open(session), paths, { apply, progress }),
    );
  });
  router.handle("tree.list", async ({ session }) => {
    const { record, driver } = await sessions.open(session);
    requireRewinding(record.agent, "branch");
    return record.pointer ? driver.saved.tree(record.pointer.ref) : [];
  });
  router.handle("tree.go", (options, peer) =>
    withProgress(peer, "Move", async (progress) =>
      goTo(rewinder, await sessions.open(options.session), options, progress),
    ),
  );
  router.handle("rewind.undo", ({ session, shown, apply }, peer) =>
    withProgress(peer, "Undo", (progress) =>
      asShown(shown, apply, async (isReal) => rewinder.undo(await sessions.open(session), { apply: isReal, progress })),
    ),
  );
}
