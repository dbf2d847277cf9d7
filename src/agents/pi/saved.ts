// pi's own session files as sessions of ours.

import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { namesIn } from "../../platform/disk.ts";
import type { Pointer, SavedSession, SavedSessions } from "../agent.ts";
import { warning } from "../notices.ts";
import { moveTo, placeBefore } from "./branching.ts";
import { hasOtherWriter } from "./other-writer.ts";
import { fork, headerGrowth, relocate } from "./rehoming.ts";
import { cutShort, eventsOf, promptOf, startsTurn, timeOf } from "./saved-events.ts";
import { activeBranch, entriesOf, entryAt, isLineBoundary } from "./session-file.ts";
import { sessionFolders } from "./session-folders.ts";
import { route, tree } from "./tree.ts";

export const savedPiSessions: SavedSessions = {
  list: (cwd, launch) => sessionFolders(cwd, launch).flatMap(sessionsIn),
  end: (file) => statSync(file, { throwIfNoEntry: false })?.size ?? 0,
  read,
  placeBefore,
  moveTo,
  tree,
  route,
  relocate,
  fork,
  mark: ({ ref, cursor }) => cursor && cursor - headerGrowth(ref),
};

function sessionsIn(folder: string): SavedSession[] {
  return namesIn(folder).flatMap((name) => {
    const ref = join(folder, name);
    const stat = name.endsWith(".jsonl") ? statSync(ref, { throwIfNoEntry: false }) : undefined;
    if (!stat?.isFile()) return [];
    return { ref, end: stat.size, updatedAt: Math.floor(stat.mtimeMs), describe: () => describe(ref) };
  });
}

function describe(file: string): ReturnType<SavedSession["describe"]> {
  const bytes = readFileSync(file);
  const header = entryAt(bytes, 0);
  if (header?.type !== "session" || !header.id || !header.cwd) return undefined;
  const prompt = entriesOf(bytes).find(([entry]) => promptOf(entry) !== undefined)?.[0];
  if (!prompt) return undefined;
  const naming = bytes.lastIndexOf('"type":"session_info"');
  return {
    id: header.id,
    cwd: header.cwd,
    firstPrompt: promptOf(prompt) ?? "",
    name: naming < 0 ? undefined : entryAt(bytes, naming)?.name,
    createdAt: timeOf(header) ?? Date.now(),
  };
}

function read(
  { ref, cursor, ownTurn, inFlight, open: wasOpen = false }: Pointer,
  cwd?: string,
): ReturnType<SavedSessions["read"]> {
  const isHeld = (open: boolean) => cwd !== undefined && hasOtherWriter(ref, cwd, open);
  if (statSync(ref).size === cursor) {
    const held = !ownTurn && isHeld(wasOpen);
    return { events: wasOpen && !held ? cutShort([]) : [], cursor, held, open: wasOpen && held };
  }
  const bytes = readFileSync(ref);
  if (!isLineBoundary(bytes, cursor)) {
    const text = `${ref} was rewritten, so what the model remembers may differ from this history.`;
    return { events: [{ ...warning(text), at: Date.now() }], cursor: bytes.length, held: false, open: false };
  }
  const lines = [...entriesOf(bytes, cursor)];
  const entries = lines.map(([entry]) => entry);
  const branch = activeBranch(entries, cursor > 0);

  const nextPrompt = (from: number) => {
    const index = branch.findIndex((entry, at) => at >= from && entry?.message && startsTurn(entry));
    return index < 0 ? branch.length : index;
  };
  let first = ownTurn ? nextPrompt(0) : 0;
  // pi saves a template or skill in its expanded form, and a command as no prompt at all.
  if (inFlight !== undefined && (/^[/!]/.test(inFlight) || promptOf(branch[first]) === inFlight))
    first = nextPrompt(first + 1);

  const { events, open } = eventsOf(branch.slice(first), wasOpen);
  const held = (!ownTurn || events.length > 0) && isHeld(open);
  const previous = cursor > 0 ? entryAt(bytes, cursor - 1) : undefined;
  if (events[0] && previous?.type !== "session" && previous?.id && branch[0]?.parentId !== previous.id) {
    const text = "pi went back to an earlier point. The model no longer sees all of the turns above.";
    events.unshift({ ...warning(text), at: events[0].at });
  }
  const name = entries.findLast((entry) => entry?.type === "session_info")?.name;
  return {
    events: open && !held ? cutShort(events) : events,
    cursor: lines.at(-1)?.[1] ?? cursor,
    name,
    held,
    open: open && held,
  };
}
