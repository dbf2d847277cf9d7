// Serves the feed, from which another machine's daemon mirrors our sessions. It sends a session whole whenever it differs.
import { hash } from "node:crypto";
import type { UndoStanding } from "../../protocol/clones.ts";
import { FEED_LIMITS, type FeedEntry, type FeedStart } from "../../protocol/feed.ts";
import type { Peer, Router, Subscription } from "../../protocol/methods.ts";
import { isBusy } from "../../protocol/wording.ts";
import type { Session } from "../../sessions/session.ts";
import type { Endings } from "../notifications/endings.ts";
import { entryOf, type OverviewParts } from "./details.ts";

/** How often the step of a working session is looked at, since a new step is no change of the session. */
const STEP_MS = 1000;
/** A refresh looks at as many sessions as an overview shows by default. */
const REFRESHED_SESSIONS = 200;

interface FeedParts extends OverviewParts {
  endings: Endings;
  standingOf(session: Session): UndoStanding;
  /** The name of this daemon's process. */
  daemon: string;
}

class Feed implements Subscription {
  readonly #parts: FeedParts;
  readonly #peer: Peer;
  /** A digest of what was last sent of each session. It is empty for one that was beyond the limits. */
  readonly #sent = new Map<string, string>();
  readonly #outdated = new Set<Session>();
  readonly #working = new Set<Session>();
  #stepTimer: NodeJS.Timeout | undefined;

  constructor(parts: FeedParts, peer: Peer) {
    this.#parts = parts;
    this.#peer = peer;
    parts.sessions.on("changed", this.#sendSoon).on("deleted", this.#sendSoon);
    parts.endings.on("ended", this.#sendSoon);
  }

  start(): FeedStart {
    const [entries, others]: [FeedEntry[], string[]] = [[], []];
    let size = 0;
    for (const session of this.#byUrgency()) {
      if (entries.length < FEED_LIMITS.sessions && size < FEED_LIMITS.totalSize) {
        const { entry, json } = this.#look(session);
        entries.push(entry);
        size += json.length;
      } else {
        others.push(session.id);
        this.#sent.set(session.id, "");
      }
    }
    return { daemon: this.#parts.daemon, now: Date.now(), entries, others };
  }

  refresh(): void {
    const { sessions, worktrees } = this.#parts;
    for (const [place, session] of this.#byUrgency().entries()) {
      if (place < REFRESHED_SESSIONS) {
        sessions.emit("listed", session);
        worktrees.of(session, this.#peer.launch);
      }
      if (place < REFRESHED_SESSIONS || (place < FEED_LIMITS.sessions && !this.#sent.has(session.id)))
        this.#outdated.add(session);
    }
    this.drained();
  }

  drained(): void {
    for (const session of this.#outdated) {
      if (this.#peer.congested) return;
      this.#outdated.delete(session);
      this.#send(session);
    }
  }

  close(): void {
    this.#parts.sessions.off("changed", this.#sendSoon).off("deleted", this.#sendSoon);
    this.#parts.endings.off("ended", this.#sendSoon);
    this.#outdated.clear();
    clearTimeout(this.#stepTimer);
  }

  /** Changes in the same tick are sent as one, as they are to clients. */
  readonly #sendSoon = (session: Session): void => {
    this.#outdated.add(session);
    queueMicrotask(() => this.drained());
  };

  #send(session: Session): void {
    const before = this.#sent.get(session.id);
    if (this.#parts.sessions.get(session.id)) {
      const { entry } = this.#look(session);
      if (this.#sent.get(session.id) !== before) this.#peer.notify("feed.changed", entry);
    } else {
      this.#sent.delete(session.id);
      this.#working.delete(session);
      this.#peer.notify("feed.deleted", { session: session.id });
    }
  }

  /** Returns the session's entry, and notes it as sent. */
  #look(session: Session): { entry: FeedEntry; json: string } {
    const [ending, standing] = [this.#parts.endings.of(session), this.#parts.standingOf(session)];
    const entry = { ...entryOf(this.#parts, session, session.info()), ending, standing };
    const json = JSON.stringify(entry);
    this.#sent.set(session.id, hash("sha1", json, "base64"));
    if (entry.info.status !== "working") this.#working.delete(session);
    else {
      this.#working.add(session);
      this.#stepTimer ??= setTimeout(() => {
        this.#stepTimer = undefined;
        for (const each of this.#working) this.#sendSoon(each);
      }, STEP_MS).unref();
    }
    return { entry, json };
  }

  #byUrgency(): Session[] {
    const asking = new Set(this.#parts.requests.list().map(({ session }) => session));
    const isUrgent = (session: Session) =>
      Number(asking.has(session.id) || Boolean(session.record.unread) || (session.isActive && isBusy(session.info())));
    return this.#parts.sessions
      .all()
      .sort((a, b) => isUrgent(b) - isUrgent(a) || b.record.updatedAt - a.record.updatedAt);
  }
}

export function serveFeed(router: Router, parts: FeedParts): void {
  router.handle("feed.follow", (_, peer) => {
    const feed = new Feed(parts, peer);
    peer.hold("feed", feed);
    return feed.start();
  });
  router.handle("feed.refresh", ({ discover }, peer) => {
    if (discover && peer.launch) parts.sessions.discover(undefined, peer.launch);
    const feed = peer.held("feed");
    if (feed instanceof Feed) feed.refresh();
    return null;
  });
}
