// Serves the overview of all sessions, and the figures of one.
import { isDeepStrictEqual } from "node:util";
import type { Feeds } from "../../hosts/feeds.ts";
import type { FeedEntry } from "../../protocol/feed.ts";
import type { Router } from "../../protocol/methods.ts";
import { GROUPS, type OverviewRow } from "../../protocol/overview.ts";
import { failureOf } from "../../protocol/wording.ts";
import { StoredTranscript } from "../../store/transcripts.ts";
import { NO_USAGE } from "../../transcript/reducer.ts";
import { entryOf, type OverviewParts } from "./details.ts";
import { Groups } from "./groups.ts";
import { notesOf } from "./notes.ts";
import { previewOf } from "./preview.ts";

const RECOUNT_MS = 100;
const ONLY_ARCHIVED = "is:archived";

function rowOf({ info, details, requests }: FeedEntry, group: OverviewRow["group"]): OverviewRow {
  const row = { ...info, ...details, group, failure: failureOf(info), request: requests[0]?.id };
  if (group === "Unreachable") row.step = info.status === "working" ? "was working" : "was waiting for you";
  return { ...row, notes: notesOf(row) };
}

export function serveOverview(router: Router, parts: OverviewParts, feeds: Feeds): void {
  const { sessions, requests, changeLog } = parts;
  const { mirror } = feeds;
  const groups = new Groups(sessions, mirror);

  router.handle("sessions.overview", ({ filter, limit, discover, launch }, { knowsHosts }) => {
    if (discover && launch) sessions.discover(undefined, launch);
    if (knowsHosts) feeds.refresh(discover);
    const typed = filter.toLowerCase().split(/\s+/);
    const words = typed.filter((word) => word !== ONLY_ARCHIVED);
    return groups
      .listed(knowsHosts, typed.includes(ONLY_ARCHIVED))
      .filter(({ info: { name = "", title, cwd, host = "" } }) => {
        const text = `${name} ${title} ${cwd.split("/").at(-1)} ${host}`.toLowerCase();
        return words.every((word) => text.includes(word));
      })
      .sort((a, b) => GROUPS.indexOf(a.group) - GROUPS.indexOf(b.group) || b.info.updatedAt - a.info.updatedAt)
      .slice(0, limit)
      .map((listed) => {
        if ("remote" in listed) return rowOf(listed.remote, listed.group);
        const { session, group, info } = listed;
        sessions.emit("listed", session);
        return rowOf(entryOf(parts, session, group === "On disk" ? info : session.info(), launch), group);
      });
  });

  router.handle("overview.preview", ({ session, ...form }, peer) =>
    previewOf(sessions.find(session), requests, peer, form),
  );

  router.handle("overview.count", ({ follow }, peer) => {
    let counts = groups.count(peer.knowsHosts);
    if (!follow) return counts;
    let timer: NodeJS.Timeout | undefined;
    function recount(): void {
      const before = counts;
      [counts, timer] = [groups.count(peer.knowsHosts), undefined];
      if (!isDeepStrictEqual(counts, before)) peer.notify("overview.counted", counts);
    }
    function recountSoon(): void {
      timer ??= setTimeout(recount, RECOUNT_MS);
    }
    sessions.on("changed", recountSoon).on("deleted", recountSoon);
    mirror.on("updated", recountSoon);
    peer.hold("counts", {
      close() {
        clearTimeout(timer);
        sessions.off("changed", recountSoon).off("deleted", recountSoon);
        mirror.off("updated", recountSoon);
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
