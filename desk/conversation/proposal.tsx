// A proposed edit: its diff with notes on lines, or its text to be changed.
import { X } from "lucide-react";
import type { ReactNode } from "react";
import type { Proposal, Request } from "../../src/protocol/requests.ts";
import { countsOf } from "../../src/protocol/wording.ts";
import { Diff } from "../code/diff.tsx";
import { Counts } from "../code/output.tsx";
import { numbered } from "../code/styled.tsx";
import { call } from "../daemon/connection.ts";
import { amend, keyOf, type Reply, replies, textOf } from "../state/replies.ts";
import { useStored } from "../state/stored.ts";
import { IconButton } from "../ui/icon-button.tsx";

export function ProposalView({ request, proposal }: { request: Request; proposal: Proposal }): ReactNode {
  const { id, path = "", fixed } = request;
  const { lineNotes, edited } = useStored(replies, keyOf(request));
  const update = (fields: Partial<Reply>) => amend(request, fields);

  if (edited) {
    const keep = () =>
      call("requests.revise", { request: id, ...textOf(edited, proposal) }).then(() => update({ edited: undefined }));
    return (
      <>
        <textarea
          className="proposal mono"
          aria-label="The proposed file"
          spellCheck={false}
          value={edited.text}
          onChange={({ target }) => update({ edited: { ...edited, text: target.value } })}
        />
        <div className="bar">
          <button type="button" className="link" onClick={keep}>
            Keep my changes and show the diff
          </button>
          <button type="button" className="link" onClick={() => update({ edited: undefined })}>
            Drop my changes
          </button>
        </div>
      </>
    );
  }

  const remarks = numbered(lineNotes).map(([number, note]) => ({
    ...note,
    id: `${number}`,
    content: (
      <div className="bar">
        <span className="grow verbatim">{note.text}</span>
        <IconButton
          icon={X}
          label="Remove the note"
          onClick={() => update({ lineNotes: lineNotes.filter((other) => other !== note) })}
        />
      </div>
    ),
  }));
  return (
    <>
      <div className="proposal">
        <Diff
          path={path}
          before={proposal.before ?? ""}
          after={proposal.after}
          remarks={remarks}
          newRemark={{
            id: keyOf(request),
            noun: "Note",
            action: "Add the note",
            save: (text, lines) => update({ lineNotes: [...lineNotes, { ...lines, text }] }),
          }}
        />
      </div>
      <small>
        <Counts {...countsOf(proposal.patch)} />. Choose a line's number to leave a note.{" "}
        {fixed ? (
          "This agent cannot take a changed proposal."
        ) : (
          <button
            type="button"
            className="link"
            onClick={() => update({ edited: { text: proposal.after, from: proposal.after } })}
          >
            Change the proposal
          </button>
        )}
      </small>
    </>
  );
}
