// Serves archiving, which only hides a session from lists.
import type { Router } from "../protocol/methods.ts";
import { counted, isListed } from "../protocol/wording.ts";
import type { Sessions } from "./sessions.ts";

export function serveArchive(router: Router, sessions: Sessions): void {
  router.handle("sessions.archive", ({ sessions: refs, archived, launch }) => {
    const chosen = sessions.findAll(refs, launch);
    for (const session of chosen) session.setArchived(archived);
    const infos = chosen.map((session) => session.info());
    const count = counted(infos.length, "session");
    if (!archived) return { sessions: infos, text: `Brought ${count} back from the archive.` };
    const [asking, working] = [
      infos.filter((info) => isListed(info)),
      infos.filter(({ status }) => status === "working"),
    ];
    const remarks = [
      asking.length > 0 && `${asking.length} will stay listed until you answer.`,
      working.length > 0 && `${working.length} will go on working, and be listed again with a request or a result.`,
    ];
    return { sessions: infos, text: [`Archived ${count}.`, ...remarks].filter(Boolean).join(" ") };
  });
}
