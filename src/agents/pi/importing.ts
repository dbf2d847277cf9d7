// Reads the part of a pi session file that follows our cursor, as events.
import { statSync } from "node:fs";
import { readAt } from "../../platform/disk.ts";
import type { TimedEvent } from "../../protocol/events.ts";
import type { Pointer, SavedPart } from "../agent.ts";
import { warning } from "../notices.ts";
import { hasOtherWriter } from "./other-writer.ts";
import { cutShort, eventsOf, promptOf, startsTurn } from "./saved-events.ts";
import type { Entry } from "./session-file.ts";
import { activeBranch, entriesOf, entryAt, isLineBoundary, readFromLineBefore } from "./session-file.ts";

/** These sizes keep each uninterrupted stretch of an import to about 20 ms. */
const LINES_PER_PAUSE = 1000;
const EVENTS_PER_PART = 1500;
const TAIL_BYTES = 128 * 1024;

export function tail(file: string): TimedEvent[] {
  const start = Math.max(0, statSync(file).size - TAIL_BYTES);
  const bytes = readAt(file, start, TAIL_BYTES);
  const entries = [...entriesOf(bytes, start && bytes.indexOf("\n") + 1)].map(([entry]) => entry);
  return eventsOf(activeBranch(entries, start > 0)).events;
}

/** Drops the leading entries of the branch that belong to turns we ran ourselves, which are already stored. */
function withoutOwnTurns(branch: (Entry | undefined)[], { ownTurn, inFlight }: Pointer): (Entry | undefined)[] {
  const nextPrompt = (from: number) => {
    const index = branch.findIndex((entry, at) => at >= from && entry?.message && startsTurn(entry));
    return index < 0 ? branch.length : index;
  };
  const first = ownTurn ? nextPrompt(0) : 0;
  // pi saves a template or skill expanded, and a command not at all, so their text cannot be compared.
  // Any other prompt may be followed by the text of its mentions.
  const isInFlight =
    inFlight !== undefined && (/^[/!]/.test(inFlight) || promptOf(branch[first])?.startsWith(inFlight));
  return branch.slice(isInFlight ? nextPrompt(first + 1) : first);
}

export function* read(pointer: Pointer, cwd?: string): Generator<SavedPart | undefined> {
  const { ref, cursor, ownTurn, open: wasOpen = false } = pointer;
  const isHeld = (open: boolean) => cwd !== undefined && hasOtherWriter(ref, cwd, open);
  if (statSync(ref).size === cursor) {
    const held = !ownTurn && isHeld(wasOpen);
    yield { events: wasOpen && !held ? cutShort([]) : [], cursor, held, open: wasOpen && held };
    return;
  }
  const { bytes, start } = readFromLineBefore(ref, cursor);
  if (!isLineBoundary(bytes, cursor - start)) {
    const text = `${ref} was rewritten, so what the model remembers may differ from this history.`;
    yield { events: [{ ...warning(text), at: Date.now() }], cursor: start + bytes.length, held: false, open: false };
    return;
  }

  const entries: (Entry | undefined)[] = [];
  const endOf = new Map<Entry | undefined, number>();
  let end = cursor;
  for (const [entry, after] of entriesOf(bytes, cursor - start)) {
    end = start + after;
    if (entry) endOf.set(entry, end);
    if (entries.push(entry) % LINES_PER_PAUSE === 0) yield;
  }
  const branch = activeBranch(entries, cursor > 0);
  const { events, open } = eventsOf(withoutOwnTurns(branch, pointer), wasOpen);
  const previous = cursor > 0 ? entryAt(bytes, cursor - start - 1) : undefined;
  if (events[0] && previous?.type !== "session" && previous?.id && branch[0]?.parentId !== previous.id) {
    const text = "pi went back to an earlier point. The model no longer sees all of the turns above.";
    events.unshift({ ...warning(text), at: events[0].at });
  }

  const held = (!ownTurn || events.length > 0) && isHeld(open);
  const name = entries.findLast((entry) => entry?.type === "session_info")?.name;
  // Each part ends just before a prompt, so that a daemon killed between two parts leaves its cursor on the branch.
  const cursorBefore = new Map(branch.map((entry, index) => [entry?.id, endOf.get(branch[index - 1])]));
  let from = 0;
  for (const [index, event] of events.entries()) {
    const isDue = index - from >= EVENTS_PER_PART && event.type === "turn_started" && typeof event.mark === "string";
    const cut = isDue && cursorBefore.get(event.mark as string);
    if (!cut) continue;
    yield { events: events.slice(from, index), cursor: cut, name, held, open: false };
    from = index;
  }
  const rest = events.slice(from);
  yield { events: open && !held ? cutShort(rest) : rest, cursor: end, name, held, open: open && held };
}
