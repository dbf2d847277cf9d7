// Shows a proposed edit as a diff, on whose lines the user can leave notes.
import type { ReactNode } from "react";
import type { Proposal, Request } from "../../src/protocol/requests.ts";
import { countsOf } from "../../src/protocol/wording.ts";
import { Diff } from "../code/diff.tsx";
import { Counts, Patch } from "../code/output.tsx";
import { useLineNotes } from "./line-notes.tsx";

export interface ProposalProps {
  request: Request;
  proposal: Proposal;
  /** Opens the proposal in the editor. */
  change(): void;
}

export function ProposalDiff({ request, proposal, change }: ProposalProps): ReactNode {
  const { path = "", fixed } = request;
  const notes = useLineNotes(request, proposal);
  return (
    <>
      <div className="proposal">
        <Diff
          path={path}
          before={proposal.before ?? ""}
          after={proposal.after}
          fallback={<Patch text={proposal.patch} />}
          {...notes}
        />
      </div>
      <small>
        <Counts {...countsOf(proposal.patch)} />. Choose a line's number to leave a note.{" "}
        {fixed ? (
          "This patch cannot be changed, because it deletes or moves a file, or its lines fit in several places."
        ) : (
          <button type="button" className="link" onClick={change}>
            Change the proposal
          </button>
        )}
      </small>
    </>
  );
}
