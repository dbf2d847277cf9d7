// Words what the overview says about a session beside its step. Every front end shows these phrases as they are.
import type { Note, OverviewRow } from "../../protocol/overview.ts";
import { worktreePhrases } from "../../protocol/wording.ts";

/** Returns the phrases that apply, with the most urgent first, because a narrow row cuts off the last. */
export function notesOf(info: Omit<OverviewRow, "notes">): Note[] {
  const { finish } = info;
  const paused = info.queue.filter((item) => item.paused).length;
  const notes: (Note | false | undefined)[] = [
    info.unreachable !== undefined && ["unreachable", "Error"],
    info.handedTo && [`handed over to ${info.handedTo.agent}`, "Dim"],
    info.handedFrom && [`took over from ${info.handedFrom.agent}`, "Dim"],
    paused > 0 && [`${paused} paused`, "Warning"],
    ...(finish ? worktreePhrases(finish) : []),
    info.archived && ["archived", "Dim"],
    info.check && info.check.status !== "running" && [info.check.summary, info.check.style],
    info.status === "stopped" && ["stopped", "Dim"],
    info.heldElsewhere && ["open elsewhere", "Dim"],
    info.overlaps && !finish?.sharesFilesWith.length && ["shares files", "Dim"],
    finish && finish.state !== "removed" && [`on ${finish.branch || "no branch"}`, "Dim"],
  ];
  return notes.filter((note) => note !== false && note !== undefined);
}
