// The Review tab. The daemon holds the review, so Neovim and other windows see the same files and comments.

import { CircleCheck, Columns2, Undo2 } from "lucide-react";
import { type ReactNode, useEffect, useState } from "react";
import type { ReviewFile, ReviewState } from "../../../src/protocol/review.ts";
import { counted, describeGap } from "../../../src/protocol/wording.ts";
import { undoRewind } from "../../conversation/rewind.tsx";
import { call, on, tell } from "../../daemon/connection.ts";
import { type Loaded, useAttempt } from "../../daemon/use-call.ts";
import { addToDraft } from "../../state/drafts.ts";
import { lineDrafts } from "../../state/line-drafts.ts";
import { notify } from "../../state/notices.ts";
import { useHost } from "../../state/scope.ts";
import { baseName, useSessions } from "../../state/sessions.ts";
import { useStored, useStoredIds } from "../../state/stored.ts";
import { normalPath, type TabProps, updateTab, updateWorkPanel, workPanels } from "../../state/tabs.ts";
import { Button } from "../../ui/button.tsx";
import { askText } from "../../ui/dialog.tsx";
import { Empty, Problem } from "../../ui/empty.tsx";
import { IconButton } from "../../ui/icon-button.tsx";
import { CommentView, StrayDrafts } from "./comment.tsx";
import { CommitForm, SessionCommitForm } from "./commit-form.tsx";
import { draftsIdOf, FileSection, isUncommitted } from "./file-section.tsx";

const PAGE_FILES = 100;
const OPEN_FILES = 10;
const SOURCES = {
  session: "This session",
  unreviewed: "Unreviewed",
  working: "Working tree",
  staged: "Staged",
  branch: "Branch",
  "commits 1": "Last commit",
  pr: "Pull request",
};

function useReview(session: string, source: string, cwd: string): Loaded<ReviewState> {
  const [attempt, retry] = useAttempt();
  const host = useHost();
  const [loaded, setLoaded] = useState<Loaded<ReviewState> & { source?: string; cwd?: string }>({});
  useEffect(() => {
    if (!attempt) return undefined;
    let stop = () => {};
    let isWanted = true;
    call("review.open", { source: source.split(/\s+/), host, cwd, session, follow: true }).then(
      (data) => {
        if (!isWanted) return;
        setLoaded({ source, cwd, data });
        const unlisten = on(
          "review.changed",
          (changed) => changed.id === data.id && setLoaded({ source, cwd, data: changed }),
        );
        stop = () => {
          unlisten();
          tell("review.close", { review: data.id });
        };
      },
      (error) => {
        retry(error);
        if (isWanted) setLoaded({ source, cwd, error: error.message });
      },
    );
    return () => {
      isWanted = false;
      stop();
    };
  }, [attempt, retry, host, session, source, cwd]);
  return loaded.source === source && loaded.cwd === cwd ? loaded : {};
}

function Files({
  review,
  files,
  split,
  isOnlyFile,
}: {
  review: ReviewState;
  files: ReviewFile[];
  split: boolean;
  isOnlyFile: boolean;
}): ReactNode {
  const { id, comments, uncaptured } = review;
  const [limit, setLimit] = useState(PAGE_FILES);
  const unlistedComments = comments.filter(
    (comment) => !isOnlyFile && !comment.resolved && !files.some(({ path }) => path === comment.path),
  );
  const strayDraftIds = useStoredIds(lineDrafts).filter(
    (draftsId) =>
      draftsId.startsWith(`${id} `) &&
      !review.files.some((file) => draftsId.endsWith(file.path) && draftsIdOf(review, file) === draftsId),
  );
  return (
    <div className="scroll">
      {uncaptured.map(describeGap).map((gap) => (
        <p key={gap} className="banner warning">
          Not captured: {gap}
        </p>
      ))}
      {files.length === 0 && (
        <Empty icon={CircleCheck} title="No changes">
          <p>
            {isOnlyFile ? "This file does not differ" : "Nothing differs"} in “{review.title}”. Choose another source
            above.
          </p>
        </Empty>
      )}
      {files.map(
        (file, index) =>
          index < limit && (
            <FileSection
              key={`${file.staged} ${file.path}`}
              review={review}
              file={file}
              split={split}
              isOnlyFile={isOnlyFile}
              startsOpen={index < OPEN_FILES}
            />
          ),
      )}
      {files.length > limit && (
        <button type="button" className="fold" onClick={() => setLimit(limit * 4)}>
          {counted(files.length - limit, "more file")}
        </button>
      )}
      {unlistedComments.map((comment) => (
        <div key={comment.id} className="remark">
          <code>{comment.path}</code>
          <CommentView review={id} comment={comment} quotesLines />
        </div>
      ))}
      {strayDraftIds.map((draftsId) => (
        <StrayDrafts key={draftsId} id={draftsId} path={draftsId.split(" ").slice(2).join(" ")} />
      ))}
    </div>
  );
}

function stageAll({ id, files }: ReviewState): Promise<unknown> {
  const unstaged = files.filter(({ staged }) => !staged).map(({ path, stamp }) => ({ path, stamp }));
  return call("review.stageFiles", { review: id, files: unstaged });
}

