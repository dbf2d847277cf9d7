// Serves the methods that read and subscribe to a session's blocks.
import type { Router } from "../protocol/methods.ts";
import type { Database } from "../store/database.ts";
import { headline } from "../transcript/lines.ts";
import { BlockFeed } from "./block-feed.ts";
import { inFull } from "./excerpts.ts";
import type { Sessions } from "./sessions.ts";

export function serveTranscripts(router: Router, sessions: Sessions, db: Database): void {
  router.handle("sessions.turns", async ({ session }) =>
    (await sessions.open(session)).history.prompts().map(({ turn, text }) => ({ turn, title: headline(text, 100) })),
  );

  router.handle("sessions.blocks", async ({ session: ref }) => {
    const session = sessions.find(ref);
    await session.importEverything();
    return sessions.afterRefresh([session], () => ({
      session: session.info(),
      blocks: session.history.blocks(0).map((block) => inFull(db, block)),
    }));
  });

  router.handle("sessions.subscribe", async ({ session: ref, since }, peer) => {
    const session = sessions.find(ref);
    // This placeholder shows afterwards whether the client left or unsubscribed during a long import.
    const [key, waiting] = [`blocks:${session.id}`, { close() {} }];
    peer.hold(key, waiting);
    await session.importSessionFile();
    session.importNow();
    const feed = new BlockFeed(session, peer);
    if (peer.held(key) === waiting) peer.hold(key, feed);
    else feed.close();
    return feed.since(since);
  });

  router.handle("sessions.page", async ({ session, first, last }) =>
    (await sessions.open(session)).history.blocks(first, last),
  );

  router.handle("sessions.unsubscribe", ({ session }, peer) => {
    peer.drop(`blocks:${sessions.find(session).id}`);
    return null;
  });

  router.handle("sessions.output", ({ session, call, from }) => ({
    text: sessions.find(session).outputOf(call)?.slice(from) ?? "",
  }));

  router.handle("blobs.get", ({ blob }) => ({ text: db.blob(blob).toString() }));
}
