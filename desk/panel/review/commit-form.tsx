// The commit message, and what git and its hooks said about the last commit. The daemon holds the commit's state, so
// every window shows it, also after a reload.

import { X } from "lucide-react";
import { type ReactNode, useEffect, useState } from "react";
import type { SessionCommit } from "../../../src/protocol/commit.ts";
import { ErrorCode, messageOf } from "../../../src/protocol/errors.ts";
import type { Params } from "../../../src/protocol/methods.ts";
import type { CommitAttempt, ReviewState } from "../../../src/protocol/review.ts";
import { counted } from "../../../src/protocol/wording.ts";
import { Output } from "../../code/output.tsx";
import { RemarkFields, unsentTexts } from "../../code/remark-form.tsx";
import { call } from "../../daemon/connection.ts";
import { notify } from "../../state/notices.ts";
import { useHost } from "../../state/scope.ts";
import { Stored, useStored } from "../../state/stored.ts";
import { Button } from "../../ui/button.tsx";
import { CopyButton } from "../../ui/copy.tsx";
import { IconButton } from "../../ui/icon-button.tsx";

/**
 * For each repository, the time of the last commit whose output was dismissed, and of the last whose message was
 * cleared.
 */
const dismissedCommits = new Stored("dismissed-commit", 0);
const clearedCommits = new Stored("cleared-commit", 0);

/** Returns the key under which the browser keeps things for a repository. Another machine may have the same path. */
function useRepositoryKey(root: string): string {
  const host = useHost();
  return host ? `${host}:${root}` : root;
}

function CommitOutput({ root, commit: { at, status, output } }: { root: string; commit: CommitAttempt }): ReactNode {
  const repository = useRepositoryKey(root);
  const isDismissed = useStored(dismissedCommits, repository) === at;
  if (!output || isDismissed) return null;
  const hasFailed = status === "failed";
  return (
    <div className="commit-output">
      <div className={`bar banner${hasFailed ? " error" : ""}`}>
        <span role={hasFailed ? "alert" : "status"}>
          {hasFailed ? "Nothing was committed." : "The commit was made. Its hooks printed this:"}
        </span>
        <CopyButton label="Copy the output" text={output} />
        <IconButton icon={X} label="Dismiss the output" onClick={() => dismissedCommits.set(at, repository)} />
      </div>
      <div className="scroll">
        <Output text={output} />
      </div>
    </div>
  );
}

/** Adds the agent's draft below whatever the text box `textId` holds. */
function DraftButton({ textId, params }: { textId: string; params: Params<"commit.draft"> }): ReactNode {
  const host = useHost();
  async function draft(): Promise<void> {
    const drafted = await call("commit.draft", { ...params, host });
    unsentTexts.set(`${unsentTexts.get(textId)}\n${drafted}`.trimStart(), textId);
  }
  return <Button onClick={draft}>Draft a message</Button>;
}

/** Commits one session's lines. It asks what that would hold only when opened, because the answer takes git a while. */
export function SessionCommitForm({ session, root }: { session: string; root: string }): ReactNode {
  const textId = `commit ${session}`;
  const message = useStored(unsentTexts, textId);
  const [preview, setPreview] = useState<SessionCommit>();
  const [attempt, setAttempt] = useState<CommitAttempt>();

  async function submit(): Promise<void> {
    const report = (status: CommitAttempt["status"], output = "") =>
      setAttempt({ at: Date.now(), message, status, output });
    try {
      const result = await call("commit.session", { session, message });
      report("made", result.output);
      setPreview(result.commit ? undefined : result);
      if (!result.commit) return;
      unsentTexts.set("", textId);
      notify(`Committed ${result.commit.slice(0, 7)}`);
    } catch (error) {
      report("failed", messageOf(error));
    }
  }
  return (
    <>
      {attempt && <CommitOutput root={root} commit={attempt} />}
      {preview && (
        <div className="commit-output scroll">
          <Output text={preview.summary.join("\n")} />
        </div>
      )}
      {preview?.conflicts.length === 0 ? (
        <RemarkFields
          label="Commit message"
          action={`Commit ${counted(preview.files.length, "file")}`}
          text={message}
          setText={(typed) => unsentTexts.set(typed, textId)}
          submit={submit}
          cancel={() => setPreview(undefined)}
        >
          <DraftButton textId={textId} params={{ session }} />
        </RemarkFields>
      ) : (
        <div className="bar">
          <Button onClick={() => call("commit.session", { session }).then(setPreview)}>
            Commit this session's work…
          </Button>
        </div>
      )}
    </>
  );
}

export function CommitForm({
  session,
  review: { id, root, files, commit },
}: {
  session: string;
  review: ReviewState;
}): ReactNode {
  const repository = useRepositoryKey(root);
  const textId = `commit ${repository}`;
  const message = useStored(unsentTexts, textId);
  const staged = files.filter((file) => file.staged).length;
  const isRunning = commit?.status === "running";

  useEffect(() => {
    if (commit?.status !== "made" || clearedCommits.get(repository) === commit.at) return;
    clearedCommits.set(commit.at, repository);
    if (unsentTexts.get(textId).trim() === commit.message) unsentTexts.set("", textId);
  }, [commit, repository, textId]);

  const submit = () =>
    call("review.commit", { review: id, message }).then(
      (made) => notify(`Committed ${made}`),
      // A refusal is part of the review's state, and `CommitOutput` shows it.
      (error) => error.code === ErrorCode.refused || Promise.reject(error),
    );
  return (
    <>
      {commit && <CommitOutput root={root} commit={commit} />}
      {(staged > 0 || isRunning) && (
        <RemarkFields
          label="Commit message"
          action={isRunning ? "Committing…" : `Commit ${counted(staged, "file")}`}
          isBusy={isRunning}
          text={isRunning ? commit.message : message}
          setText={(typed) => unsentTexts.set(typed, textId)}
          submit={submit}
        >
          <DraftButton textId={textId} params={{ session, staged: root }} />
        </RemarkFields>
      )}
    </>
  );
}
