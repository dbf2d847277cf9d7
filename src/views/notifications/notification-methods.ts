// Decides what is news: a request that opens, and a session that settles after a turn. It announces each of them once.
import { readConfig } from "../../platform/config.ts";
import { log } from "../../platform/log.ts";
import type { Router } from "../../protocol/methods.ts";
import { failureOf, isBusy } from "../../protocol/wording.ts";
import { lastAnswerOf } from "../../sessions/aside.ts";
import type { Requests } from "../../sessions/requests.ts";
import type { Session } from "../../sessions/session.ts";
import type { Sessions } from "../../sessions/sessions.ts";
import { Audience } from "./audience.ts";
import { joinBySession, type News, plainLine } from "./news.ts";
import { notifyCommand } from "./programs.ts";

/** News that comes within this time of the first is one burst. */
const BURST_MS = 250;
/** The least time between two notifications on the screen. */
const SCREEN_PAUSE_MS = 2000;

interface Item {
  news: News;
  session: Session;
  /** Returns false once the request has been answered, or the session has gone on. */
  isCurrent(): boolean;
}

/** Returns a function that collects items, and hands those that are still current to `send` in bursts. */
function inBursts(pauseMs: number, send: (items: Item[]) => unknown): (item: Item) => void {
  const waiting: Item[] = [];
  let pauseEnds = 0;
  async function flush(): Promise<void> {
    const items = waiting.splice(0).filter((item) => item.isCurrent());
    if (items.length === 0) return;
    pauseEnds = performance.now() + pauseMs;
    await send(items);
  }
  return (item) => {
    if (waiting.push(item) > 1) return;
    const delay = Math.max(BURST_MS, pauseEnds - performance.now());
    setTimeout(() => flush().catch((error) => log("could not notify", error)), delay).unref();
  };
}

export function serveNotifications(router: Router, sessions: Sessions, requests: Requests): void {
  const audience = new Audience();
  const toScreen = inBursts(SCREEN_PAUSE_MS, (items) =>
    audience.show(
      items.map(({ news }) => news),
      items.at(-1)?.session.env ?? {},
    ),
  );
  const toCommand = inBursts(0, (items) => {
    const { command } = readConfig().notify;
    for (const news of joinBySession(items.map((item) => item.news)))
      if (command)
        void notifyCommand(command, news, items.find((item) => item.session.id === news.session)?.session.env ?? {});
  });

  async function announce(
    session: Session,
    fields: Pick<News, "event" | "detail" | "requests">,
    isCurrent: () => boolean,
  ): Promise<void> {
    const { id, name, title, cwd, background } = session.record;
    if (background || (await audience.isLookingAt(id)) || !sessions.get(id)) return;
    const words = { name: plainLine(name || title || "New session", 60), detail: plainLine(fields.detail, 120) };
    const item = { news: { ...fields, session: id, cwd, ...words }, session, isCurrent };
    toScreen(item);
    toCommand(item);
  }

  // A request opens again when an answer could not be carried out, which is no news.
  requests.on("opened", ({ id, session, title, problem }) => {
    const asking = sessions.get(session);
    const isPending = () => requests.list(session).some((request) => request.id === id);
    if (asking && !problem) void announce(asking, { event: "request", detail: title, requests: [id] }, isPending);
  });

  /** The sessions whose last turn has not been announced, because a check or another turn may still follow it. */
  const unsettled = new WeakSet<Session>();
  function announceIfSettled(session: Session): void {
    if (!unsettled.has(session) || !sessions.get(session.id)) return;
    const info = session.info();
    if (isBusy(info)) return;
    unsettled.delete(session);
    // The user was told when the wait for a usage limit began.
    if (info.recovery?.tries) return;
    if (info.check?.turn === info.turns && info.check.status === "aborted") return;
    const failure = failureOf(info);
    // A failure is told even if the session has gone on, but a turn that finished is then no longer news.
    const isCurrent = () => !!sessions.get(info.id) && (!!failure || session.record.turns === info.turns);
    const fields = failure
      ? { event: "failed" as const, detail: failure.replace(/^Failed: /, "") }
      : { event: "finished" as const, detail: lastAnswerOf(session) };
    void announce(session, { ...fields, requests: [] }, isCurrent);
  }
  sessions.on("turnEnded", (session, { outcome, failure }) => {
    const isUsersDoing = outcome === "aborted" || outcome === "rejected" || failure === "daemon-stopped";
    if (isUsersDoing) unsettled.delete(session);
    else unsettled.add(session);
    setImmediate(announceIfSettled, session);
  });
  sessions.on("changed", (session) => unsettled.has(session) && setImmediate(announceIfSettled, session));

  router.handle("presence.set", (presence, peer) => {
    audience.set(peer, presence);
    return null;
  });
}
