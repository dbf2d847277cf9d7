// A request that waits, with every answer that it can take.
import { type KeyboardEvent, type ReactNode, useState } from "react";
import type { Answer, Request } from "../../src/protocol/requests.ts";
import { call } from "../daemon/connection.ts";
import { useCall } from "../daemon/use-call.ts";
import { showLane } from "../state/lanes.ts";
import { amend, keyOf, lineNotesOf, replies, textOf } from "../state/replies.ts";
import { useStored } from "../state/stored.ts";
import { Problem } from "../ui/empty.tsx";
import { ProposalView } from "./proposal.tsx";
import { forgetReply } from "./unsent-replies.tsx";

const HEADINGS: Partial<Record<Request["kind"], string>> = {
  command: "Run this command?",
  trust: "Trust this project's agent settings?",
};

/** The first is the usual one. */
function answersTo(request: Request, typed: string): [label: string, answer: Partial<Answer>][] {
  const { kind, form, options, offers } = request;
  if (kind === "trust")
    return [
      ["Trust them", { allow: true }],
      ["Do not trust them", { allow: false }],
    ];
  if (form === "confirm")
    return [
      ["Yes", { allow: true }],
      ["No", { allow: false }],
    ];
  if (kind === "question") {
    const replies = options?.map((reply) => [reply, reply]) ?? [["Reply", typed]];
    return [
      ...replies.map(([label = "", reply]): [string, Partial<Answer>] => [label, { allow: true, reply }]),
      ["Cancel", { allow: false }],
    ];
  }
  const note = typed.trim() || undefined;
  const all: [string | undefined, Partial<Answer>][] = [
    [kind === "edit" ? "Accept" : "Allow once", { allow: true, note }],
    [`${kind === "edit" ? "Reject" : "Deny"}${note ? " with the note" : ""}`, { allow: false, note }],
    [offers?.session && `Allow ${offers.session} for this session`, { allow: true, note, scope: "session" }],
    [offers?.project && `Always allow ${offers.project} in this project`, { allow: true, note, scope: "project" }],
  ];
  return all.flatMap(([label, answer]) => (label ? [[label, answer]] : []));
}

/** With a new `version`, another client may have changed the proposal. */
export function RequestCard({ request, version }: { request: Request; version?: number }): ReactNode {
  const { id, kind, title, detail, form, reasons, warning, sandbox, problem } = request;
  const key = keyOf(request);
  const typed = useStored(replies, key).note;
  const [isBusy, setBusy] = useState(false);
  const proposal = useCall("requests.proposal", kind === "edit" && { request: id }, `${version} ${problem}`);
  const heading = HEADINGS[kind] ?? title;
  const label = kind === "question" ? "Reply" : "Note for the agent";
  const takesText = kind === "question" ? form === "input" || form === "editor" : kind !== "trust";

  async function send(answer: Partial<Answer>): Promise<void> {
    const { edited } = replies.get(key);
    const lineNotes = lineNotesOf(key);
    const note = answer.note || undefined;
    const accepted = answer.allow &&
      proposal.data && { shown: proposal.data.after, ...(edited && textOf(edited, proposal.data)) };
    const isByKeyboard =
      document.querySelector(".request:focus-visible, .request :focus-visible") && matchMedia("(hover)").matches;
    setBusy(true);
    await call("requests.answer", { request: id, allow: false, lineNotes, ...accepted, ...answer, note }).finally(() =>
      setBusy(false),
    );
    forgetReply(key);
    if (isByKeyboard) showLane("conversation", true);
  }

  const answers = answersTo(request, typed);
  const isReady = !isBusy && (kind !== "edit" || proposal.data !== undefined);
  function press({ key: pressed, ctrlKey, metaKey, target }: KeyboardEvent): void {
    const isInLineNote = (target as Element).closest("form");
    if (pressed === "Enter" && (ctrlKey || metaKey) && isReady && !isInLineNote && answers[0]) void send(answers[0][1]);
  }

  return (
    <section className="request" aria-label={heading} tabIndex={-1} onKeyDown={press}>
      <h2>{heading}</h2>
      {detail && <pre className="output command">{detail}</pre>}
      {proposal.data && <ProposalView request={request} proposal={proposal.data} />}
      {reasons?.map((reason) => (
        <p key={reason} className="verbatim">
          {reason}
        </p>
      ))}
      {sandbox && <p className="dim">{sandbox}</p>}
      {warning && <p className="banner warning">{warning}</p>}
      <Problem text={problem ?? proposal.error} />
      {takesText && (
        <textarea
          aria-label={label}
          placeholder={label}
          value={typed}
          onChange={({ target }) => amend(request, { note: target.value })}
        />
      )}
      <div className="bar wrap">
        {answers.map(([text, answer], index) => (
          <button
            key={text}
            type="button"
            className={index === 0 ? "primary" : ""}
            title={index === 0 ? "Ctrl Enter" : undefined}
            disabled={answer.allow ? !isReady : isBusy}
            onClick={() => send(answer)}
          >
            {text}
          </button>
        ))}
      </div>
    </section>
  );
}
