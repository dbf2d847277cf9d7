// Shows one comment of a review, and unsent comments whose file has left the review.
import { Check, Pencil, Trash2 } from "lucide-react";
import { type ReactNode, useState } from "react";
import type { Comment } from "../../../src/protocol/review.ts";
import { RemarkForm, unsentTexts } from "../../code/remark-form.tsx";
import { describeLines } from "../../code/selection.tsx";
import { call } from "../../daemon/connection.ts";
import { lineDrafts, storeDraft } from "../../state/line-drafts.ts";
import { useStored } from "../../state/stored.ts";
import { CopyButton } from "../../ui/copy.tsx";
import { confirm } from "../../ui/dialog.tsx";
import { IconButton } from "../../ui/icon-button.tsx";

/** Shows a comment with its buttons. `quotesLines` is for a comment that is not shown under its lines. */
export function CommentView({
  review,
  comment,
  quotesLines,
}: {
  review: string;
  comment: Comment;
  quotesLines?: boolean;
}): ReactNode {
  const { id, author, text, resolved, outdated, reply, quote } = comment;
  const [isEditing, setEditing] = useState(unsentTexts.get(id) !== "");
  const ref = { review, comment: id };
  function edit(): void {
    unsentTexts.set(text, id);
    setEditing(true);
  }
  if (isEditing)
    return (
      <RemarkForm
        id={id}
        label="Comment"
        action="Save"
        close={() => setEditing(false)}
        save={(changed) => call("review.amend", { ...ref, text: changed })}
      />
    );
  return (
    <div className={resolved ? "dim" : ""}>
      <div className="bar">
        <small className="grow">
          {author === "agent" ? "The agent" : "You"}, on {describeLines(comment)}
          {outdated && " · outdated"}
          {resolved && " · resolved"}
        </small>
        <IconButton
          shifts
          icon={Check}
          label="Resolved"
          aria-pressed={resolved}
          onClick={() => call("review.amend", { ...ref, resolved: !resolved })}
        />
        <IconButton icon={Pencil} label="Edit the comment" onClick={edit} />
        <IconButton
          shifts
          icon={Trash2}
          label="Delete the comment"
          onClick={() => confirm("Delete the comment?", text, "Delete", () => call("review.uncomment", ref))}
        />
      </div>
      {quotesLines && <pre className="output">{quote}</pre>}
      <p className="verbatim">{text}</p>
      {reply && <p className="verbatim">↳ {reply}</p>}
    </div>
  );
}

/** Shows the unsent comments on a file that no longer differs, so that their text can still be copied. */
export function StrayDrafts({ id, path }: { id: string; path: string }): ReactNode {
  return useStored(lineDrafts, id).map((draft) => (
    <div key={draft.key} className="remark">
      <div className="bar">
        <small className="grow clip">
          Not sent, on {describeLines(draft)} of {path}, which has left this review
        </small>
        <CopyButton label="Copy the unsent comment" text={draft.text} />
        <IconButton
          shifts
          icon={Trash2}
          label="Delete the unsent comment"
          onClick={() => storeDraft(id, { ...draft, text: "" })}
        />
      </div>
      <pre className="output">{draft.quote.join("\n")}</pre>
      <p className="verbatim">{draft.text}</p>
    </div>
  ));
}
