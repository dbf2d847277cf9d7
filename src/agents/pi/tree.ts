// The branches of a saved pi session, and the way from the active one to another.
import { existsSync, readFileSync } from "node:fs";
import type { Mark } from "../../protocol/blocks.ts";
import type { TreeNode } from "../../protocol/controls.ts";
import { Refusal } from "../../protocol/errors.ts";
import { headline } from "../../transcript/lines.ts";
import type { Route } from "../agent.ts";
import { headerGrowth } from "./rehoming.ts";
import { cutShort, eventsOf, promptOf, startsTurn } from "./saved-events.ts";
import { activeBranch, type Entry, entriesOf } from "./session-file.ts";

function load(file: string) {
  const lines = existsSync(file)
    ? [...entriesOf(readFileSync(file))].filter(([entry]) => entry?.type !== "session")
    : [];
  const entries = lines.map(([entry]) => entry);
  const whole = entries.filter((entry) => entry !== undefined);
  // For each entry, the prompt that it follows.
  const turnOf = new Map<string | null | undefined, Entry | undefined>();
  for (const entry of whole) turnOf.set(entry.id, promptOf(entry) === undefined ? turnOf.get(entry.parentId) : entry);
  return { lines, entries, whole, turnOf, active: new Set(activeBranch(entries, false)) };
}

export function tree(file: string): TreeNode[] {
  const { whole, turnOf, active } = load(file);
  const prompts = whole.filter((entry) => promptOf(entry) !== undefined);
  const children = Map.groupBy(prompts, ({ parentId }) => turnOf.get(parentId));
  const nodes: TreeNode[] = [];
  // No recursion: a session may be thousands of turns deep.
  const stack: [Entry | undefined, number, boolean][] = [[undefined, 0, false]];
  for (let top = stack.pop(); top; top = stack.pop()) {
    const [entry, depth, startsBranch] = top;
    if (entry)
      nodes.push({
        id: entry.id ?? "",
        title: headline(promptOf(entry) ?? "", 100),
        depth,
        startsBranch,
        active: active.has(entry),
      });
    const next = children.get(entry) ?? [];
    for (const child of next.toReversed()) stack.push([child, depth + Number(next.length > 1), next.length > 1]);
  }
  return nodes;
}

export function route(file: string, node: string | undefined, marks: (Mark | undefined)[]): Route {
  const { lines, entries, whole, turnOf, active } = load(file);
  const isOwn = (entry: Entry) => turnOf.get(entry.id)?.id === node && (entry.message || entry.type === "compaction");
  const end = node === undefined ? undefined : whole.findLast(isOwn);
  if (node !== undefined && !end) throw new Refusal(`There is no turn "${node}" in ${file}.`);
  const branch = end ? activeBranch(entries.slice(0, entries.indexOf(end) + 1), false) : [];
  const onBranch = new Set(branch);

  // The first entry that is left behind, and with it the turn of ours that it belongs to.
  const growth = headerGrowth(file);
  const left = lines.findIndex(([entry]) => active.has(entry) && !onBranch.has(entry) && startsTurn(entry));
  const leftAt = (lines[left]?.[1] ?? Number.POSITIVE_INFINITY) - growth;
  const endOf = new Map(lines.map(([entry, offset]) => [entry?.id, offset - growth]));
  const lastBefore = marks.findLastIndex((mark) =>
    typeof mark === "number" ? mark < leftAt : (endOf.get(mark) ?? 0) <= leftAt,
  );
  const joined = branch.findIndex((entry) => !active.has(entry) && promptOf(entry) !== undefined);
  const { events, open } = eventsOf(joined < 0 ? [] : branch.slice(joined));
  return {
    kept: left < 0 ? marks.length : Math.max(0, lastBefore),
    events: open ? cutShort(events) : events,
    from: { after: whole.at(-1)?.id ?? null },
    to: { after: end?.id ?? null },
  };
}
