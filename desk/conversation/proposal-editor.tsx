// Lets the user change a proposed file or plan before accepting it.
import { lazy, type ReactNode, Suspense } from "react";
import type { Proposal, Request } from "../../src/protocol/requests.ts";
import { type Edited, reviseProposal, updateReply, versionOf } from "../state/replies.ts";
import { Boundary } from "../ui/boundary.tsx";
import { Button } from "../ui/button.tsx";

const CodeEditor = lazy(() => import("../code/editor.tsx"));

interface Props {
  request: Request;
  proposal: Proposal;
  edited: Edited;
  takesFocus: boolean;
  /** While an answer is on its way, the daemon may change the proposal because of that answer. */
  isAnswering: boolean;
}

export function ProposalEditor({ request, proposal, edited, takesFocus, isAnswering }: Props): ReactNode {
  const { text, state } = versionOf(edited, proposal);
  const isPlan = request.kind === "plan";
  const view = isPlan ? "plan" : "diff";
  const isOutdated = state === "outdated";
  const change = (typed: string) =>
    updateReply(request, { edited: { text: typed, from: isOutdated ? edited.from : proposal.after } });
  const close = () => updateReply(request, { edited: undefined });
  async function keep(): Promise<void> {
    if (state !== "unchanged") await reviseProposal(request, text, proposal);
    close();
  }
  return (
    <>
      <Boundary>
        <Suspense fallback={<p className="dim">Loading the editor…</p>}>
          <CodeEditor
            label={isPlan ? "The plan" : "The proposed file"}
            path={isPlan ? "plan.md" : (request.path ?? "")}
            original={isPlan ? `${request.detail.trimEnd()}\n` : (proposal.before ?? "")}
            text={text}
            change={change}
            takesFocus={takesFocus}
          />
        </Suspense>
      </Boundary>
      {isOutdated && !isAnswering && (
        <p className="banner warning">
          The proposal was changed elsewhere after you began. Drop your changes to see it, or keep them in its place.
        </p>
      )}
      <div className="bar wrap editor-actions">
        <Button className="link" onClick={keep}>
          {state === "unchanged" ? `Show the ${view}` : `Keep my changes and show the ${view}`}
        </Button>
        {state !== "unchanged" && (
          <Button className="link" onClick={close}>
            Drop my changes
          </Button>
        )}
        <small className="actions wide">Esc and then Tab leaves the editor</small>
      </div>
    </>
  );
}
