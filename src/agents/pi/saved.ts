// Implements `SavedSessions` for pi's session files.

import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { namesIn } from "../../platform/disk.ts";
import type { SavedSession, SavedSessions } from "../agent.ts";
import { moveTo, placeBefore, undoMove } from "./branching.ts";
import { read, tail } from "./importing.ts";
import { fork, headerGrowth, relocate } from "./relocate.ts";
import { promptOf, timeOf } from "./saved-events.ts";
import { entriesOf, entryAt } from "./session-file.ts";
import { sessionFolders } from "./session-folders.ts";
import { route, tree } from "./tree.ts";
import { upgrade } from "./version-1.ts";

export const savedPiSessions: SavedSessions = {
  list: (cwd, launch) => sessionFolders(cwd, launch).flatMap(sessionsIn),
  end: (file) => statSync(file, { throwIfNoEntry: false })?.size ?? 0,
  read,
  tail,
  placeBefore,
  upgrade,
  moveTo,
  undoMove,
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
