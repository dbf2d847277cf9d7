// Announces, once each, the requests that open and the sessions that settle after a turn, here and on every host.
import type { Feeds } from "../../hosts/feeds.ts";
import { readConfig } from "../../platform/config.ts";
import { log } from "../../platform/log.ts";
import type { Ending } from "../../protocol/feed.ts";
import type { Router } from "../../protocol/methods.ts";
import type { Request } from "../../protocol/requests.ts";
import type { Launch, SessionInfo } from "../../protocol/sessions.ts";
import type { Requests } from "../../sessions/requests.ts";
import type { Sessions } from "../../sessions/sessions.ts";
import { Audience } from "./audience.ts";
import type { Endings } from "./endings.ts";
import { bannerText, joinBySession, type News } from "./news.ts";
import { notifyCommand } from "./programs.ts";

/** News that comes within this time of the first is one burst. */
const BURST_MS = 250;
/** The least time between two notifications on the screen. */
const SCREEN_PAUSE_MS = 2000;

interface Item {
  news: News;
  /** The environment that names the user's desktop. */
  env: Launch["env"];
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

interface NotificationParts {
  sessions: Sessions;
  requests: Requests;
  endings: Endings;
  feeds: Feeds;
}

export function serveNotifications(router: Router, { sessions, requests, endings, feeds }: NotificationParts): void {
  const { mirror } = feeds;
  const audience = new Audience((open) => feeds.setOpen(open));
  const toScreen = inBursts(SCREEN_PAUSE_MS, (items) =>
    audience.show(
      items.map(({ news }) => news),
      items.at(-1)?.env ?? {},
    ),
  );
  const toCommand = inBursts(0, (items) => {
    const { command } = readConfig().notify;
    for (const news of joinBySession(items.map((item) => item.news)))
      if (command)
        void notifyCommand(command, news, items.find((item) => item.news.session === news.session)?.env ?? {});
  });

  const infoOf = (id: string) => sessions.get(id)?.info() ?? mirror.session(id);

  async function announce(
    { id, name, title, cwd, background, host }: SessionInfo,
    fields: Pick<News, "event" | "detail" | "requests">,
    isCurrent: () => boolean,
  ): Promise<void> {
    if (background || (await audience.isLookingAt(id))) return;
    const words = { name: bannerText(name || title || "New session", 60), detail: bannerText(fields.detail, 120) };
    const env = sessions.get(id)?.env ?? audience.env;
    const item = { news: { ...fields, session: id, host, cwd, ...words }, env, isCurrent };
    toScreen(item);
    toCommand(item);
  }

  function announceRequest({ id, session, title, host }: Request): void {
    const asking = infoOf(session);
    const isPending = () => (host ? mirror.requests() : requests.list(session)).some((request) => request.id === id);
    if (asking) void announce(asking, { event: "request", detail: title, requests: [id] }, isPending);
  }
  // A request opens again when an answer could not be carried out, which is no news.
  requests.on("opened", (request) => request.problem || announceRequest(request));
  mirror.on("opened", (request, isNew) => isNew && announceRequest(request));

  function announceEnding(info: SessionInfo, { event, detail }: Ending): void {
    // A failure is told even if the session has gone on, but a turn that finished is then no longer news.
    function isCurrent(): boolean {
      const now = infoOf(info.id);
      return now !== undefined && (event === "failed" || now.turns === info.turns);
    }
    void announce(info, { event, detail, requests: [] }, isCurrent);
  }
  endings.on("ended", (session, ending) => announceEnding(session.info(), ending));
  mirror.on("ended", announceEnding);

  router.handle("presence.set", (presence, peer) => {
    audience.set(peer, presence);
    return null;
  });
}
