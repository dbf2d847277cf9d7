// Decides when a session's work has ended in a way that is news, and remembers that for the daemons that follow this one.
import { randomUUID } from "node:crypto";
import { EventEmitter } from "node:events";
import type { Ending } from "../../protocol/feed.ts";
import { isBusy, newsOfEnd } from "../../protocol/wording.ts";
import { lastAnswerOf } from "../../sessions/aside.ts";
import type { Session } from "../../sessions/session.ts";
import type { Sessions } from "../../sessions/sessions.ts";
import { bannerText } from "./news.ts";

export class Endings extends EventEmitter<{ ended: [Session, Ending] }> {
  readonly #sessions: Sessions;
  /** The sessions whose last turn has not been announced, because a check or another turn may still follow it. */
  readonly #unsettled = new WeakSet<Session>();
  readonly #latest = new WeakMap<Session, { ending: Ending; turns: number }>();

  constructor(sessions: Sessions) {
    super();
    this.setMaxListeners(0);
    this.#sessions = sessions;
    sessions.on("turnEnded", (session, { outcome, failure }) => {
      const isUsersDoing = outcome === "aborted" || outcome === "rejected" || failure === "daemon-stopped";
      if (isUsersDoing) this.#unsettled.delete(session);
      else this.#unsettled.add(session);
      setImmediate(() => this.#endIfSettled(session));
    });
    sessions.on(
      "changed",
      (session) => this.#unsettled.has(session) && setImmediate(() => this.#endIfSettled(session)),
    );
  }

  /** Returns the session's latest ending. A failure is kept when the session goes on, but a turn that finished is then no longer news. */
  of(session: Session): Ending | undefined {
    const latest = this.#latest.get(session);
    if (latest?.ending.event === "finished" && latest.turns !== session.record.turns) this.#latest.delete(session);
    return this.#latest.get(session)?.ending;
  }

  #endIfSettled(session: Session): void {
    if (!this.#unsettled.has(session) || !this.#sessions.get(session.id)) return;
    const info = session.info();
    if (isBusy(info)) return;
    this.#unsettled.delete(session);
    // The user was told when the wait for a usage limit began.
    if (info.recovery?.tries) return;
    if (info.check?.turn === info.turns && info.check.status === "aborted") return;
    const { event, detail } = newsOfEnd(info, lastAnswerOf(session));
    const ending = { id: randomUUID(), event, detail: bannerText(detail, 200) };
    this.#latest.set(session, { ending, turns: info.turns });
    this.emit("ended", session, ending);
  }
}
