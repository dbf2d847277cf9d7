// The dialogs that open a pull request, once the user has seen its title and body, and that bring its feedback back.
import { type ReactNode, useEffect, useState } from "react";
import { messageOf } from "../../src/protocol/errors.ts";
import type { PullRequestPlan } from "../../src/protocol/pull-requests.ts";
import { unsentTexts } from "../code/remark-form.tsx";
import { call } from "../daemon/connection.ts";
import { useCall } from "../daemon/use-call.ts";
import { notify } from "../state/notices.ts";
import { useStored } from "../state/stored.ts";
import { Button } from "../ui/button.tsx";
import { DialogForm, showDialog } from "../ui/dialog.tsx";
import { Problem } from "../ui/empty.tsx";

const titleId = (session: string) => `pull request title ${session}`;
const bodyId = (session: string) => `pull request body ${session}`;

/** The texts outlive the dialog. The agent drafts only into empty fields, so nothing typed is lost. */
function Message({ session, isForCommit }: { session: string; isForCommit: boolean }): ReactNode {
  const [title, body] = [useStored(unsentTexts, titleId(session)), useStored(unsentTexts, bodyId(session))];
  const [isDrafting, setIsDrafting] = useState(title === "");
  const [error, setError] = useState<string>();
  useEffect(() => {
    if (!isDrafting) return;
    const fill = (text: string, id: string) => unsentTexts.get(id) || unsentTexts.set(text, id);
    call("pr.draft", { session })
      .then((drafted) => [fill(drafted.title, titleId(session)), fill(drafted.body, bodyId(session))])
      .catch((cause) => setError(messageOf(cause)))
      .finally(() => setIsDrafting(false));
  }, [isDrafting, session]);
  const placeholder = isDrafting ? "The agent is drafting…" : "";
  return (
    <>
      <label>
        {isForCommit ? "Commit subject" : "Title"}
        <input
          value={title}
          placeholder={placeholder}
          required
          onChange={({ target }) => unsentTexts.set(target.value, titleId(session))}
        />
      </label>
      <label>
        Body
        <textarea
          value={body}
          placeholder={placeholder}
          rows={8}
          onChange={({ target }) => unsentTexts.set(target.value, bodyId(session))}
        />
      </label>
      <Problem text={error} />
    </>
  );
}

function PullRequestForm({ session }: { session: string }): ReactNode {
  const [attempts, setAttempts] = useState(0);
  const { data: plan, error } = useCall("pr.plan", { session }, attempts);
  const needsMessage = plan && (!plan.url || plan.files.length > 0);

  async function open(field: (name: string) => string): Promise<void> {
    const { stamp, branch } = plan as PullRequestPlan;
    const [title, body] = needsMessage
      ? [unsentTexts.get(titleId(session)), unsentTexts.get(bodyId(session))]
      : [branch, ""];
    const { url, created } = await call("pr.open", { session, stamp, title, body, draft: field("draft") !== "" }).catch(
      (cause) => {
        setAttempts(attempts + 1);
        throw cause;
      },
    );
    for (const id of [titleId(session), bodyId(session)]) unsentTexts.set("", id);
    notify(`${created ? "Opened" : "Pushed to"} ${url}`);
  }
  return (
    <DialogForm action={plan?.url ? "Push" : "Push and open"} disabled={!plan} submit={open}>
      <Problem text={error} />
      {!error && <pre className="output plan">{plan?.summary.join("\n") ?? "Asking GitHub…"}</pre>}
      {needsMessage && <Message session={session} isForCommit={Boolean(plan.url)} />}
      {plan?.url && (
        <p>
          <Button onClick={() => showFeedback(session)}>Fetch its failed checks and comments</Button>
        </p>
      )}
      {plan && !plan.url && (
        <label className="check">
          <input type="checkbox" name="draft" />
          Open it as a draft
        </label>
      )}
    </DialogForm>
  );
}

function FeedbackForm({ session }: { session: string }): ReactNode {
  const { data, error } = useCall("pr.feedback", { session });
  const text = data?.prompt ?? "";
  const shown = data ? text || "The pull request has no failed check and no open comment." : "Asking GitHub…";
  return (
    <DialogForm action="Send to the agent" disabled={!text} submit={() => call("sessions.prompt", { session, text })}>
      <Problem text={error} />
      {!error && <pre className="output plan">{shown}</pre>}
    </DialogForm>
  );
}

export function showPullRequest(session: string): void {
  showDialog("Pull request", <PullRequestForm session={session} />);
}

export function showFeedback(session: string): void {
  showDialog("Failed checks and comments", <FeedbackForm session={session} />);
}
