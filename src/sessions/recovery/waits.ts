// Has sessions wait for a usage limit to reset, and then retries them. A wait is stored, but the environment that its
// agent needs is not, so after a restart it goes on only once a client has given it another.
import { readConfig } from "../../platform/config.ts";
import { log } from "../../platform/log.ts";
import type { TurnEnd } from "../../protocol/blocks.ts";
import { messageOf, Refusal } from "../../protocol/errors.ts";
import type { Launch } from "../../protocol/sessions.ts";
import type { Database } from "../../store/database.ts";
import type { Session } from "../session.ts";
import type { Sessions } from "../sessions.ts";
import { requireUnfinishedTurn, retry } from "./retry.ts";

const MINUTE_MS = 60_000;
/** A limit that never resets, such as an empty balance, is tried only this many times in a row. */
const MAX_TRIES = 48;
/** Timers stand still while the machine sleeps, so a long wait looks at the clock this often. */
const CHECK_MS = 30_000;

interface Wait {
  until: number;
  /** How many retries in a row have met the limit again without taking a step. */
  tries: number;
  launch?: Launch;
  timer?: NodeJS.Timeout;
}

/** Returns when to try again. A stated time gets a margin, because agents round it and clocks differ. */
function timeToRetry({ resetsAt }: TurnEnd, hasJustFailed: boolean): number {
  const now = Date.now();
  if (resetsAt === undefined) return now + readConfig().usage_limit.retry_minutes * MINUTE_MS;
  if (resetsAt <= now) return hasJustFailed ? now + MINUTE_MS : now;
  return resetsAt + Math.min(MINUTE_MS, (resetsAt - now) / 10);
}

export class Waits {
  readonly #db: Database;
  readonly #waits = new Map<Session, Wait>();
  /** The waits whose retry is running. If that meets the limit again, the session waits again. */
  readonly #retrying = new WeakMap<Session, Wait>();

  /** `sessions` must have been loaded. */
  constructor(db: Database, sessions: Sessions) {
    this.#db = db;
    for (const { session: id, ...wait } of db.all<Wait & { session: string }>("SELECT * FROM waits"))
      this.#schedule(sessions.find(id), wait);
    sessions.on("turnEnded", (session, end) => {
      try {
        this.#afterTurn(session, end);
      } catch (error) {
        log(`session ${session.id} cannot wait`, error);
      }
    });
    sessions.on("changed", (session) => {
      if (!this.#waits.has(session)) return;
      const { stopped, turnStartedAt, lastTurn } = session.record;
      if (stopped || turnStartedAt !== undefined || lastTurn?.failure !== "usage-limit") this.cancel(session);
    });
    sessions.on("deleted", (session) => this.cancel(session));
    sessions.on("handedOver", (old) => this.cancel(old));
    sessions.on("shown", (session, launch) => {
      const wait = this.#waits.get(session);
      if (wait && !wait.launch) this.#schedule(session, { ...wait, launch });
    });
  }

  /** Makes the session wait, or gives `launch` to the wait that it has. */
  begin(session: Session, launch: Launch): void {
    requireUnfinishedTurn(session);
    const { lastTurn, stopped } = session.record;
    if (lastTurn?.failure !== "usage-limit")
      throw new Refusal("No usage limit ended the last turn, so there is nothing to wait for. Retry it now.");
    if (stopped) throw new Refusal("This session was stopped, so it cannot wait. Retry it now.");
    const { until = timeToRetry(lastTurn, false), tries = 0 } = this.#waits.get(session) ?? {};
    this.#store(session, { until, tries, launch });
  }

  cancel(session: Session): void {
    clearTimeout(this.#waits.get(session)?.timer);
    if (!this.#waits.delete(session)) return;
    session.setFollowUp({ wait: undefined });
    try {
      this.#db.run("DELETE FROM waits WHERE session = ?", session.id);
    } catch (error) {
      log(`the wait of session ${session.id} stays stored`, error);
    }
  }

  /** Keeps any retry from starting while the daemon stops. The waits stay stored. */
  close(): void {
    for (const { timer } of this.#waits.values()) clearTimeout(timer);
  }

  #afterTurn(session: Session, end: TurnEnd): void {
    const earlier = this.#retrying.get(session);
    this.#retrying.delete(session);
    if (end.outcome !== "failed" || end.failure !== "usage-limit" || session.record.background) return;
    if (!earlier && !readConfig().usage_limit.wait) return;
    const { history } = session;
    const hasWorked = history.blocks(history.turns).some(({ kind }) => kind === "tool");
    const tries = earlier && !hasWorked ? earlier.tries + 1 : 0;
    if (tries < MAX_TRIES) this.#store(session, { until: timeToRetry(end, true), tries, launch: session.launch });
    else session.addNotice("warning", `The limit has outlasted ${MAX_TRIES} tries, so this session waits no longer.`);
  }

  #store(session: Session, wait: Wait): void {
    const until = Math.ceil(wait.until);
    this.#db.run("INSERT OR REPLACE INTO waits VALUES (?, ?, ?)", session.id, until, wait.tries);
    this.#schedule(session, { ...wait, until });
  }

  #schedule(session: Session, wait: Wait): void {
    clearTimeout(this.#waits.get(session)?.timer);
    this.#waits.set(session, wait);
    const { until, launch } = wait;
    const checkIn = (ms: number) => {
      wait.timer = setTimeout(check, Math.max(0, Math.min(ms, CHECK_MS)));
    };
    const check = () => {
      if (Date.now() < until) checkIn(until - Date.now());
      else if (session.info().status === "working") checkIn(1000);
      else if (launch) this.#retry(session, wait, launch);
    };
    if (launch) checkIn(until - Date.now());
    session.setFollowUp({ wait: { until, tries: wait.tries, needsClient: !launch } });
  }

  #retry(session: Session, wait: Wait, launch: Launch): void {
    try {
      // The user may have gone on in the agent's own terminal meanwhile, which ends the wait.
      session.importNow();
      if (!this.#waits.has(session)) return;
      retry(this.#db, session, launch);
      this.#retrying.set(session, wait);
    } catch (error) {
      session.addNotice("error", `This session could not go on after its wait: ${messageOf(error)}`);
    }
    this.cancel(session);
  }
}
