// Shows a proposed edit as a diff, on whose lines the user can leave notes.
import { X } from "lucide-react";
import type { ReactNode } from "react";
import type { Proposal, Request } from "../../src/protocol/requests.ts";
import { countsOf } from "../../src/protocol/wording.ts";
import { Diff } from "../code/diff.tsx";
import { Counts, Patch } from "../code/output.tsx";
import { numbered } from "../code/styled.tsx";
import { type Reply, replies, replyKey, updateReply } from "../state/replies.ts";
import { useStored } from "../state/stored.ts";
import { IconButton } from "../ui/icon-button.tsx";

interface Props {
  request: Request;
  proposal: Proposal;
  /** Opens the proposal in the editor. */
  change(): void;
}

export function ProposalDiff({ request, proposal, change }: Props): ReactNode {
  const { path = "", fixed } = request;
  const { lineNotes } = useStored(replies, replyKey(request));
  const update = (fields: Partial<Reply>) => updateReply(request, fields);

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
          fallback={<Patch text={proposal.patch} />}
          remarks={remarks}
          newRemark={{
            id: replyKey(request),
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
          <button type="button" className="link" onClick={change}>
            Change the proposal
          </button>
        )}
      </small>
    </>
  );
}
