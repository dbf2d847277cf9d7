// Holds the requests that wait for a person. Any client may answer; the first answer that can be carried out wins.
import { hash, randomBytes } from "node:crypto";
import { EventEmitter } from "node:events";
import { log } from "../platform/log.ts";
import { messageOf, Refusal } from "../protocol/errors.ts";
import type { Peer } from "../protocol/methods.ts";
import type { Answer, Proposal, Request } from "../protocol/requests.ts";
import type { Database } from "../store/database.ts";
import { byPrefix } from "./prefix.ts";

export interface Reviewable {
  view(by: Peer): Proposal;
  revise(text: string, basis: number, by: Peer): void;
}

/** Returns a short text that differs whenever what the proposal would replace, or replace it with, differs. */
export function digestOf({ before, after }: Proposal): string {
  return hash("sha256", JSON.stringify([before, after]));
}

export type RequestContext = Pick<Request, "sessionTitle" | "batch" | "lastWords">;

export interface Ask<T> {
  request: Omit<Request, "id" | "at">;
  /**
   * Acts on an answer. It is synchronous so that no other answer or abort can intervene. A throw leaves the request
   * pending.
   */
  carryOut(answer: Answer, by: Peer): T;
  proposal?: Reviewable;
  signal?: AbortSignal;
  /** True when no agent waits for the request, so that only an answer or `signal` closes it. */
  outlivesTurn?: boolean;
}

interface Pending {
  id: string;
  request: Request;
  proposal?: Reviewable;
  outlivesTurn?: boolean;
  answer(answer: Answer, by: Peer): void;
  close(): void;
}

type State = "approved" | "denied" | "closed";

export class Requests extends EventEmitter<{ opened: [Request]; closed: [Request] }> {
  /** `Sessions` sets this. It gives the fields that a new request gets from its session. */
  contextOf: (request: Ask<unknown>["request"]) => RequestContext = () => ({});
  readonly #db: Database;
  readonly #pending = new Map<string, Pending>();

  constructor(db: Database) {
    super();
    this.#db = db;
    // Requests that are still pending in the store are closed, because their agents ended with the last daemon.
    db.run("UPDATE requests SET state = 'closed' WHERE state = 'pending'");
  }

  /** Opens a request. Resolves with the result of `carryOut`, or undefined if the request is closed unanswered. */
  ask<T>({ request: fields, carryOut, proposal, signal, outlivesTurn }: Ask<T>): Promise<T | undefined> {
    return new Promise((resolve) => {
      const id = randomBytes(6).toString("hex");
      const request: Request = { id, ...fields, ...this.contextOf(fields), at: Date.now() };
      this.#db.run("INSERT INTO requests VALUES (?, ?, 'pending', ?)", id, request.session, JSON.stringify(request));

      const settle = (state: State, result?: T) => {
        if (!this.#pending.delete(id)) return;
        resolve(result);
        this.emit("closed", request);
        try {
          this.#db.run("UPDATE requests SET state = ? WHERE id = ?", state, id);
        } catch (error) {
          log(`request ${id} was ${state}, which could not be stored`, error);
        }
      };
      const close = () => settle("closed");
      const answer = (given: Answer, by: Peer) => settle(given.allow ? "approved" : "denied", carryOut(given, by));
      this.#pending.set(id, { id, request, proposal, outlivesTurn, answer, close });
      signal?.addEventListener("abort", close);
      this.emit("opened", request);
    });
  }

  list(session?: string): Request[] {
    const all = [...this.#pending.values()].map(({ request }) => request);
    return session ? all.filter((request) => request.session === session) : all;
  }

  answer(prefix: string, answer: Answer, by: Peer): Request {
    const pending = this.#find(prefix);
    try {
      pending.answer(answer, by);
      return { ...pending.request, problem: undefined };
    } catch (error) {
      if (!this.#pending.has(pending.id)) throw error;
      // A proposal that could not be carried out concerns every client. Any other fault lies in this client's answer.
      if (pending.proposal) {
        pending.request.problem = messageOf(error);
        this.emit("opened", pending.request);
      }
      throw new Refusal(messageOf(error));
    }
  }

  proposal(prefix: string): Reviewable {
    const { proposal, id } = this.#find(prefix);
    if (!proposal) throw new Refusal(`Request ${id} is neither an edit nor a plan, so it has no proposal.`);
    return proposal;
  }

  closeAllOf(session: string): void {
    for (const { request, outlivesTurn, close } of this.#pending.values())
      if (request.session === session && !outlivesTurn) close();
  }

  #find(prefix: string): Pending {
    const pending = [...this.#pending.values()];
    if (!pending.some(({ id }) => id.startsWith(prefix))) {
      const sql = "SELECT id, state FROM requests WHERE substr(id, 1, length(?)) = ?";
      const [past] = this.#db.all<{ id: string; state: State }>(sql, prefix, prefix);
      if (past)
        throw new Refusal(`Request ${past.id} was already ${past.state}. Run \`awb requests\` to see what waits.`);
    }
    return byPrefix(pending, prefix, "pending request", "awb requests");
  }
}
