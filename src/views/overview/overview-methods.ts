// Serves the overview of all sessions, and the figures of one.
import type { ChangeLog } from "../../changes/change-log.ts";
import type { WorktreeStatuses } from "../../changes/worktrees/statuses.ts";
import type { Router } from "../../protocol/methods.ts";
import { GROUPS } from "../../protocol/overview.ts";
import type { SessionInfo } from "../../protocol/sessions.ts";
import { failureOf, toolVerb } from "../../protocol/wording.ts";
import type { Requests } from "../../sessions/requests.ts";
import type { Sessions } from "../../sessions/sessions.ts";
import { StoredTranscript } from "../../store/transcripts.ts";
import { headline } from "../../transcript/lines.ts";
import { NO_USAGE } from "../../transcript/reducer.ts";
import { Groups } from "./groups.ts";
import { notesOf } from "./notes.ts";
import { previewOf } from "./preview.ts";

const RECOUNT_MS = 100;
const ONLY_ARCHIVED = "is:archived";

export function serveOverview(
  router: Router,
  sessions: Sessions,
  requests: Requests,
  changeLog: ChangeLog,
  worktrees: WorktreeStatuses,
): void {
  const groups = new Groups(sessions);

  function stepOf({ id, status, activity }: SessionInfo): string | undefined {
    if (status === "attention") return requests.list(id)[0]?.title;
    if (status !== "working" || activity) return activity;
    const { history } = sessions.find(id);
    const blocks = history.blocks(history.turns);
    const todo = blocks.find((block) => block.kind === "todos")?.items.find((item) => item.status === "in_progress");
    if (todo) return headline(todo.text, 80);
    const last = blocks.at(-1);
    if (last?.kind === "tool" && last.status === "running") return `${toolVerb(last)} ${headline(last.title, 80)}`;
    return last?.kind === "answer" && !last.done ? "answering" : "thinking";
  }

  router.handle("sessions.overview", ({ filter, limit, discover, launch }) => {
    if (discover && launch) sessions.discover(undefined, launch);
    const typed = filter.toLowerCase().split(/\s+/);
    const words = typed.filter((word) => word !== ONLY_ARCHIVED);
    return groups
      .listed(typed.includes(ONLY_ARCHIVED))
      .filter(({ info: { name = "", title, cwd } }) => {
        const text = `${name} ${title} ${cwd.split("/").at(-1)}`.toLowerCase();
        return words.every((word) => text.includes(word));
      })
      .sort((a, b) => GROUPS.indexOf(a.group) - GROUPS.indexOf(b.group) || b.info.updatedAt - a.info.updatedAt)
      .slice(0, limit)
      .map(({ session, group, info: known }) => {
        sessions.emit("listed", session);
        const info = group === "On disk" ? known : session.info();
        const row = {
          ...info,
          group,
          step: stepOf(info),
          failure: failureOf(info),
          request: requests.list(info.id)[0]?.id,
          overlaps: sessions.overlapsOf(info),
          finish: worktrees.of(session, launch),
          changedFiles: changeLog.pathsOf(info.id).length,
        };
        return { ...row, notes: notesOf(row) };
      });
  });

  router.handle("overview.preview", ({ session, ...form }, peer) =>
    previewOf(sessions.find(session), requests, peer, form),
  );

  router.handle("overview.count", ({ follow }, peer) => {
    let counts = groups.count();
    if (!follow) return counts;
    let timer: NodeJS.Timeout | undefined;
    function recount(): void {
      const before = counts;
      [counts, timer] = [groups.count(), undefined];
      if (counts.text !== before.text) peer.notify("overview.counted", counts);
    }
    function recountSoon(): void {
      timer ??= setTimeout(recount, RECOUNT_MS);
    }
    sessions.on("changed", recountSoon).on("deleted", recountSoon);
    peer.hold("counts", {
      close() {
        clearTimeout(timer);
        sessions.off("changed", recountSoon).off("deleted", recountSoon);
      },
    });
    return counts;
  });

  router.handle("sessions.markRead", ({ session }) => {
    const hide = sessions.find(session).markShown();
    hide();
    return null;
  });

  router.handle("sessions.files", ({ session }) => changeLog.pathsOf(sessions.find(session).id));

  router.handle("sessions.usage", async ({ session }) =>
    new StoredTranscript(changeLog.db, (await sessions.open(session)).id).usageByTurn(),
  );

  router.handle("sessions.stats", async ({ session: ref }) => {
    const session = (await sessions.open(ref)).info();
    const counts = new StoredTranscript(changeLog.db, session.id).countsByKind();
    const count = (kind: string) => counts.get(kind) ?? 0;
    return {
      session,
      prompts: count("prompt") + count("steer"),
      answers: count("answer"),
      tools: count("tool"),
      usage: session.usage ?? NO_USAGE,
    };
  });
}
