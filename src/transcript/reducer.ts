// Turns a session's events into the blocks of its history. Live output, replay and imported transcripts all pass through here.

import type {
  Block,
  BlockChange,
  PlanBlock,
  Receipt,
  TextBlock,
  TodosBlock,
  ToolBlock,
  TurnEnd,
  Usage,
} from "../protocol/blocks.ts";
import type { LoggedEvent, TimedEvent } from "../protocol/events.ts";
import { PLAN_TOOL } from "../protocol/tools.ts";

/** Holds only what is unfinished, so that an event costs the same however long the session is. */
export interface TranscriptState {
  readonly turn: number;
  readonly lastBlock: number;
  readonly running?: { readonly startedAt: number; readonly lastAt: number; readonly usage: Usage };
  readonly text?: TextBlock;
  readonly tools: readonly ToolBlock[];
  /** The plan that waits for the user. */
  readonly plan?: PlanBlock;
  readonly todos?: TodosBlock;
}

export const NO_USAGE: Usage = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0, cost: 0 };

/** Returns the state after turn `turn` has ended and before the next begins. */
export function stateBetweenTurns(turn = 0, lastBlock = 0): TranscriptState {
  return { turn, lastBlock, tools: [] };
}

/** Returns the state after an event, and the changes that the event makes to the blocks. `before` is left as it is. */
export function reduce(before: TranscriptState, event: LoggedEvent): [TranscriptState, BlockChange[]] {
  const { seq, at } = event;
  const state = { ...before };
  const changes: BlockChange[] = [];

  const newBlockFields = () => ({ id: ++state.lastBlock, turn: state.turn, seq, at });

  function put<B extends Block>(block: B): B {
    changes.push({ op: "put", block });
    return block;
  }

  function finishText(): void {
    if (state.text) put({ ...state.text, seq, done: true });
    state.text = undefined;
  }

  function updateTool(tool: ToolBlock, fields: Partial<ToolBlock>): void {
    const known = Object.entries(fields).filter(([, value]) => value !== undefined);
    const updated = put({ ...tool, ...Object.fromEntries(known), seq });
    state.tools = state.tools.map((other) => (other === tool ? updated : other));
  }

  function endTurn({ outcome, cause, failure, resetsAt }: TurnEnd, endedAt: number, receipt?: Receipt): void {
    if (!state.running) return;
    finishText();
    for (const tool of state.tools) if (!isDecided(tool)) updateTool(tool, { status: "cancelled" });
    if (state.plan) put({ ...state.plan, seq, status: "cancelled" });
    const { startedAt, usage } = state.running;
    put({
      ...newBlockFields(),
      kind: "end",
      outcome,
      cause,
      failure,
      resetsAt,
      durationMs: endedAt - startedAt,
      usage,
      receipt,
    });
    state.tools = [];
    [state.running, state.plan, state.todos] = [undefined, undefined, undefined];
  }

  const tool = "call" in event ? state.tools.find(({ call }) => call === event.call) : undefined;

  switch (event.type) {
    case "turn_started":
      endTurn({ outcome: "completed" }, state.running?.lastAt ?? at);
      finishText();
      state.turn++;
      state.tools = [];
      state.running = { startedAt: at, lastAt: at, usage: NO_USAGE };
      put({
        ...newBlockFields(),
        kind: "prompt",
        text: event.prompt,
        promptKind: event.promptKind,
        plan: event.plan,
        mark: event.mark,
        imported: event.imported,
        attached: event.attached,
        images: event.images,
      });
      break;
    case "steered":
      finishText();
      put({ ...newBlockFields(), kind: "steer", text: event.text, attached: event.attached, images: event.images });
      break;
    case "text":
      if (state.text?.kind === event.kind) {
        state.text = { ...state.text, seq, text: state.text.text + event.text };
        changes.push({ op: "append", id: state.text.id, turn: state.turn, text: event.text });
      } else {
        finishText();
        state.text = put({ ...newBlockFields(), kind: event.kind, text: event.text, done: false });
      }
      break;
    case "message_ended":
      finishText();
      if (state.running && event.usage) {
        state.running = { ...state.running, usage: addUsage(state.running.usage, event.usage) };
      }
      break;
    case "tool_started": {
      const { call, name, action, title, input, subagent, parent } = event;
      if (name === PLAN_TOOL) break;
      if (tool) {
        updateTool(tool, { name, action, title, input });
        break;
      }
      // A subagent works in the background, so its calls must not cut the parent's answer in two.
      if (!parent) finishText();
      const fresh = { call, name, action, title, input, subagent, parent, output: { text: "" } };
      state.tools = [
        ...state.tools,
        put<ToolBlock>({ ...newBlockFields(), ...fresh, kind: "tool", status: "running" }),
      ];
      break;
    }
    case "tool_updated":
      if (tool)
        updateTool(tool, { status: event.status, output: event.output, diff: event.diff, review: event.review });
      break;
    case "tool_ended":
      if (!tool) break;
      updateTool(tool, {
        status: isDecided(tool) ? tool.status : event.status,
        output: event.output,
        diff: event.diff,
        original: event.original,
      });
      state.tools = state.tools.filter(({ call }) => call !== event.call);
      break;
    case "plan": {
      finishText();
      const { text, status, review } = event;
      const plan = put<PlanBlock>({ ...(state.plan ?? newBlockFields()), kind: "plan", seq, text, status, review });
      state.plan = status === "waiting" ? plan : undefined;
      break;
    }
    case "todos":
      if (!state.running) break;
      if (!state.todos) finishText();
      state.todos = put<TodosBlock>({ ...(state.todos ?? newBlockFields()), kind: "todos", seq, items: event.items });
      break;
    case "notice":
      finishText();
      put({ ...newBlockFields(), kind: "notice", level: event.level, text: event.text });
      break;
    case "check": {
      const { type: _, place, ...run } = event;
      put({ ...run, ...(place ?? newBlockFields()), kind: "check" });
      break;
    }
    case "turn_ended":
      // An interruption may be noticed long after it happened, so such a turn ends at the time of its last event.
      endTurn(event, event.outcome === "interrupted" ? (state.running?.lastAt ?? at) : at, event.receipt);
      break;
    case "rewound":
      return [stateBetweenTurns(event.turn - 1, state.lastBlock), [{ op: "cut", turn: event.turn }]];
  }

  if (state.running) state.running = { ...state.running, lastAt: at };
  return [state, changes];
}

/** We rejected the call or wrote its edit ourselves, so we know better than the agent how it ended. */
function isDecided(tool: ToolBlock): boolean {
  return tool.status === "rejected" || tool.status === "ok";
}

export function addUsage(a: Usage, b: Usage): Usage {
  return {
    input: a.input + b.input,
    output: a.output + b.output,
    cacheRead: a.cacheRead + b.cacheRead,
    cacheWrite: a.cacheWrite + b.cacheWrite,
    cost: a.cost + b.cost,
  };
}

/** Returns the blocks that `events` make in an empty session. Text that is still streaming has only its first piece. */
export function blocksOf(events: TimedEvent[]): Block[] {
  const blocks = new Map<number, Block>();
  let state = stateBetweenTurns();
  for (const [index, event] of events.entries()) {
    const [next, changes] = reduce(state, { ...event, seq: index + 1 });
    state = next;
    for (const change of changes) if (change.op === "put") blocks.set(change.block.id, change.block);
  }
  return [...blocks.values()];
}
