// Serves the tool calls that arrive over MCP: from agents that we run, and through `awb mcp` from guests that run elsewhere.
import { randomUUID } from "node:crypto";
import type { Duplex } from "node:stream";
import type { Verdict } from "../agents/agent.ts";
import { GUEST } from "../agents/drivers.ts";
import type { GuestAgent } from "../agents/guest.ts";
import type { Gates } from "../consent/gate.ts";
import type { Editors } from "../editor/editors.ts";
import { oneAtATime } from "../platform/one-at-a-time.ts";
import type { CheckedParams, Peer, Router, Subscription } from "../protocol/methods.ts";
import { requireDirectory } from "../sessions/roots.ts";
import type { Session } from "../sessions/session.ts";
import type { Sessions } from "../sessions/sessions.ts";

const GUEST_KEY = "guest";
type Params = CheckedParams<"tools.call">;

/** One guest's connection. Its calls run one at a time, in the session that stands for it. */
class GuestConnection implements Subscription {
  hasLeft = false;
  readonly session: Session;
  /** The calls that have not ended. The first one is running. */
  readonly #calls: { id?: string; cancel: AbortController }[] = [];
  readonly #inOrder = oneAtATime();

  constructor(session: Session) {
    this.session = session;
  }

  call(params: Params): Promise<Verdict> {
    const cancel = new AbortController();
    this.#calls.push({ id: params.id, cancel });
    return this.#inOrder(async () => {
      try {
        if (cancel.signal.aborted) return { allowed: false, message: "Cancelled." };
        return await this.session.withAgent({ env: {} }, (agent) =>
          (agent as GuestAgent).callTool(params, cancel.signal),
        );
      } finally {
        await this.session.whenTurnEnds();
        this.#calls.shift();
      }
    });
  }

  async cancel(id: string | undefined): Promise<void> {
    const call = this.#calls.find((each) => each.id === id);
    call?.cancel.abort();
    if (call && call === this.#calls[0]) await this.session.abort();
  }

  close(): void {
    this.hasLeft = true;
    for (const { cancel } of this.#calls) cancel.abort();
    void this.session.abort();
  }
}

interface Parts {
  sessions: Sessions;
  gates: Gates;
  editors: Editors;
  editorOfBench(bench: string): Peer | undefined;
}

const resultOf = ({ message, allowed }: Verdict) => ({ text: message, failed: !allowed });

/** Returns the function that serves MCP on a stream to the agent of a session. */
export function serveTools(
  router: Router,
  { sessions, gates, editors, editorOfBench }: Parts,
): (session: string, stream: Duplex) => Promise<void> {
  const guestsBySession = new Map<string, GuestConnection>();
  /** The calls of our own agents that are being served, each as its session's id followed by its own. */
  const serving = new Set<string>();

  /** MCP does not carry the id under which the agent announced the call, so it is found by the tool's name. */
  function callForOwnAgent(session: Session, { name, input }: Pick<Params, "name" | "input">): Promise<Verdict> {
    const { id, history } = session;
    const announced = history
      .blocks(history.turns)
      .filter((block) => block.kind === "tool")
      .find((block) => block.name === name && block.status === "running" && !serving.has(id + block.call));
    const call = announced?.call ?? randomUUID();
    serving.add(id + call);
    return gates
      .create(session)
      .tool({ call, name, input })
      .finally(() => serving.delete(id + call));
  }

  function callForGuest(peer: Peer, params: Params): Promise<Verdict> {
    const known = peer.held(GUEST_KEY);
    const guest = known instanceof GuestConnection ? known : admitGuest(peer, requireDirectory(params.cwd));
    const editor = params.bench && editorOfBench(params.bench);
    if (editor) editors.showed(editor, guest.session.id);
    return guest.call(params);
  }

  function admitGuest(peer: Peer, cwd: string): GuestConnection {
    // An unused guest session is reused, because most guests only look and would each leave an empty one behind.
    const isUnused = ({ id, record }: Session) =>
      record.agent === GUEST && record.cwd === cwd && record.turns === 0 && guestsBySession.get(id)?.hasLeft !== false;
    const guest = new GuestConnection(sessions.all().find(isUnused) ?? sessions.create(cwd, GUEST));
    guestsBySession.set(guest.session.id, guest);
    peer.hold(GUEST_KEY, guest);
    return guest;
  }

  router.handle("tools.call", async (params, peer) => resultOf(await callForGuest(peer, params)));
  router.handle("tools.cancel", async ({ id }, peer) => {
    const guest = peer.held(GUEST_KEY);
    if (guest instanceof GuestConnection) await guest.cancel(id);
    return null;
  });
  return async (session, stream) => {
    const { serveMcp } = await import("./mcp-server.ts");
    await serveMcp(stream, stream, async (call) => resultOf(await callForOwnAgent(sessions.find(session), call)));
  };
}
