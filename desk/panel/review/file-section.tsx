// Shows one file of a review. Its diff is fetched when the section is opened.
import { Check, ChevronRight, Minus, Plus, SquareArrowOutUpRight, Trash2, Undo2 } from "lucide-react";
import { type ReactNode, useState } from "react";
import { imageTypeOf } from "../../../src/protocol/image-types.ts";
import type { Hunk, ReviewFile, ReviewState } from "../../../src/protocol/review.ts";
import { Diff } from "../../code/diff.tsx";
import { Counts } from "../../code/output.tsx";
import { call } from "../../daemon/connection.ts";
import { useCall } from "../../daemon/use-call.ts";
import { lineDrafts } from "../../state/line-drafts.ts";
import { useSessions } from "../../state/sessions.ts";
import { useStored } from "../../state/stored.ts";
import { previewFile } from "../../state/tabs.ts";
import { confirm } from "../../ui/dialog.tsx";
import { Problem } from "../../ui/empty.tsx";
import { IconButton } from "../../ui/icon-button.tsx";
import { Path } from "../../ui/path.tsx";
import { Picture } from "../picture.tsx";
import { CommentView } from "./comment.tsx";

const LONG_DIFF_LINES = 400;

export const isUncommitted = ({ source }: ReviewState): boolean =>
  source.kind === "worktree" || source.kind === "staged";

/**
 * Names the place where a file's unsent comments are kept. It stays the same when the whole file is staged or unstaged.
 */
export function draftsIdOf({ id, files }: ReviewState, { path, staged }: ReviewFile): string {
  const isSecondPart = staged && files.some((other) => other.path === path && !other.staged);
  return `${id} ${isSecondPart ? "staged" : "file"} ${path}`;
}

interface FileProps {
  review: ReviewState;
  file: ReviewFile;
}

/** Shows the buttons for a file or a hunk. They send its stamp or version, so the daemon refuses if it has changed. */
function Actions({ review, file: { path, staged, stamp }, hunk }: FileProps & { hunk?: Hunk }): ReactNode {
  const part = { review: review.id, path, staged, stamp, hunk };
  const isCommitting = review.commit?.status === "running";
  const what = hunk ? `the change at line ${hunk.after.start} of ${path}` : path;
  if (review.source.kind === "unreviewed")
    return (
      <>
        <IconButton shifts icon={Check} label={`Keep ${what}`} onClick={() => call("review.keep", part)} />
        <IconButton shifts icon={Undo2} label={`Revert ${what}`} onClick={() => call("review.revert", part)} />
      </>
    );
  const discard = () =>
    confirm(`Discard ${what}?`, "A copy is kept, so this can be undone.", "Discard", () => call("review.revert", part));
  return (
    <>
      {isUncommitted(review) && (
        <IconButton
          shifts
          icon={staged ? Minus : Plus}
          label={`${staged ? "Unstage" : "Stage"} ${what}`}
          disabled={isCommitting}
          onClick={() => call("review.stage", part)}
        />
      )}
      {(review.source.kind === "session" || (isUncommitted(review) && !staged)) && (
        <IconButton shifts icon={Trash2} label={`Discard ${what}`} disabled={isCommitting} onClick={discard} />
      )}
    </>
  );
}

function Pictures({ review, file, mimeType }: FileProps & { mimeType: string }): ReactNode {
  const { path, oldPath = path, staged, stamp, size } = file;
  const { data, error } = useCall("review.images", { review: review.id, path, staged }, stamp);
  if (!data) return <Problem text={error} />;
  if (!data.before && !data.after) return <p className="banner">{size}</p>;
  const oldType = imageTypeOf(oldPath) ?? mimeType;
  return (
    <div className="pictures">
      {data.before && <Picture base64={data.before} mimeType={oldType} heading="Before" label={`${oldPath}, before`} />}
      {data.after && <Picture base64={data.after} mimeType={mimeType} heading="After" label={`${path}, after`} />}
    </div>
  );
}

