// Represents one attached editor: its latest state, and calls to it.
import { EventEmitter } from "node:events";
import { rowsOf, runs } from "../changes/line-diff.ts";
import { mergeTexts } from "../changes/merge.ts";
import { Conflict } from "../changes/write.ts";
import type { BufferSplice, EditorCalls, SpliceOptions, WorkspaceState } from "../protocol/editor.ts";
import { Refusal } from "../protocol/errors.ts";
import type { Peer, Subscription } from "../protocol/methods.ts";

/** An editor is stale after this long without a report, which is two missed heartbeats. */
const STALE_MS = 12_000;
const CALL_LIMIT_MS = 10_000;
/** We wait this long past a call's deadline, so that a reply sent just in time can still arrive. */
const REPLY_GRACE_MS = 500;

function splicesBetween(before: string, after: string): BufferSplice[] {
  const [from = [], to = []] = [before, after].map(rowsOf);
  let at = 0;
  return runs(from, to).flatMap(({ removed, added, same }) => {
    at += added.length;
    return same ? [] : { at: at - added.length, remove: removed.length, lines: added };
  });
}

export class Editor extends EventEmitter<{ reported: [] }> implements Subscription {
  state: WorkspaceState;
  reportedAt: number = Date.now();
  /** When the editor's state last changed, which tells when the user was last in it. */
  activeAt: number = Date.now();
  hasLeft = false;
  readonly peer: Peer;
  readonly #calls = new Map<number, PromiseWithResolvers<unknown>>();
  #lastCall = 0;

  constructor(peer: Peer, state: WorkspaceState) {
    super();
    this.setMaxListeners(0);
    this.peer = peer;
    this.state = state;
  }

  get isStale(): boolean {
    return Date.now() - this.reportedAt > STALE_MS;
  }

  report(state: WorkspaceState): void {
    if (JSON.stringify(state) !== JSON.stringify(this.state)) this.activeAt = Date.now();
    [this.state, this.reportedAt] = [state, Date.now()];
    this.emit("reported");
  }

  fileAt(path: string): WorkspaceState["files"][number] | undefined {
    return this.hasLeft ? undefined : this.state.files.find((file) => file.path === path);
  }

  /**
   * Calls the editor, and rejects after `limitMs`. With a limit of 0, it waits for as long as the editor is attached.
   */
  async call<M extends keyof EditorCalls>(
    method: M,
    params: EditorCalls[M][0],
    limitMs: number = CALL_LIMIT_MS,
  ): Promise<EditorCalls[M][1]> {
    if (this.hasLeft) throw new Refusal("That Neovim has closed.");
    const [call, pending] = [++this.#lastCall, Promise.withResolvers<unknown>()];
    const giveUp = () =>
      pending.reject(new Refusal("Neovim does not answer. It may be suspended, or waiting at a prompt."));
    const timer = limitMs ? setTimeout(giveUp, limitMs + REPLY_GRACE_MS) : undefined;
    this.#calls.set(call, pending);
    this.peer.notify("editor.call", { call, method, params, deadline: limitMs ? Date.now() + limitMs : undefined });
    try {
      return ((await pending.promise) ?? undefined) as EditorCalls[M][1];
    } finally {
      clearTimeout(timer);
      this.#calls.delete(call);
    }
  }

  replied(call: number, result: unknown, error?: string): void {
    if (error) this.#calls.get(call)?.reject(new Refusal(error));
    else this.#calls.get(call)?.resolve(result);
  }

  /**
   * Applies the change from `base` to `result` to the buffer, merged with whatever was typed since, or throws
   * `Conflict`. A `merged` or `quiet` change waits for as long as the editor is busy.
   */
  async change(
    path: string,
    base: string,
    result: string,
    options: SpliceOptions = {},
  ): Promise<{ before: string; after: string }> {
    const limitMs = options.merged || options.quiet ? 0 : CALL_LIMIT_MS;
    for (;;) {
      const held = await this.call("read", { path }, limitMs);
      if (!held) throw new Refusal(`${path} has been closed in Neovim, so nothing was changed.`);
      const { text, clean } = mergeTexts(base, held.text, result);
      if (!clean) throw new Conflict(Buffer.from(held.text), Buffer.from(text));
      const splices = splicesBetween(held.text, text);
      if (await this.call("splice", { path, tick: held.tick, splices, ...options }, limitMs))
        return { before: held.text, after: text };
    }
  }

  close(): void {
    this.hasLeft = true;
    for (const call of this.#calls.values()) call.reject(new Refusal("That Neovim has closed."));
    this.emit("reported");
  }
}
