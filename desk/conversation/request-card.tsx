// The card of a request that waits for the user.

import { type KeyboardEvent, type ReactNode, useState } from "react";
import { messageOf } from "../../src/protocol/errors.ts";
import type { Request } from "../../src/protocol/requests.ts";
import type { Preset } from "../../src/protocol/sessions.ts";
import { withMarks } from "../code/invisible.ts";
import { useCall } from "../daemon/use-call.ts";
import { PRESETS } from "../sessions/actions.tsx";
import { HostChip } from "../sessions/hosts.tsx";
import { isPhone, showLane } from "../state/lanes.ts";
import { lineDrafts } from "../state/line-drafts.ts";
import { answerRequest, answersOf, lineNotesOf, replies, replyKey, updateReply, versionOf } from "../state/replies.ts";
import { useUnreachable } from "../state/scope.ts";
import { useSessions, withTilde } from "../state/sessions.ts";
import { useStored } from "../state/stored.ts";
import { useAction } from "../ui/action.tsx";
import { Button } from "../ui/button.tsx";
import { coolDown, useCoolingDown } from "../ui/cooldown.ts";
import { Problem } from "../ui/empty.tsx";
import { type Offer, offersFor } from "./answers.ts";
import { ProposalDiff } from "./proposal-diff.tsx";
import { ProposalEditor } from "./proposal-editor.tsx";
import { ProposedPlan } from "./proposed-plan.tsx";
import { Questions } from "./questions.tsx";

const HEADINGS: Partial<Record<Request["kind"], string>> = {
  command: "Run this command?",
  plan: "Carry out this plan?",
  trust: "Trust this project's agent settings?",
};

function PresetChoice({ request, preset }: { request: Request; preset: Preset }): ReactNode {
  const usable = Object.entries(PRESETS).filter(([value]) => value !== "read-only");
  return (
    <label className="bar wrap">
      Carry it out with the preset
      <select value={preset} onChange={({ target }) => updateReply(request, { preset: target.value as Preset })}>
        {usable.map(([value, label]) => (
          <option key={value} value={value}>
            {label}
          </option>
        ))}
      </select>
    </label>
  );
}

