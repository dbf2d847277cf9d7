// Serves timelines. Each lasts for as long as a client has it open.

import type { ChangeLog } from "../../changes/change-log.ts";
import type { ToolBlock } from "../../protocol/blocks.ts";
import { Refusal } from "../../protocol/errors.ts";
import type { Splice } from "../../protocol/history.ts";
import type { Peer, Router } from "../../protocol/methods.ts";
import type { Playhead, StepKind } from "../../protocol/timeline.ts";
import { inFull } from "../../sessions/excerpts.ts";
import type { Session } from "../../sessions/session.ts";
import type { Sessions } from "../../sessions/sessions.ts";
import { startFollowing } from "../../sessions/showing.ts";
import { fileView } from "./file-view.ts";
import { infoLines, stepRow } from "./step-lines.ts";
import { Timeline } from "./timeline.ts";

function callsSplice({ steps, playhead }: Timeline, held: { rows: number; revision: number }): Splice {
  const kept = Math.min(held.rows, playhead.step);
  const changed = steps.findIndex(({ revision }, index) => index >= kept || revision > held.revision);
  const at = changed < 0 ? kept : changed;
  return { at, remove: held.rows - at, lines: steps.slice(at, playhead.step).map(stepRow) };
}

export function serveTimelines(router: Router, sessions: Sessions, log: ChangeLog): void {
  const timelines = new Map<string, Timeline>();

  function timelineOf(ref: string): Timeline {
    const timeline = timelines.get(sessions.find(ref).id);
    if (!timeline) throw new Refusal("That session's timeline is not open. Call timeline.open first.");
    return timeline;
  }

  /** Yields the steps of one kind, from the playhead backwards. */
  function* stepsOf(timeline: Timeline, kind: StepKind): Generator<[number, ToolBlock], undefined> {
    for (let step = timeline.find(kind, timeline.playhead.step, -1); step; step = timeline.find(kind, step - 1, -1))
      yield [step, inFull(log.db, timeline.block(step))];
  }

  /** Has `peer` follow the session's playhead until it closes the timeline or leaves. */
  function follow(session: Session, peer: Peer): Playhead {
    const key = `timeline:${session.id}`;
    if (peer.held(key)) return timelineOf(session.id).playhead;
    const timeline = timelines.get(session.id) ?? new Timeline(log.db, session);
    const tell = (playhead: Playhead) => peer.congested || peer.notify("timeline.changed", playhead);
    const stopFollowing = startFollowing(session);
    timelines.set(session.id, timeline.on("changed", tell).setMaxListeners(0));
    peer.hold(key, {
      drained: () => tell(timeline.playhead),
      close() {
        stopFollowing();
        if (timeline.off("changed", tell).listenerCount("changed") > 0) return;
        timeline.close();
        timelines.delete(session.id);
      },
    });
    return timeline.playhead;
  }

  router.handle("timeline.open", ({ session: ref }, peer) => {
    const session = sessions.find(ref);
    return session.afterImport(() => follow(session, peer));
  });

  router.handle("timeline.close", ({ session: ref }, peer) => {
    const session = sessions.find(ref);
    const close = () => {
      peer.drop(`timeline:${session.id}`);
      return null;
    };
    // A `timeline.open` that still waits for the import must not outlast this call.
    return session.isImporting ? session.afterImport(close) : close();
  });

  router.handle("timeline.seek", ({ session, to, kind }) => {
    timelineOf(session).seek(to, kind);
    return timelineOf(session).playhead;
  });

  router.handle("timeline.play", ({ session, intervalMs }) => {
    timelineOf(session).togglePlay(intervalMs);
    return timelineOf(session).playhead;
  });

  router.handle("timeline.frame", async ({ session, calls, terminal, file, info }) => {
    // The terminal emulator is loaded on demand, because it is slow to load and many daemons never need it.
    const { REPLAYED_COMMANDS, replay } = await import("./replay.ts");
    const timeline = timelineOf(session);
    const latest = (kind: StepKind, isWanted?: boolean) =>
      isWanted ? stepsOf(timeline, kind).next().value : undefined;
    const [edit, other] = [latest("file", file), latest("info", info)];
    return {
      playhead: timeline.playhead,
      calls: calls && callsSplice(timeline, calls),
      file: edit && fileView(log, timeline.session, ...edit),
      info: other && infoLines(...other),
      terminal: terminal && (await replay(stepsOf(timeline, "terminal").take(REPLAYED_COMMANDS), terminal.columns)),
    };
  });
}
