// Goes on after a failure: retries the turn, waits for a usage limit to reset, or hands the work to another agent.
import type { ReactNode } from "react";
import type { SessionInfo } from "../../src/protocol/sessions.ts";
import { call } from "../daemon/connection.ts";
import { select, selectNew } from "../state/sessions.ts";
import { Button } from "../ui/button.tsx";
import { pick } from "../ui/picker.tsx";

export const retry = ({ id }: SessionInfo): Promise<unknown> => call("sessions.retry", { session: id });

export const setWaiting = ({ id }: SessionInfo, wait: boolean): Promise<unknown> =>
  call("sessions.waitForReset", { session: id, wait });

/** Has another agent take over, and shows its session. Without `agent`, the user picks one. */
export async function handOver(session: SessionInfo, agent?: string, model?: string): Promise<void> {
  if (agent) return selectNew(await call("sessions.handoff", { session: session.id, agent, model }));
  const agents = await call("agents.list", { host: session.host });
  const rank = ({ name, missing }: (typeof agents)[number]) => (missing ? 2 : Number(name === session.agent));
  pick(
    "Hand over to",
    agents
      .toSorted((a, b) => rank(a) - rank(b))
      .map(({ name, missing }) => ({
        label: name,
        hint: missing ? "not installed" : name === session.agent ? "afresh, for another model" : undefined,
        run: () => handOver(session, name),
      })),
  );
}

/** Offers the ways to go on above the prompt box, and leads to the other session of a hand-over. */
export function RecoveryBar({ session }: { session: SessionInfo }): ReactNode {
  const { recovery, handedTo, agent } = session;
  if (!recovery)
    return (
      handedTo && (
        <div className="banner recovery">
          <span className="grow">This work was handed over to {handedTo.agent}.</span>
          <Button onClick={() => select(handedTo.id)}>Open that session</Button>
        </div>
      )
    );
  const { state, summary } = recovery;
  return (
    <section className="banner warning recovery" aria-label="Go on">
      <span className="grow">
        {state === "failed" ? `The last turn ${summary === "failed" ? "" : "was "}${summary}.` : `${agent}: ${summary}`}
      </span>
      <Button keys="Alt R" onClick={() => retry(session)}>
        {state === "failed" ? "Retry" : "Retry now"}
      </Button>
      {state !== "failed" && (
        <Button onClick={() => setWaiting(session, state !== "waiting")}>
          {state === "waiting" ? "Stop waiting" : "Wait and go on"}
        </Button>
      )}
      <Button onClick={() => handOver(session)}>Hand over</Button>
    </section>
  );
}

export function HandoverLinks({ session: { handedFrom, handedTo } }: { session: SessionInfo }): ReactNode {
  return Object.entries({ from: handedFrom, to: handedTo }).map(
    ([word, other]) =>
      other && (
        <button key={word} type="button" className="chip" title="Open that session" onClick={() => select(other.id)}>
          {word} {other.agent}
        </button>
      ),
  );
}