/** A new `version` makes the card fetch its proposal again, which another client may have changed. */
export function RequestCard({ request, version }: { request: Request; version?: number }): ReactNode {
  const { id, kind, title, detail, form, reasons, warning, sandbox, problem, batch, input, cwd, questions } = request;
  const key = replyKey(request);
  const stored = useStored(replies, key);
  const { note, reply, edited } = stored;
  const sessionPreset = useSessions(({ byId }) => byId[request.session]?.preset ?? "ask");
  const preset = stored.preset ?? (sessionPreset === "read-only" ? "ask" : sessionPreset);
  useStored(lineDrafts, key);
  const [answering, isCoolingDown] = [useAction(), useCoolingDown()];
  const [chosen, setChosen] = useState<string>();
  const [error, setError] = useState<string>();
  const [hasOpenedEditor, setOpenedEditor] = useState(false);
  const unreachable = useUnreachable(request.session);
  const hasProposal = kind === "edit" || kind === "plan";
  const loaded = useCall("requests.proposal", hasProposal && { request: id }, `${version} ${problem}`);
  const proposal = loaded.data;

  const usual = kind === "trust" && request.path ? "Trust this project's commands?" : HEADINGS[kind];
  const heading = request.destination ? `Let this command connect to ${request.destination}?` : (usual ?? title);
  const ProposalView = kind === "plan" ? ProposedPlan : ProposalDiff;
  const takesReply = !questions && (form === "input" || form === "editor");
  // The detail of an `editor` question is the text to start from, and that of an `input` question is its placeholder.
  const text = takesReply ? (reply ?? (form === "editor" ? detail : "")) : note;
  const label = takesReply ? "Reply" : "Note for the agent";
  const { state = "unchanged" } = edited && proposal ? versionOf(edited, proposal) : {};
  const offers = offersFor(request, {
    text,
    hasLineNotes: lineNotesOf(key).length > 0,
    hasChanges: state !== "unchanged",
    replies: answersOf(request, stored).map(({ choices, text: own }) => ({ choices, text: own })),
    preset,
  });
  const canAllow = !hasProposal || (proposal !== undefined && state !== "outdated");
  const canGive = ({ answer }: Offer) => !isCoolingDown && !unreachable && (canAllow || !answer.allow);

  async function give({ label: given, answer }: Offer): Promise<void> {
    setChosen(given);
    setError(undefined);
    try {
      await answerRequest(request, answer, proposal);
    } catch (cause) {
      if (!useSessions.getState().requests.some((other) => other.id === id)) throw cause;
      return setError(messageOf(cause));
    }
    coolDown();
    if (!isPhone()) showLane("conversation", true);
  }

  function press({ key: pressed, ctrlKey, metaKey, repeat, target, defaultPrevented }: KeyboardEvent): void {
    // The form of a line note and the search box of the editor have their own uses for the key.
    const isTaken = defaultPrevented || (target as Element).closest("form");
    const offer = offers.find(({ hasKey }) => hasKey);
    if (pressed === "Enter" && (ctrlKey || metaKey) && !repeat && !isTaken && offer && canGive(offer))
      void answering.run(() => give(offer));
  }

  function openEditor(from: string): void {
    setOpenedEditor(true);
    updateReply(request, { edited: { text: from, from } });
  }

  return (
    <section className="request" data-request={id} aria-label={heading} tabIndex={-1} onKeyDown={press}>
      <header className="bar">
        <HostChip host={request.host} />
        <h2 className="grow verbatim">{withMarks(heading)}</h2>
        {batch && (
          <span className="chip">
            {batch.index} of {batch.total}
          </span>
        )}
      </header>
      {detail && kind !== "question" && kind !== "plan" && <pre className="output command">{withMarks(detail)}</pre>}
      {cwd && (
        <p>
          It runs in <code className="path">{withMarks(withTilde(cwd, request.host))}</code>
        </p>
      )}
      {questions && <Questions request={request} />}
      {detail && kind === "question" && !takesReply && !questions && <p className="verbatim">{withMarks(detail)}</p>}
      {proposal && edited && (
        <ProposalEditor
          request={request}
          proposal={proposal}
          edited={edited}
          takesFocus={hasOpenedEditor}
          isAnswering={answering.isBusy}
        />
      )}
      {proposal && !edited && (
        <ProposalView request={request} proposal={proposal} change={() => openEditor(proposal.after)} />
      )}
      {input && input !== detail && (
        <>
          <small>All the arguments that the agent sent:</small>
          <pre className="output">{withMarks(input)}</pre>
        </>
      )}
      {reasons?.map((reason) => (
        <p key={reason} className="verbatim">
          {withMarks(reason)}
        </p>
      ))}
      {sandbox && <p className="dim">{sandbox}</p>}
      {warning && <p className="banner warning">{withMarks(warning)}</p>}
      {unreachable && <p className="dim">You can answer once {request.host} is back. What you write here is kept.</p>}
      <Problem text={error ?? problem ?? loaded.error} />
      {(kind === "question" ? takesReply : kind !== "trust") && (
        <textarea
          aria-label={label}
          placeholder={(form === "input" && detail) || label}
          value={text}
          onChange={({ target }) => updateReply(request, takesReply ? { reply: target.value } : { note: target.value })}
        />
      )}
      {kind === "plan" && <PresetChoice request={request} preset={preset} />}
      <div className="bar wrap answers">
        {offers.map((offer) => (
          <Button
            key={`${offer.answer.allow} ${offer.label}`}
            className={offer.hasKey ? "primary" : ""}
            keys={offer.hasKey ? "Ctrl Enter" : undefined}
            disabled={!canGive(offer)}
            action={{ ...answering, isBusy: answering.isBusy && offer.label === chosen }}
            onClick={() => give(offer)}
          >
            {withMarks(offer.label)}
          </Button>
        ))}
      </div>
    </section>
  );
}
