// Works out what a local session's row shows beyond the session's own info.
import type { ChangeLog } from "../../changes/change-log.ts";
import type { WorktreeStatuses } from "../../changes/worktrees/statuses.ts";
import type { FeedEntry } from "../../protocol/feed.ts";
import type { Launch, SessionInfo } from "../../protocol/sessions.ts";
import { toolVerb } from "../../protocol/wording.ts";
import type { Requests } from "../../sessions/requests.ts";
import type { Session } from "../../sessions/session.ts";
import type { Sessions } from "../../sessions/sessions.ts";
import { headline } from "../../transcript/lines.ts";
import { groupOfLocal } from "./groups.ts";

export interface OverviewParts {
  sessions: Sessions;
  requests: Requests;
  changeLog: ChangeLog;
  worktrees: WorktreeStatuses;
}

function stepOf(session: Session, { id, status, activity }: SessionInfo, requests: Requests): string | undefined {
  if (status === "attention") return requests.list(id)[0]?.title;
  if (status !== "working" || activity) return activity;
  const { history } = session;
  const blocks = history.blocks(history.turns);
  const todo = blocks.find((block) => block.kind === "todos")?.items.find((item) => item.status === "in_progress");
  if (todo) return headline(todo.text, 80);
  const last = blocks.at(-1);
  if (last?.kind === "tool" && last.status === "running") return `${toolVerb(last)} ${headline(last.title, 80)}`;
  return last?.kind === "answer" && !last.done ? "answering" : "thinking";
}

/** With a `launch`, an old status of the session's worktree is renewed for the next call. */
export function entryOf(
  { sessions, requests, changeLog, worktrees }: OverviewParts,
  session: Session,
  info: SessionInfo,
  launch?: Launch,
): FeedEntry {
  const details = {
    group: groupOfLocal(session, info),
    step: stepOf(session, info, requests),
    overlaps: sessions.overlapsOf(info),
    finish: worktrees.of(session, launch),
    changedFiles: changeLog.pathsOf(info.id).length,
  };
  return { info, details, requests: requests.list(info.id) };
}
