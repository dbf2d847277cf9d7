// Serves changes to a session's roots.
import type { ChangeLog } from "../../changes/change-log.ts";
import { realTarget } from "../../changes/files.ts";
import { readConfig } from "../../platform/config.ts";
import { Refusal } from "../../protocol/errors.ts";
import type { Peer, Router } from "../../protocol/methods.ts";
import { Preset, type SessionInfo } from "../../protocol/sessions.ts";
import type { Roots, SessionRecord } from "../../sessions/record.ts";
import { isAvailable, requireDirectory, rootsOf, secondaryRootsFor } from "../../sessions/roots.ts";
import type { Sessions } from "../../sessions/sessions.ts";
import { type ConsentRecords, Permissions } from "../permissions.ts";

type Change = (record: SessionRecord) => Roots;

/**
 * Returns the session's root that `path` names. The exact path is tried first, as an unavailable root may not resolve.
 */
function requireRoot(record: SessionRecord, path: string): string {
  const roots = rootsOf(record).map((root) => root.path);
  const root = roots.includes(path) ? path : realTarget(path);
  if (!roots.includes(root)) throw new Refusal(`${path} is not a root of this session. Run \`awb roots\` to see them.`);
  return root;
}

function requireNewRoot({ cwd, secondary = [] }: SessionRecord, path: string): string {
  const root = requireDirectory(path);
  if ([cwd, ...secondary].includes(root)) throw new Refusal(`${root} is a root of this session already.`);
  return root;
}

export function serveRoots(router: Router, sessions: Sessions, records: ConsentRecords, changeLog: ChangeLog): void {
  /** Consent was given for the old tree, so it has to be earned again. The preset is at most the usual one. */
  async function changeRoots(ref: string, peer: Peer, words: string, change: Change): Promise<SessionInfo> {
    const session = await sessions.open(ref);
    return session.whileIdleWithoutAgent(() => {
      const { record } = session;
      const preset = Preset.options.find((each) => each === record.preset || each === readConfig().preset);
      session.setRoots(change(record), preset);
      records.grants.revokeAllOf(session.id);
      const text = `${words}. Grants no longer apply, and the preset is ${preset}.`;
      new Permissions(session, records).log({ subject: text, outcome: "changed", client: peer.name });
      if (record.turns > 0) session.addNotice("info", text);
      return session.info();
    });
  }

  router.handle("roots.add", ({ session, path }, peer) =>
    changeRoots(session, peer, `Added the root ${path}`, (record) => ({
      secondary: [...(record.secondary ?? []), requireNewRoot(record, path)],
    })),
  );

  router.handle("roots.remove", ({ session, path }, peer) =>
    changeRoots(session, peer, `Removed the root ${path}`, (record) => {
      const root = requireRoot(record, path);
      if (root === record.cwd) throw new Refusal("The primary root cannot be removed. Start or fork another session.");
      return { secondary: record.secondary?.filter((other) => other !== root) };
    }),
  );

  router.handle("roots.primary", ({ session, path }, peer) =>
    changeRoots(session, peer, `The primary root is now ${path}`, (record) => {
      const { turns, title, worktree } = record;
      if (turns > 0 || title || worktree) {
        throw new Refusal(
          "The primary root is locked, as the session has history or a worktree. Fork it with --primary.",
        );
      }
      const cwd = requireDirectory(path);
      return {
        cwd,
        secondary: secondaryRootsFor(cwd, record),
        root: undefined,
        rootless: undefined,
        pointer: undefined,
      };
    }),
  );

  router.handle("roots.relocate", ({ session, path, to }, peer) =>
    changeRoots(session, peer, `Relocated the root ${path} to ${to}`, (record) => {
      const { id, cwd, root = cwd, pointer, secondary, worktree } = record;
      const [from, target] = [requireRoot(record, path), requireNewRoot(record, to)];
      if (isAvailable(from)) throw new Refusal(`${from} is still there. Only an unavailable root can be relocated.`);
      if (from !== cwd) {
        changeLog.relocate(id, from, target);
        return { secondary: secondary?.map((other) => (other === from ? target : other)) };
      }
      if (worktree) throw new Refusal("A session's worktree cannot be relocated. Start another session.");
      // The enclosing repository has moved too, if it is gone and the new path ends in the same subfolders.
      const below = cwd.slice(root.length);
      const newRoot =
        below && !isAvailable(root) && target.endsWith(below) ? target.slice(0, -below.length) : undefined;
      const { saved } = sessions.find(id).driver;
      if (pointer) saved.relocate(pointer.ref, target);
      changeLog.relocate(id, newRoot ? root : from, newRoot ?? target);
      return { cwd: target, root: newRoot, pointer: pointer && { ...pointer, cursor: saved.end(pointer.ref) } };
    }),
  );
}
