// Moves a saved pi session to an earlier or later point. pi goes on from a file's last entry, so one more entry does it.
import { randomBytes } from "node:crypto";
import { appendFileSync, existsSync, readFileSync } from "node:fs";
import type { Mark } from "../../protocol/blocks.ts";
import { Refusal } from "../../protocol/errors.ts";
import type { Place } from "../agent.ts";
import { headerGrowth } from "./rehoming.ts";
import { startsTurn } from "./saved-events.ts";
import { activeBranch, entriesOf, isLineBoundary } from "./session-file.ts";

export function placeBefore(file: string, mark: Mark | undefined): Place | undefined {
  if (!existsSync(file)) return undefined;
  const bytes = readFileSync(file);
  const entriesFrom = (start: number) => [...entriesOf(bytes, start)].map(([entry]) => entry);
  const offset = typeof mark === "number" ? mark && mark + headerGrowth(file) : undefined;
  if (offset !== undefined && isLineBoundary(bytes, offset)) {
    const prompt = activeBranch(entriesFrom(offset), offset > 0).find(startsTurn);
    return prompt && { after: prompt.parentId ?? null };
  }
  const prompt = mark === undefined ? undefined : entriesFrom(0).find((entry) => entry?.id === mark);
  if (!prompt) throw new Refusal(`That turn cannot be found in ${file}. Its files can still be rewound by themselves.`);
  return { after: prompt.parentId ?? null };
}

export function moveTo(file: string, { after }: Place): Place | undefined {
  if (!existsSync(file)) return undefined;
  const bytes = readFileSync(file);
  const [last] = [...entriesOf(bytes)].findLast(([entry]) => entry && entry.type !== "session") ?? [];
  // A custom entry is one that pi keeps out of the model's context.
  const entry = {
    type: "custom",
    customType: "agent-workbench-rewind",
    id: randomBytes(4).toString("hex"),
    parentId: after,
    timestamp: new Date().toISOString(),
  };
  appendFileSync(file, `${isLineBoundary(bytes, bytes.length) ? "" : "\n"}${JSON.stringify(entry)}\n`, { flush: true });
  return { after: last?.id ?? null };
}
