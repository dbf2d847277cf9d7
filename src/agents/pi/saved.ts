// pi's own session files as sessions of ours.
import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import type { SessionEvent, TimedEvent } from "../../protocol/events.ts";
import type { Pointer, SavedSession, SavedSessions } from "../agent.ts";
import { moveTo, placeBefore } from "./branching.ts";
import {
  assistantEnded,
  COMPACTED,
  contentEvents,
  type Message,
  textOf,
  toolEnded,
  toolStarted,
  turnEnded,
} from "./messages.ts";
import { fork, headerGrowth, relocate } from "./rehoming.ts";
import { activeBranch, type Entry, entriesOf, entryAt, isLineBoundary } from "./session-file.ts";
import { sessionFolders } from "./session-folders.ts";

export const savedPiSessions: SavedSessions = {
  list: (cwd, launch) => sessionFolders(cwd, launch).flatMap(sessionsIn),
  end: (file) => statSync(file, { throwIfNoEntry: false })?.size ?? 0,
  read,
  placeBefore,
  moveTo,
  relocate,
  fork,
  mark: ({ ref, cursor }) => cursor && cursor - headerGrowth(ref),
};

function sessionsIn(folder: string): SavedSession[] {
  if (!statSync(folder, { throwIfNoEntry: false })?.isDirectory()) return [];
  return readdirSync(folder).flatMap((name) => {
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

function read({ ref, cursor, ownTurn, inFlight }: Pointer): ReturnType<SavedSessions["read"]> {
  const bytes = readFileSync(ref);
  if (!isLineBoundary(bytes, cursor)) {
    const text = `${ref} was rewritten, so what the model remembers may differ from this history.`;
    return { events: [{ ...warning(text), at: Date.now() }], cursor: bytes.length };
  }
  const lines = [...entriesOf(bytes, cursor)];
  const entries = lines.map(([entry]) => entry);
  const branch = activeBranch(entries, cursor > 0);

  const nextPrompt = (from: number) => {
    const index = branch.findIndex((entry, at) => at >= from && promptOf(entry) !== undefined);
    return index < 0 ? branch.length : index;
  };
  let first = ownTurn ? nextPrompt(0) : 0;
  // pi saves a template or skill in its expanded form.
  if (inFlight !== undefined && (inFlight.startsWith("/") || promptOf(branch[first]) === inFlight))
    first = nextPrompt(first + 1);

  const events = eventsOf(branch.slice(first));
  const previous = cursor > 0 ? entryAt(bytes, cursor - 1) : undefined;
  if (events[0] && previous?.type !== "session" && previous?.id && branch[0]?.parentId !== previous.id) {
    const text = "pi went back to an earlier point. The model no longer sees all of the turns above.";
    events.unshift({ ...warning(text), at: events[0].at });
  }
  const name = entries.findLast((entry) => entry?.type === "session_info")?.name;
  return { events, cursor: lines.at(-1)?.[1] ?? cursor, name };
}

function eventsOf(branch: (Entry | undefined)[]): TimedEvent[] {
  const events: TimedEvent[] = [];
  let at = Date.now();
  let inTurn = false;
  let lastAssistant: Message | undefined;
  const add = (...added: SessionEvent[]) => events.push(...added.map((event) => ({ ...event, at })));

  for (const entry of branch) {
    const prompt = promptOf(entry);
    if (prompt !== undefined && inTurn) add(turnEnded(lastAssistant));
    if (!entry || entry.message || entry.summary || entry.display) at = timeOf(entry) ?? at;
    if (prompt === undefined) {
      add(...entryEvents(entry));
      if (entry?.message?.role === "assistant") lastAssistant = entry.message;
    } else {
      add({ type: "turn_started", prompt, mark: entry?.id, imported: true });
      inTurn = true;
      lastAssistant = undefined;
    }
  }
  if (!inTurn) return events;
  if (lastAssistant && lastAssistant.stopReason !== "toolUse") add(turnEnded(lastAssistant));
  else add({ type: "turn_ended", outcome: "interrupted", cause: "pi's session file ends here" });
  return events;
}

function entryEvents(entry: Entry | undefined): SessionEvent[] {
  if (!entry) return [warning("A damaged line of pi's session file is left out here.")];
  if (entry.type === "compaction") return [COMPACTED];
  if (entry.summary) return [{ type: "notice", level: "info", text: `From an abandoned branch: ${entry.summary}` }];
  const { message } = entry;
  const shown = entry.display ? entry.content : message?.display && message.content;
  if (shown) return [{ type: "notice", level: "info", text: textOf(shown) }];
  if (message?.role === "assistant") return [...contentEvents(message.content), ...assistantEnded(message)];
  if (message?.toolCallId) return [toolEnded(message.toolCallId, message, message.isError)];
  if (message?.role !== "bashExecution") return [];
  const call = entry.id ?? "";
  const result = { content: [{ type: "text", text: message.output ?? "" }] };
  return [toolStarted(call, "bash", { command: message.command }), toolEnded(call, result, message.exitCode !== 0)];
}

function promptOf(entry: Entry | undefined): string | undefined {
  return entry?.message?.role === "user" ? textOf(entry.message.content) : undefined;
}

function timeOf(entry: Entry | undefined): number | undefined {
  return Date.parse(entry?.timestamp ?? "") || undefined;
}

function warning(text: string): SessionEvent {
  return { type: "notice", level: "warning", text };
}
