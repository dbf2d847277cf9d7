// Serves our tools to agents that run elsewhere. A call that asks or edits is a turn in a session that stands for the agent.

import { randomUUID } from "node:crypto";
import { GUEST } from "../agents/drivers.ts";
import type { Reviews } from "../changes/review/reviews.ts";
import { receiptOf } from "../changes/session-diff.ts";
import type { GateContext } from "../consent/gate-context.ts";
import { oneAtATime } from "../platform/one-at-a-time.ts";
import type { CheckedParams, Peer, Result, Router, Subscription } from "../protocol/methods.ts";
import { actionOfOwnTool } from "../protocol/tools.ts";
import { requireDirectory } from "../sessions/roots.ts";
import type { Session } from "../sessions/session.ts";
import type { Sessions } from "../sessions/sessions.ts";
import { callForOwnAgent } from "./own-agents.ts";
import { runTool } from "./run.ts";

const KEY = "guest";
type Params = CheckedParams<"tools.call">;

class Guest implements Subscription {
  hasLeft = false;
  readonly context: GateContext;
  readonly #reviews: Reviews;
  /** The running one first. */
  readonly #calls: { id?: string; isCancelled: boolean }[] = [];
  readonly #inTurn = oneAtATime();

  constructor(context: GateContext, reviews: Reviews) {
    this.context = context;
    this.#reviews = reviews;
  }

  call(params: Params): Promise<Result<"tools.call">> {
    const call = { id: params.id, isCancelled: false };
    this.#calls.push(call);
    return this.#inTurn(async () => {
      try {
        return call.isCancelled ? { text: "Cancelled.", failed: true } : await this.#run(params);
      } finally {
        this.#calls.shift();
      }
    });
  }

  async cancel(id: string | undefined): Promise<void> {
    const call = this.#calls.find((each) => each.id === id);
    if (call) call.isCancelled = true;
    if (call && call === this.#calls[0]) await this.context.session.abort();
  }

  close(): void {
    this.hasLeft = true;
    void this.context.session.abort();
  }

  async #run({ name, input, client }: Params): Promise<Result<"tools.call">> {
    const { session, tracker } = this.context;
    const { ledger } = session;
    const call = randomUUID();
    let hasTurn = false;
    const turn = () => {
      if (!hasTurn) {
        const title = String((input as { path?: unknown } | undefined)?.path ?? "");
        ledger.add(
          { type: "turn_started", prompt: `(${client} called ${name})` },
          { name: ledger.record.name ?? `${client} through MCP` },
        );
        ledger.add({
          type: "tool_started",
          call,
          name,
          action: actionOfOwnTool(name) ?? "other",
          title,
          input: { text: JSON.stringify(input ?? {}, null, 2) },
        });
      }
      hasTurn = true;
      return this.context.turn();
    };
    const verdict = await runTool({ ...this.context, turn, isActive: () => !this.hasLeft }, this.#reviews, {
      call,
      name,
      input,
    });
    if (hasTurn) {
      ledger.add({
        type: "tool_ended",
        call,
        status: verdict.allowed ? "ok" : "failed",
        output: { text: verdict.message },
      });
      const receipt = await receiptOf(tracker.log, session).catch(() => undefined);
      ledger.add({ type: "turn_ended", outcome: verdict.endsTurn ? "rejected" : "completed", receipt });
    }
    return { text: verdict.message, failed: !verdict.allowed };
  }
}

export function serveGuests(
  router: Router,
  sessions: Sessions,
  gateContextOf: (session: Session) => GateContext,
  reviews: Reviews,
  editorOfBench: (bench: string) => Peer | undefined,
): void {
  const bySession = new Map<string, Guest>();

  function guestOf(peer: Peer, directory: string): Guest {
    const known = peer.held(KEY);
    if (known instanceof Guest) return known;
    const cwd = requireDirectory(directory);
    // Most guests only look, and would each leave an empty session behind.
    const unused = sessions
      .all()
      .find(
        ({ id, ledger: { record } }) =>
          record.agent === GUEST && record.cwd === cwd && record.turns === 0 && bySession.get(id)?.hasLeft !== false,
      );
    const guest = new Guest(gateContextOf(unused ?? sessions.create(cwd, GUEST)), reviews);
    bySession.set(guest.context.session.id, guest);
    peer.hold(KEY, guest);
    return guest;
  }

  router.handle("tools.call", (params, peer) => {
    if (peer.toolsOf) return callForOwnAgent(gateContextOf(sessions.find(peer.toolsOf)), reviews, params);
    const guest = guestOf(peer, params.cwd);
    const editor = params.bench && editorOfBench(params.bench);
    if (editor) guest.context.editors.showed(editor, guest.context.session.id);
    return guest.call(params);
  });
  router.handle("tools.cancel", async ({ id }, peer) => {
    const guest = peer.held(KEY);
    if (guest instanceof Guest) await guest.cancel(id);
    return null;
  });
}
