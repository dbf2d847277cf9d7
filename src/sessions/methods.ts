// Serves sessions and requests.
import { findAcpAgent } from "../agents/acp/catalog.ts";
import { agentNames, driverOf, requireAgent } from "../agents/drivers.ts";
import { oneOf } from "../protocol/controls.ts";
import { messageOf, Refusal } from "../protocol/errors.ts";
import type { Router } from "../protocol/methods.ts";
import type { Launch } from "../protocol/sessions.ts";
import type { Database } from "../store/database.ts";
import { BlockFeed } from "./block-feed.ts";
import { inFull } from "./excerpts.ts";
import { titleOf } from "./record.ts";
import type { Requests } from "./requests.ts";
import type { Session } from "./session.ts";
import type { Sessions } from "./sessions.ts";
import { startShowing } from "./showing.ts";

/** Announces a session once for all the changes of one step, so that no client sees it idle between queued turns. */
export function sessionAnnouncer(router: Router): (session: Session) => void {
  const changed = new Set<Session>();
  return (session) => {
    if (changed.has(session)) return;
    changed.add(session);
    queueMicrotask(() => {
      changed.delete(session);
      router.broadcast("session.changed", session.info());
    });
  };
}

function whyMissing(agent: string, launch: Launch): string | undefined {
  try {
    // pi is bundled.
    if (agent !== "pi") findAcpAgent(agent, launch);
    return undefined;
  } catch (error) {
    return messageOf(error);
  }
}

export function serveSessions(
  router: Router,
  sessions: Sessions,
  db: Database,
  catchUp: (session: Session) => Promise<void>,
): void {
  router.handle("agents.list", ({ launch }) =>
    agentNames().map((name) => ({
      name,
      missing: whyMissing(name, launch),
      capabilities: driverOf(name).capabilities,
    })),
  );
  router.handle("sessions.create", ({ cwd, agent }) => {
    requireAgent(agent);
    return sessions.create(cwd, agent).info();
  });
  router.handle("sessions.list", ({ cwd, launch }) => sessions.list(cwd, launch));
  router.handle("sessions.get", ({ session }) => sessions.find(session).info());

  router.handle("sessions.find", ({ session, launch }) => {
    if (!sessions.all().some(({ id }) => id.startsWith(session))) sessions.list(undefined, launch);
    return sessions.find(session).info();
  });

  router.handle("sessions.warm", ({ session, launch }) => {
    // A failure shows in the session's state.
    sessions
      .find(session)
      .withAgent(launch, async () => {})
      .catch(() => {});
    return null;
  });

  router.handle("agent.choices", ({ session, launch }) =>
    sessions.find(session).withAgent(launch, (agent) => agent.choices()),
  );

  router.handle("agent.configure", async ({ session: ref, launch, model, thinking, mode, autoCompaction }) => {
    const session = sessions.find(ref);
    await session.withAgent(launch, async (agent) => {
      if (model) await agent.configure({ model: oneOf((await agent.choices()).models, model, "model") });
      const level = thinking && oneOf((await agent.choices()).thinking, thinking, "thinking level");
      await agent.configure({
        thinking: level,
        mode: mode && oneOf((await agent.choices()).modes, mode, "mode"),
        autoCompaction,
      });
    });
    return session.info();
  });

  router.handle("sessions.rename", async ({ session: ref, name }) => {
    const session = sessions.find(ref);
    session.ledger.update({ name });
    // Otherwise the agent is told when it next starts.
    if (session.info().live) await session.withAgent({ env: session.env }, (agent) => agent.configure({ name }));
    return session.info();
  });

  router.handle("sessions.stop", async ({ session: ref }) => {
    const session = sessions.find(ref);
    await session.stop();
    return session.info();
  });

  router.handle("sessions.turns", ({ session }) =>
    sessions
      .open(session)
      .ledger.journal.prompts()
      .map(({ turn, text }) => ({ turn, title: titleOf(text) })),
  );

  router.handle("sessions.blocks", async ({ session: ref }) => {
    const session = sessions.find(ref);
    await catchUp(session);
    return { session: session.info(), blocks: session.ledger.journal.blocks(0).map((block) => inFull(db, block)) };
  });

  router.handle("sessions.subscribe", ({ session: ref, since }, peer) => {
    const session = sessions.open(ref);
    const feed = new BlockFeed(session, peer);
    peer.hold(`blocks:${session.id}`, feed);
    return feed.since(since);
  });

  router.handle("sessions.page", ({ session, first, last }) =>
    sessions.open(session).ledger.journal.blocks(first, last),
  );

  router.handle("sessions.show", ({ session: ref, shown }, peer) => {
    const session = sessions.find(ref);
    if (shown) peer.hold(`shown:${session.id}`, { close: startShowing(session) });
    else peer.drop(`shown:${session.id}`);
    return null;
  });

  router.handle("sessions.unsubscribe", ({ session }, peer) => {
    peer.drop(`blocks:${sessions.find(session).id}`);
    return null;
  });

  router.handle("blobs.get", ({ blob }) => ({ text: db.blob(blob).toString() }));
}

export function serveRequests(router: Router, requests: Requests, announce: (session: string) => void): void {
  requests.on("opened", (request) => {
    router.broadcast("request.opened", request);
    announce(request.session);
  });
  requests.on("closed", ({ id, session }) => {
    router.broadcast("request.closed", { id, session });
    announce(session);
  });

  router.handle("requests.list", () => requests.list());
  router.handle("requests.proposal", ({ request }, peer) => requests.proposal(request).view(peer));
  router.handle("requests.answer", ({ request, shown, ...answer }, peer) => {
    if (shown !== undefined && shown !== requests.proposal(request).view(peer).after)
      throw new Refusal("The proposal has changed since it was shown. Look at it again.");
    return requests.answer(request, answer, peer);
  });
  router.handle("requests.revise", ({ request, text, basis }, peer) => {
    requests.proposal(request).revise(text, basis, peer);
    return null;
  });
}
