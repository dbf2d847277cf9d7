// Serves the overview of all sessions, and the figures of one.
import type { ChangeLog } from "../../changes/change-log.ts";
import { GROUPS, type OverviewRow } from "../../protocol/controls.ts";
import type { Router } from "../../protocol/methods.ts";
import type { SessionInfo } from "../../protocol/sessions.ts";
import { toolVerb } from "../../protocol/wording.ts";
import type { Requests } from "../../sessions/requests.ts";
import type { Sessions } from "../../sessions/sessions.ts";
import { StoredTranscript } from "../../store/transcripts.ts";
import { headline } from "../../transcript/lines.ts";
import { NO_USAGE } from "../../transcript/reducer.ts";

function groupOf({ status, unread, live, shown }: SessionInfo, isOpen: boolean): OverviewRow["group"] {
  if (status === "attention") return "Needs you";
  if (status === "working") return "Working";
  if (unread) return "Unread";
  return live || shown || isOpen ? "Read" : "On disk";
}

export function serveOverview(router: Router, sessions: Sessions, requests: Requests, changeLog: ChangeLog): void {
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
    const words = filter.toLowerCase().split(/\s+/);
    return sessions
      .all()
      .filter(({ record }) => !record.background)
      .map((session) => {
        const info = session.info();
        return { ...info, group: groupOf(info, session.isOpen) };
      })
      .filter(({ title, name, queue, group }) => title || name || queue.length > 0 || group !== "On disk")
      .filter(({ name = "", title, cwd }) => {
        const text = `${name} ${title} ${cwd.split("/").at(-1)}`.toLowerCase();
        return words.every((word) => text.includes(word));
      })
      .sort((a, b) => GROUPS.indexOf(a.group) - GROUPS.indexOf(b.group) || b.updatedAt - a.updatedAt)
      .slice(0, limit)
      .map((row) => ({
        ...row,
        step: stepOf(row),
        overlaps: sessions.overlapsOf(row),
        changedFiles: changeLog.pathsOf(row.id).length,
      }));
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
