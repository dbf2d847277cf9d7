// Asks a side question, and shows its answer above the prompt box.
import type { ReactNode } from "react";
import { create } from "zustand";
import { messageOf } from "../../src/protocol/errors.ts";
import type { SessionInfo } from "../../src/protocol/sessions.ts";
import { Markdown } from "../code/markdown.tsx";
import { call } from "../daemon/connection.ts";
import { addToDraft } from "../state/drafts.ts";
import { Button } from "../ui/button.tsx";
import { Problem } from "../ui/empty.tsx";

interface Asked {
  question: string;
  answer?: string;
  problem?: string;
}

/** Each session's latest question, by the session's id. */
const useAsked = create<Record<string, Asked | undefined>>(() => ({}));

/** Returns at once, so that the prompt box is free while the agent thinks. */
export function askOnTheSide({ id: session }: SessionInfo, question: string): void {
  if (!question) throw new Error("Write the question after the command, as in: /btw why this library?");
  const asked = { question };
  const settle = (outcome: Partial<Asked>) =>
    useAsked.getState()[session] === asked && useAsked.setState({ [session]: { question, ...outcome } });
  useAsked.setState({ [session]: asked });
  call("sessions.ask", { session, question }).then(
    ({ answer }) => settle({ answer }),
    (error) => settle({ problem: messageOf(error) }),
  );
}

export const sideAnswerOf = (session: string): string | undefined => useAsked.getState()[session]?.answer;

export async function makeSideAnswerPrompt(session: string): Promise<void> {
  await addToDraft(session, sideAnswerOf(session) ?? "");
  useAsked.setState({ [session]: undefined });
}

export function SideQuestion({ session: { id: session, agent } }: { session: SessionInfo }): ReactNode {
  const asked = useAsked((all) => all[session]);
  if (!asked) return null;
  const { question, answer, problem } = asked;
  const isWaiting = !answer && !problem;
  async function close(): Promise<void> {
    useAsked.setState({ [session]: undefined });
    if (isWaiting) await call("sessions.cancelAsk", { session });
  }
  return (
    <section className="side-question" aria-label="Side question">
      <header>
        <strong className="clip grow" title={question}>
          {question}
        </strong>
        {answer && (
          <Button keys="Alt U" onClick={() => makeSideAnswerPrompt(session)}>
            Use as a prompt
          </Button>
        )}
        <Button onClick={close}>{isWaiting ? "Cancel" : "Close"}</Button>
      </header>
      <div aria-live="polite">
        {isWaiting && <p className="dim">Asking {agent} on the side…</p>}
        {answer && <Markdown text={answer} />}
        <Problem text={problem} />
      </div>
    </section>
  );
}
