// Serves the merge of a remote session into a clone on this machine, and decides on which machine an undo belongs.
// The host is told only a commit and names that it has sent itself.

import { withProgress } from "../../changes/rewind/progress.ts";
import { asShown } from "../../changes/rewind/rewind-methods.ts";
import { withHome } from "../../platform/paths.ts";
import type { WorkSource } from "../../protocol/clones.ts";
import { Refusal } from "../../protocol/errors.ts";
import {
  type CheckedParams,
  methods,
  type Params,
  type Peer,
  type Result,
  type Router,
} from "../../protocol/methods.ts";
import type { Sessions } from "../../sessions/sessions.ts";
import type { Database } from "../../store/database.ts";
import { plainLine } from "../diagnosis.ts";
import { TO_FIRST_FAULT } from "../entries.ts";
import type { Hosts } from "../hosts.ts";
import type { Mirror, RemoteId } from "../mirror.ts";
import type { CloneMerge, CloneMerges } from "./clone-merges.ts";
import { type Recognised, recognise } from "./recognise.ts";

type HostMethod = "clone.source" | "clone.export" | "clone.standing";

interface Parts {
  db: Database;
  sessions: Sessions;
  hosts: Hosts;
  mirror: Mirror;
  cloneMerges: CloneMerges;
}

export function serveClones(router: Router, { db, sessions, hosts, mirror, cloneMerges }: Parts): void {
  /** For each client and session, whether the undo that it last previewed was that of a merge into a clone. */
  const previewed = new WeakMap<Peer, Map<string, boolean>>();
  for (const session of cloneMerges.sessionsWith("expired"))
    if (mirror.ownerOf(session.id) !== session.host) cloneMerges.forgetExpired(session);

  async function ask<M extends HostMethod>(
    host: string,
    peer: Peer,
    method: M,
    params: Params<M>,
    signal?: AbortSignal,
  ) {
    const channel = hosts.find(host).open(peer.name);
    signal?.addEventListener("abort", () => channel.close());
    const answer = await channel.call(method, params, { repeatable: true }).finally(() => channel.close());
    const checked = methods[method].result.safeParse(answer, TO_FIRST_FAULT);
    if (!checked.success) throw new Refusal(`${host} sent a malformed answer to ${method}. Nothing was changed.`);
    return checked.data as Result<M>;
  }

  async function chooseClone(
    host: string,
    source: WorkSource,
    { into, cwd, launch }: CheckedParams<"clone.merge">,
  ): Promise<Recognised> {
    const at = (folder: string) => recognise(folder, host, source, launch);
    if (into) return at(withHome(into));
    const sql = "SELECT clone FROM clones WHERE host = ? AND checkout = ?";
    const last = db.get<{ clone: string }>(sql, host, source.checkout)?.clone;
    if (cwd) return at(cwd).catch((error) => (last && error instanceof Refusal ? at(last) : Promise.reject(error)));
    if (last) return at(last);
    throw new Refusal(
      `Choose the folder on this machine that has a clone of ${plainLine(source.checkout)} on ${host}.`,
    );
  }

  router.handle("clone.merge", async (params, peer) => {
    await mirror.firstContact();
    const session = peer.knowsHosts ? mirror.findSession(params.session) : undefined;
    if (!session) {
      const { id } = sessions.find(params.session);
      throw new Refusal(`The session ${id} is on this machine, so it can be merged only into its own main checkout.`);
    }
    const { host, id } = session;
    return withProgress(peer, "Merge", async (progress) => {
      const source = await ask(host, peer, "clone.source", { session: id });
      const chosen = await chooseClone(host, source, params);
      const fetch = (also: string[]) => ask(host, peer, "clone.export", { session: id, since: chosen.since, also });
      const plan = await cloneMerges.merge(session, { ...params, ...chosen, fetch, progress });
      if (params.into || plan.applied)
        db.run("INSERT OR REPLACE INTO clones VALUES (?, ?, ?)", host, source.checkout, plan.root);
      return plan;
    });
  });

  /** Finds the remote session that has a merge to undo. Its host may have deleted it, or may have left the config. */
  function findMerged(prefix: string): [RemoteId, CloneMerge] | undefined {
    const isLocal = () => sessions.all().some(({ id }) => id.startsWith(prefix));
    const merged = cloneMerges.sessionsWith("done").filter(({ id }) => id.startsWith(prefix));
    if (merged.length === 0) return undefined;
    const session = mirror.findSession(prefix) ?? (merged.length === 1 && !isLocal() ? merged[0] : undefined);
    const last = session && cloneMerges.last(session);
    return last && [session, last];
  }

  /** Whether the merge is the session's last action, as its host says or last said. Throws if the clone has the only copy. */
  async function isLastAction({ host, id }: RemoteId, { fromHost }: CloneMerge, peer: Peer): Promise<boolean> {
    const onlyCopy = (cause: string) =>
      new Refusal(
        `${cause}, so ${fromHost.clone} may have the only copy of its work. To undo the merge anyway, run \`awb rewind ${id} --undo --here\`.`,
      );
    if (mirror.ownerOf(id) !== host) throw onlyCopy(`${host} no longer lists this session`);
    const { state, entry } = hosts.find(host);
    const timeUp = AbortSignal.timeout(entry.timeout_seconds * 1000);
    const asked = state === "up" ? ask(host, peer, "clone.standing", { session: id }, timeUp) : undefined;
    const standing =
      (await asked?.catch(() => undefined)) ?? mirror.entries().find(({ info }) => info.id === id)?.standing;
    if (standing?.isWorktreeGone) throw onlyCopy(`The worktree on ${host} is gone`);
    return !standing || standing.lastAction <= fromHost.lastAction;
  }

  router.wrap("rewind.undo", async (params, peer, next) => {
    const { here, shown, apply } = params;
    const [session, last] = (peer.knowsHosts && findMerged(params.session)) || [];
    if (!session || !last) {
      if (here) throw new Refusal("This session has no merge into a clone on this machine to undo.");
      return next();
    }
    // The host may come or go after a preview, which must not turn the undo that the user agreed to into another.
    const choices = previewed.get(peer) ?? new Map<string, boolean>();
    const agreed = apply ? choices.get(session.id) : undefined;
    // Even after a preview, the clone may have come to hold the only copy.
    const isMerge = here || (agreed !== false && ((await isLastAction(session, last, peer)) || agreed === true));
    if (apply) choices.delete(session.id);
    else previewed.set(peer, choices.set(session.id, isMerge));
    if (!isMerge) return next();
    return withProgress(peer, "Undo", (progress) =>
      asShown(shown, apply, (isReal) => cloneMerges.undo(session, last, { apply: isReal, progress })),
    );
  });
}
