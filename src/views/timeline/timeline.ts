// Holds one session's steps, and moves its playhead.
import { EventEmitter } from "node:events";
import type { BlockChange, ToolBlock } from "../../protocol/blocks.ts";
import type { Playhead, StepKind } from "../../protocol/timeline.ts";
import { toolVerb } from "../../protocol/wording.ts";
import type { Session } from "../../sessions/session.ts";
import type { Database } from "../../store/database.ts";
import { StoredTranscript, type ToolHeading } from "../../store/transcripts.ts";
import { headline } from "../../transcript/lines.ts";

const GATHER_MS = 40;

export interface Step extends ToolHeading {
  kind: StepKind;
  /** The timeline's revision in which this step last changed. */
  revision: number;
}

export type Target = number | "first" | "previous" | "next" | "last" | "live" | "here";

function kindOf({ action, name }: ToolHeading): StepKind {
  if (action === "execute") return "terminal";
  return (action === "read" || action === "edit") && !/^(nvim_|workspace_)/.test(name) ? "file" : "info";
}

export class Timeline extends EventEmitter<{ changed: [Playhead] }> {
  readonly session: Session;
  steps: Step[] = [];
  readonly #stored: StoredTranscript;
  /** The step that the playhead is on. It is undefined while the playhead is live. */
  #step: number | undefined;
  /** The revision starts from the clock, so that a client's number from an earlier daemon counts as old. */
  #revision = Date.now();
  #player: NodeJS.Timeout | undefined;
  #gathering: NodeJS.Timeout | undefined;
  readonly #unsubscribe: () => void;

  constructor(db: Database, session: Session) {
    super();
    this.session = session;
    this.#stored = new StoredTranscript(db, session.id);
    this.#load();
    this.#unsubscribe = session.history.subscribe((changes) => this.#apply(changes));
  }

  get playhead(): Playhead {
    const steps = this.steps.length;
    const step = Math.min(this.#step ?? steps, steps);
    const at = this.steps[step - 1];
    return {
      session: this.session.id,
      step,
      steps,
      live: this.#step === undefined,
      playing: this.#player !== undefined,
      turn: at?.turn ?? 0,
      block: at?.id ?? 0,
      title: at ? `${toolVerb(at)} ${at.title}` : "",
      revision: this.#revision,
    };
  }

  /** Returns the number of the nearest step of that kind, looking from `from` on in one direction. */
  find(kind: StepKind | undefined, from: number, direction: 1 | -1): number | undefined {
    for (let step = from; this.steps[step - 1]; step += direction)
      if (!kind || this.steps[step - 1]?.kind === kind) return step;
    return undefined;
  }

  block(step: number): ToolBlock {
    const { turn, id } = this.steps[step - 1] as Step;
    return this.#stored.block(turn, id) as ToolBlock;
  }

  seek(to: Target, kind?: StepKind): void {
    this.#pause();
    this.#move(to, kind);
  }

  togglePlay(intervalMs: number): void {
    const { playing, step, steps } = this.playhead;
    this.#pause();
    if (!playing && steps > 0) this.#player = setInterval(() => this.#move("next"), intervalMs);
    this.#move(playing || step < steps ? "here" : "first");
  }

  close(): void {
    this.#pause();
    clearTimeout(this.#gathering);
    this.#unsubscribe();
  }

  #move(to: Target, kind?: StepKind): void {
    const { step, steps } = this.playhead;
    const targets: Record<Exclude<Target, number>, () => number | undefined> = {
      first: () => this.find(kind, 1, 1) ?? step,
      previous: () => this.find(kind, (this.find(kind, step, -1) ?? step) - 1, -1) ?? step,
      next: () => this.find(kind, step + 1, 1) ?? (kind ? step : undefined),
      last: () => this.find(kind, steps, -1) ?? step,
      live: () => undefined,
      here: () => step,
    };
    const target = typeof to === "number" ? Math.max(1, Math.min(to, steps)) : targets[to]();
    this.#step = steps > 0 ? target : undefined;
    if (this.#step === undefined) this.#pause();
    this.emit("changed", this.playhead);
  }

  #pause(): void {
    clearInterval(this.#player);
    this.#player = undefined;
  }

  #stepOf({ turn, id, name, action, title, status, subagent }: ToolHeading): Step {
    const heading = { turn, id, name, action, title: headline(title, 120), status, subagent };
    return { ...heading, kind: kindOf(heading), revision: this.#revision };
  }

  #load(): void {
    this.steps = this.#stored.toolHeadings().map((heading) => this.#stepOf(heading));
  }

  #apply(changes: BlockChange[]): void {
    const tools = changes.flatMap((change) =>
      change.op === "put" && change.block.kind === "tool" ? change.block : [],
    );
    const isCut = changes.some(({ op }) => op === "cut");
    if (!isCut && tools.length === 0) return;
    this.#revision++;
    if (isCut) this.#load();
    for (const tool of isCut ? [] : tools) {
      const index = this.steps.findLastIndex(({ id }) => id <= tool.id);
      this.steps[this.steps[index]?.id === tool.id ? index : this.steps.length] = this.#stepOf(tool);
    }
    this.#gathering ??= setTimeout(() => {
      this.#gathering = undefined;
      this.emit("changed", this.playhead);
    }, GATHER_MS);
  }
}
