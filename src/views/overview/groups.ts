// Sorts the sessions into the overview's groups, and counts them. Only a session that has changed is looked at again.
import type { Counts, OverviewRow } from "../../protocol/overview.ts";
import type { SessionInfo } from "../../protocol/sessions.ts";
import { failureOf, isListed } from "../../protocol/wording.ts";
import type { Session } from "../../sessions/session.ts";
import type { Sessions } from "../../sessions/sessions.ts";

export interface Grouped {
  session: Session;
  /** The session's info as of its last change. What follows the disk, such as its roots, may be outdated. */
  info: SessionInfo;
  group: OverviewRow["group"];
}

function groupOf(session: Session, info: SessionInfo): OverviewRow["group"] {
  if (info.status === "attention") return "Needs you";
  if (info.status === "working") return "Working";
  if (info.unread) return failureOf(info) ? "Failed" : "Unread";
  return info.live || session.isShown || session.isOpen ? "Read" : "On disk";
}

export class Groups {
  readonly #sessions: Sessions;
  readonly #infos = new WeakMap<Session, SessionInfo>();

  constructor(sessions: Sessions) {
    this.#sessions = sessions;
    sessions.on("changed", (session) => this.#infos.delete(session));
  }

  /** Returns the sessions that the overview lists, or with `archived` the archived ones, in no order. */
  listed(archived = false): Grouped[] {
    return this.#sessions
      .all()
      .map((session) => {
        const info = this.#infos.get(session) ?? session.info();
        this.#infos.set(session, info);
        return { session, info, group: groupOf(session, info) };
      })
      .filter(({ info }) => isListed(info, archived))
      .filter(({ info: { title, name, queue }, group }) => title || name || queue.length > 0 || group !== "On disk");
  }

  count(): Counts {
    const byGroup = Map.groupBy(this.listed(), ({ group }) => group);
    const size = (group: OverviewRow["group"]) => byGroup.get(group)?.length ?? 0;
    const counts = {
      waiting: size("Needs you"),
      failed: size("Failed"),
      working: size("Working"),
      unread: size("Unread"),
    };
    const words = Object.entries(counts).flatMap(([name, count]) => (count > 0 ? `${count} ${name}` : []));
    return { ...counts, text: words.join(", ") };
  }
}
