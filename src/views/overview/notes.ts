// Words what the overview says about a session beside its step. Every front end shows these phrases as they are.
import type { Note, OverviewRow } from "../../protocol/overview.ts";

/** Returns the phrases that apply, with the most urgent first, because a narrow row cuts off the last. */
export function notesOf(info: Omit<OverviewRow, "notes">): Note[] {
  const paused = info.queue.filter((item) => item.paused).length;
  const notes: (Note | false | undefined)[] = [
    paused > 0 && [`${paused} paused`, "Warning"],
    info.archived && ["archived", "Dim"],
    info.check && info.check.status !== "running" && [info.check.summary, info.check.style],
    info.status === "stopped" && ["stopped", "Dim"],
    info.heldElsewhere && ["open elsewhere", "Dim"],
    info.overlaps && ["shares files", "Dim"],
  ];
  return notes.filter((note) => note !== false && note !== undefined);
}
