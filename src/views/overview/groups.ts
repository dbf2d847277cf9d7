// Sorts the sessions into the overview's groups, and counts them. Only a session that has changed is looked at again.
import type { Mirror } from "../../hosts/mirror.ts";
import type { FeedEntry } from "../../protocol/feed.ts";
import type { Counts, OverviewRow } from "../../protocol/overview.ts";
import type { SessionInfo } from "../../protocol/sessions.ts";
import { failureOf, isBusy, isListed } from "../../protocol/wording.ts";
import type { Session } from "../../sessions/session.ts";
import type { Sessions } from "../../sessions/sessions.ts";

export type Grouped = {
  /** The session's info as of its last change. What follows the disk, such as its roots, may be outdated. */
  info: SessionInfo;
  group: OverviewRow["group"];
} & ({ session: Session } | { remote: FeedEntry });

function groupOf(info: SessionInfo, isOpen: boolean): OverviewRow["group"] {
  if (info.unreachable && isBusy(info)) return "Unreachable";
  if (info.status === "attention") return "Needs you";
  if (info.status === "working") return "Working";
  if (info.unread) return failureOf(info) ? "Failed" : "Unread";
  return info.live || isOpen ? "Read" : "On disk";
}

export const groupOfLocal = (session: Session, info: SessionInfo): OverviewRow["group"] =>
  groupOf(info, session.isShown || session.isOpen);

export class Groups {
  readonly #sessions: Sessions;
  readonly #mirror: Mirror;
  readonly #infos = new WeakMap<Session, SessionInfo>();

  constructor(sessions: Sessions, mirror: Mirror) {
    this.#sessions = sessions;
    this.#mirror = mirror;
    sessions.on("changed", (session) => this.#infos.delete(session));
  }

  /** Returns the sessions that the overview lists, or with `archived` the archived ones, in no order. */
  listed(withHosts = false, archived = false): Grouped[] {
    const local = this.#sessions.all().map((session): Grouped => {
      const info = this.#infos.get(session) ?? session.info();
      this.#infos.set(session, info);
      return { session, info, group: groupOfLocal(session, info) };
    });
    const mirrored = (withHosts ? this.#mirror.entries() : []).map((remote): Grouped => {
      const { info, details } = remote;
      return { remote, info, group: groupOf(info, details.group !== "On disk") };
    });
    return [...local, ...mirrored]
      .filter(({ info }) => isListed(info, archived))
      .filter(({ info: { title, name, queue }, group }) => title || name || queue.length > 0 || group !== "On disk");
  }

  count(withHosts = false): Counts {
    const byGroup = Map.groupBy(this.listed(withHosts), ({ group }) => group);
    const size = (group: OverviewRow["group"]) => byGroup.get(group)?.length ?? 0;
    const counts = {
      waiting: size("Needs you"),
      failed: size("Failed"),
      working: size("Working"),
      unread: size("Unread"),
    };
    const words = Object.entries(counts).flatMap(([name, count]) => (count > 0 ? `${count} ${name}` : []));
    const hosts = withHosts ? this.#mirror.notices() : [];
    const down = hosts.flatMap(({ host, state }) => (state === "unreachable" ? `${host} ${state}` : []));
    return { ...counts, text: [...words, ...down].join(", "), hosts: hosts.length > 0 ? hosts : undefined };
  }
}
