// Serves deleting sessions, and words the question that comes first.
import { existsSync } from "node:fs";
import type { ChangeLog } from "../changes/change-log.ts";
import { lastCopiesOf } from "../changes/erasure.ts";
import { sharersOf } from "../changes/worktrees/worktrees.ts";
import { namesIn } from "../platform/disk.ts";
import { nameIn } from "../platform/paths.ts";
import type { Router } from "../protocol/methods.ts";
import { counted } from "../protocol/wording.ts";
import type { Session } from "../sessions/session.ts";
import type { Sessions } from "../sessions/sessions.ts";
import { shortTitle } from "../transcript/titles.ts";
import type { Eraser } from "./eraser.ts";

const MAX_NAMED_FILES = 5;
const WHAT_GOES =
  "History, copies of files and search entries are erased. Project files and the agent's own files stay as they are.";
const NOT_YET = "Other sessions are working, so the last traces in the state folder will be erased once no turn runs.";

export interface DeletionParts {
  sessions: Sessions;
  eraser: Eraser;
  changeLog: ChangeLog;
  /** Counts the terminals that were opened for a session. */
  terminalsOf(session: string): number;
}

export function serveDeletion(router: Router, { sessions, eraser, changeLog, terminalsOf }: DeletionParts): void {
  sessions.on("deleted", ({ id }) => router.broadcast("session.deleted", { session: id }));

  async function lossesOf(session: Session): Promise<(string | false)[]> {
    const { id, cwd, status, jobs, queue, capabilities, handedTo } = session.info();
    const gone = (await lastCopiesOf(changeLog, id)).map((path) => nameIn(cwd, path));
    const more = gone.length > MAX_NAMED_FILES ? ` and ${gone.length - MAX_NAMED_FILES} more` : "";
    const running = jobs.filter((job) => job.status === "running").length;
    const [changed, terminals] = [changeLog.pathsOf(id).length, terminalsOf(id)];
    return [
      gone.length > 0 &&
        `It may hold the only copy of ${counted(gone.length, "file")} that it deleted: ${gone.slice(0, MAX_NAMED_FILES).join(", ")}${more}.`,
      changed > 0 && `Its changes to ${counted(changed, "file")} can no longer be reviewed or rewound.`,
      handedTo !== undefined && "The session that took over from it will no longer be given or show its work.",
      capabilities.prompts && status === "working" && "It is working, and will be stopped.",
      status === "attention" && "It waits for your answer, and will be stopped.",
      running > 0 && `${counted(running, "background job")} will be ended.`,
      terminals > 0 && `${counted(terminals, "terminal")} will be closed.`,
      queue.length > 0 && `${counted(queue.length, "queued prompt")} will be lost.`,
      (session.isOpen || session.isShown) && "It is open in a window, which will leave it.",
    ];
  }

  /** Names the folder of the user's work that was made for a session, and that stays behind. */
  function leftBehindBy(session: Session, chosen: Session[]): string | false {
    const { worktree, rootless, cwd } = session.record;
    if (worktree && existsSync(worktree.path)) {
      const isInUse = sharersOf(sessions, session).some((sharer) => !chosen.includes(sharer));
      return `The worktree ${worktree.path} stays${isInUse ? "" : ", but only git can then merge or remove it"}.`;
    }
    return Boolean(rootless) && namesIn(cwd).length > 0 && `The folder ${cwd} stays.`;
  }

  router.handle("sessions.delete", async ({ sessions: refs, apply, launch }) => {
    const chosen = sessions.findAll(refs, launch);
    const [ids, count] = [chosen.map(({ id }) => id), counted(chosen.length, "session")];
    eraser.check(chosen);
    if (apply) {
      const erased = await eraser.delete(chosen);
      const summary = [
        ...new Set(chosen.flatMap((session) => leftBehindBy(session, chosen) || [])),
        ...(erased ? [] : [NOT_YET]),
      ];
      return { sessions: ids, applied: true, title: `Deleted ${count}.`, summary, erased };
    }
    const summary: string[] = [];
    for (const session of chosen) {
      const { name, title, agent } = session.record;
      const remarks = [...(await lossesOf(session)), leftBehindBy(session, chosen)].flatMap((remark) => remark || []);
      summary.push(`${shortTitle(name ?? title) || "(no prompt yet)"} (${agent})`);
      summary.push(...remarks.map((remark) => `  ${remark.replaceAll(/\p{Cc}/gu, " ")}`));
    }
    const title = `Delete ${count} for good?`;
    return { sessions: ids, applied: false, title, summary: [...summary, "", WHAT_GOES], erased: false };
  });
}
