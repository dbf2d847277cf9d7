// Lists the branches of a saved pi session, and plans a move from the active one to another.
import { existsSync, readFileSync } from "node:fs";
import type { Mark } from "../../protocol/blocks.ts";
import type { TreeNode } from "../../protocol/controls.ts";
import { Refusal } from "../../protocol/errors.ts";
import { headline } from "../../transcript/lines.ts";
import type { Route } from "../agent.ts";
import { headerGrowth } from "./relocate.ts";
import { cutShort, eventsOf, isSteering, promptOf, startsTurn } from "./saved-events.ts";
import { activeBranch, type Entry, entriesOf } from "./session-file.ts";

function load(file: string) {
  const lines = existsSync(file)
    ? [...entriesOf(readFileSync(file))].filter(([entry]) => entry?.type !== "session")
    : [];
  const entries = lines.map(([entry]) => entry);
  const whole = entries.filter((entry) => entry !== undefined);
  const byId = new Map(whole.map((entry) => [entry.id, entry]));
  // Maps each entry's id to the entry that began its turn.
  const turnOf = new Map<string | null | undefined, Entry | undefined>();
  for (const entry of whole) {
    const isNode = titleOf(entry) !== undefined && !isSteering(entry, byId.get(entry.parentId ?? ""));
    turnOf.set(entry.id, isNode ? entry : turnOf.get(entry.parentId));
  }
  return { lines, entries, whole, turnOf, active: new Set(activeBranch(entries, false)) };
}

function titleOf(entry: Entry): string | undefined {
  return entry.message?.role === "bashExecution" ? `!${entry.message.command}` : promptOf(entry);
}

export function tree(file: string): TreeNode[] {
  const { whole, turnOf, active } = load(file);
  const prompts = whole.filter((entry) => turnOf.get(entry.id) === entry);
  const children = Map.groupBy(prompts, ({ parentId }) => turnOf.get(parentId));
  const nodes: TreeNode[] = [];
  // A stack replaces recursion, because a session may be thousands of turns deep.
  const stack: [Entry | undefined, number, boolean][] = [[undefined, 0, false]];
  for (let top = stack.pop(); top; top = stack.pop()) {
    const [entry, depth, startsBranch] = top;
    if (entry)
      nodes.push({
        id: entry.id ?? "",
        title: headline(titleOf(entry) ?? "", 100),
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
  const own = whole.filter((entry) => node !== undefined && turnOf.get(entry.id)?.id === node && entry.message);
  const end = own.findLast((entry) => active.has(entry)) ?? own.at(-1);
  if (node !== undefined && !end) throw new Refusal(`There is no turn "${node}" in ${file}.`);
  const branch = end ? activeBranch(entries.slice(0, entries.indexOf(end) + 1), false) : [];
  const onBranch = new Set(branch);

  const growth = headerGrowth(file);
  const starts = lines.filter(([entry]) => startsTurn(entry));
  const left = marks.findIndex((mark) => {
    const [start] =
      starts.find(([entry, after]) => (typeof mark === "number" ? after - growth > mark : entry?.id === mark)) ?? [];
    return start && active.has(start) && !onBranch.has(start);
  });
  const joined = branch.findIndex((entry) => entry && !active.has(entry) && turnOf.get(entry.id) === entry);
  const { events, open } = eventsOf(joined < 0 ? [] : branch.slice(joined));
  return {
    kept: left < 0 ? marks.length : left,
    events: open ? cutShort(events) : events,
    from: { after: whole.at(-1)?.id ?? null },
    to: { after: end?.id ?? null },
  };
}