async function keepAll({ id, files }: ReviewState): Promise<void> {
  await call("review.keepFiles", { review: id, files: files.map(({ path, stamp }) => ({ path, stamp })) });
}

/** Puts the open comments in the session's prompt box. Those on unreviewed hunks go to the boxes of their authors. */
async function draftPrompt({ id: review, source }: ReviewState, session: string): Promise<void> {
  if (source.kind !== "unreviewed") return addToDraft(session, await call("review.prompt", { review, session }));
  const prompts = await call("review.promptAuthors", { review });
  for (const prompt of prompts) addToDraft(prompt.session, prompt.text);
  const others = prompts.filter((prompt) => prompt.session !== session).length;
  if (others > 0) notify(`The comments on the lines of ${counted(others, "other session")} are drafted there.`, "info");
}

async function undoDiscard({ id: review }: ReviewState, session: string): Promise<void> {
  if ((await call("review.nextUndo", { review, session })) === "rewind") return undoRewind(session);
  const outcome = await call("review.undo", { review, session });
  // Any other outcome tells where the discarded text is, and must stay until it has been read.
  notify(outcome, outcome.startsWith("Undid") ? "info" : "error");
}

export function ReviewTab({ session, tab }: TabProps): ReactNode {
  const { source = "session" } = tab;
  const { split } = useStored(workPanels, session);
  const { roots = [], cwd = "" } = useSessions(({ byId }) => byId[session]) ?? {};
  const root = (roots.find(({ path }) => path === tab.root) ?? roots[0])?.path;
  const { data: review, error } = useReview(session, source, root ?? cwd);
  const files =
    review?.files.filter(({ path }) => !tab.path || [path, normalPath(`${review.root}/${path}`)].includes(tab.path)) ??
    [];
  const open = review?.comments.filter(({ resolved }) => !resolved).length ?? 0;
  const staged = review?.files.filter((file) => file.staged).length ?? 0;

  const setSource = async (words: string) => updateTab(session, tab.id, { source: words.trim(), path: undefined });
  const askSource = () =>
    askText(
      "Review something else",
      "Such as turn 2, branch main, commit REV, A..B, pr 12, patch FILE or git ARGS",
      source,
      setSource,
    );
  const isUnreviewed = review?.source.kind === "unreviewed";
  const isCommitting = review?.commit?.status === "running";
  return (
    <>
      <div className="bar tools wrap">
        <select
          aria-label="Source"
          value={source}
          onChange={({ target: { value } }) => (value ? setSource(value) : askSource())}
        >
          {Object.entries({ [source]: review?.source.kind === "between" ? review.title : source, ...SOURCES }).map(
            ([words, label]) => (
              <option key={words} value={words}>
                {label}
              </option>
            ),
          )}
          <option value="">Something else…</option>
        </select>
        {roots.length > 1 && review?.source.kind !== "session" && (
          <select
            aria-label="Root"
            value={root}
            onChange={({ target }) => updateTab(session, tab.id, { root: target.value, path: undefined })}
          >
            {roots.map(({ path }) => (
              <option key={path} value={path}>
                {baseName(path)}
              </option>
            ))}
          </select>
        )}
        <small className="grow">
          {review
            ? counted(review.files.length, "file") + (staged > 0 ? `, ${staged} staged` : "")
            : !error && "Loading…"}
        </small>
        {review && files.length < review.files.length && (
          <button type="button" onClick={() => updateTab(session, tab.id, { path: undefined })}>
            Show all files
          </button>
        )}
        {review && !tab.path && isUncommitted(review) && staged < review.files.length && (
          <Button disabled={isCommitting} onClick={() => stageAll(review)}>
            Stage all
          </Button>
        )}
        {review && !tab.path && isUnreviewed && files.length > 0 && (
          <Button onClick={() => keepAll(review)}>Keep all</Button>
        )}
        {review && open > 0 && (
          <Button onClick={() => draftPrompt(review, session)}>Draft a prompt from {counted(open, "comment")}</Button>
        )}
        {review && (
          <IconButton
            icon={Undo2}
            label={isUnreviewed ? "Undo the last keep or revert" : "Undo the last discard"}
            disabled={isCommitting}
            onClick={() => undoDiscard(review, session)}
          />
        )}
        <IconButton
          icon={Columns2}
          label="Split view"
          aria-pressed={split}
          onClick={() => updateWorkPanel(session, { split: !split })}
        />
      </div>
      <Problem
        text={
          error && !root
            ? "This session has no project, so only its own changes can be reviewed."
            : (error ?? review?.problem)
        }
      />
      {review && (
        <Files key={review.id} review={review} files={files} split={split} isOnlyFile={tab.path !== undefined} />
      )}
      {review && isUncommitted(review) && <CommitForm session={session} review={review} />}
      {review?.source.kind === "session" && files.length > 0 && (
        <SessionCommitForm key={review.source.session} session={review.source.session} root={review.root} />
      )}
    </>
  );
}