function Changes({ review, file, split }: FileProps & { split: boolean }): ReactNode {
  const { path, staged, stamp } = file;
  const ref = { review: review.id, path, staged };
  const { data, error } = useCall("review.file", !file.binary && ref, stamp);
  const comments = review.comments.filter((each) => each.path === path && Boolean(each.staged) === Boolean(staged));
  const remarks = comments
    .filter(({ outdated }) => !outdated)
    .map((each) => ({ ...each, content: <CommentView review={review.id} comment={each} /> }));
  const imageType = file.link || file.summarised ? undefined : imageTypeOf(path);
  const hasHunks =
    review.source.kind === "unreviewed"
      ? ["modified", "renamed"].includes(file.status)
      : file.status === "modified" && (isUncommitted(review) || review.source.kind === "session");
  return (
    <>
      <Problem text={error} />
      {imageType && <Pictures review={review} file={file} mimeType={imageType} />}
      {((file.binary && !imageType) || data?.note) && <p className="banner">{data?.note ?? file.size}</p>}
      {comments
        .filter(({ outdated }) => outdated)
        .map((each) => (
          <div key={each.id} className="remark">
            <CommentView review={review.id} comment={each} quotesLines />
          </div>
        ))}
      {data && file.summarised && <pre className="output">{data.after}</pre>}
      {data && !file.summarised && (
        <Diff
          {...data}
          path={path}
          split={split}
          remarks={remarks}
          actionsOf={
            hasHunks
              ? (change) => <Actions review={review} file={file} hunk={{ ...change, version: data.version }} />
              : undefined
          }
          newRemark={{
            id: draftsIdOf(review, file),
            noun: "Comment",
            action: "Comment",
            save: (text, lines, shown) => call("review.comment", { ...ref, ...lines, text, shown }),
          }}
        />
      )}
    </>
  );
}

export function FileSection({
  review,
  file,
  split,
  isOnlyFile,
  startsOpen,
}: FileProps & { split: boolean; isOnlyFile: boolean; startsOpen: boolean }): ReactNode {
  const {
    path,
    oldPath,
    status,
    staged,
    viewed = false,
    added,
    removed,
    large,
    binary,
    size,
    mode,
    uncertain,
    unmerged,
    summarised,
  } = file;
  const [chosen, setChosen] = useState<boolean>();
  const session = useSessions(({ current }) => current ?? "");
  const hasDrafts = useStored(lineDrafts, draftsIdOf(review, file)).length > 0;
  // This is state, so that the section stays open once the comment has been sent.
  if (hasDrafts && chosen === undefined && !viewed) setChosen(true);
  const isOpen =
    chosen ?? (!viewed && (isOnlyFile || (startsOpen && !large && !summarised && added + removed <= LONG_DIFF_LINES)));
  function mark(): Promise<unknown> {
    setChosen(hasDrafts ? viewed : undefined);
    return call("review.view", { review: review.id, path, staged, viewed: !viewed });
  }
  const remarks = [staged && "staged", unmerged && "conflict", uncertain && "uncertain", mode && `mode ${mode}`];
  return (
    <section className="review-file" aria-label={staged ? `${path}, staged` : path}>
      <header className="bar">
        <button type="button" className="quiet toggle grow" aria-expanded={isOpen} onClick={() => setChosen(!isOpen)}>
          <ChevronRight className="chevron" />
          <span className={`badge ${status}`} role="img" aria-label={status}>
            {status[0]?.toUpperCase()}
          </span>
          <Path path={oldPath ? `${oldPath} → ${path}` : path} />
        </button>
        {remarks.map(
          (text) =>
            text && (
              <span key={text} className="chip">
                {text}
              </span>
            ),
        )}
        {binary || large || summarised ? <small>{size}</small> : <Counts added={added} removed={removed} />}
        <label className="check">
          <input type="checkbox" checked={viewed} onChange={mark} />
          <small>Viewed</small>
        </label>
        {status !== "deleted" && !summarised && (
          <IconButton
            icon={SquareArrowOutUpRight}
            label={`Open ${path}`}
            onClick={() => previewFile(session, `${review.root}/${path}`)}
          />
        )}
        <Actions review={review} file={file} />
      </header>
      {isOpen && <Changes review={review} file={file} split={split} />}
    </section>
  );
}
