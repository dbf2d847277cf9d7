// Runs the observer's loop. It blocks in `poll`, not Node's event loop, because a paused program waits for each answer.
import { closeSync, openSync } from "node:fs";
import { constants } from "node:os";
import { setImmediate as nextTurn } from "node:timers/promises";
import { messageOf } from "../protocol/errors.ts";
import { HiddenMemory, nameOf } from "./arguments.ts";
import type { Control } from "./control.ts";
import { addressOf, libc, openProcess, POLLIN } from "./libc.ts";
import type { Listener, PausedCall } from "./listener.ts";
import { CONTROL_DESCRIPTOR, type FromObserver, type ToObserver } from "./messages.ts";
import { readProc } from "./process-tree.ts";
import { NoRoomForCopy, Recorder, type TouchedFile } from "./recorder.ts";
import { SpoolWriter } from "./spool.ts";
import { UnobservedCommands } from "./unobserved.ts";
import { touchedBy } from "./writes.ts";

/** How often orphans that have ended are reaped. */
const REAP_MS = 100;
const WNOHANG = 1;
/** These programs hide their memory to protect keys, and write no project files, so no gap is reported for them. */
const KEY_HOLDERS = /^(ssh|gpg)/;

export class Observer {
  readonly #listener: Listener;
  readonly #spool = new SpoolWriter();
  readonly #recorder = new Recorder(this.#spool);
  readonly #control: Control;
  readonly #unobserved: UnobservedCommands;
  #agent: { pid: number; ending: number } | undefined;
  #polled = pollTable(0);

  constructor(listener: Listener, control: Control, standIn: string) {
    this.#listener = listener;
    this.#control = control;
    this.#unobserved = new UnobservedCommands(listener, standIn, (message) => this.#tell(message));
  }

  /** Resolves once the agent and everything that it started have ended. */
  async run({ words, cwd, env, spool }: Extract<ToObserver, { type: "start" }>): Promise<void> {
    if (spool) this.#spool.open(spool);
    let isStarting = true;
    const starting = this.#listener
      .spawn(words, cwd, env)
      .catch((error) => this.#tell({ type: "failed", message: messageOf(error) }))
      .finally(() => {
        isStarting = false;
      });
    for (; isStarting; await nextTurn()) this.#step(1);
    const pid = await starting;
    if (pid) this.#watch(pid);
    this.#spool.write({ type: "end" });
  }

  /** Handles the agent's calls, and blocks until it and everything that it started have ended. */
  #watch(pid: number): void {
    this.#agent = { pid, ending: openProcess(pid) };
    this.#tell({ type: "started", pid });

    // The agent's pipes must close when the agent does, and its folder must be free to be unmounted.
    const nothing = openSync("/dev/null", "r+");
    for (const descriptor of [0, 1, 2]) libc.dup2(nothing, descriptor);
    closeSync(nothing);
    process.chdir("/");

    for (let reapAt = 0; ; ) {
      const now = performance.now();
      const hasChildEnded = this.#step(Math.ceil(Math.max(0, Math.min(reapAt, this.#recorder.dueAt) - now)));
      if (!hasChildEnded && now < reapAt) continue;
      if (!this.#reap()) break;
      reapAt = now + REAP_MS;
    }
    this.#recorder.settle("open");
  }

  /** Polls once and handles whatever is ready. Returns whether a child of ours has ended. */
  #step(timeout: number): boolean {
    const { ending, pipes } = this.#unobserved.descriptors;
    if (this.#agent) ending.push(this.#agent.ending);
    const readable = [this.#listener.descriptor, this.#control.isOpen ? CONTROL_DESCRIPTOR : -1, ...ending];
    const count = readable.length + pipes.length;
    if (this.#polled.table.length !== 2 * count) this.#polled = pollTable(count);
    const { table, address } = this.#polled;
    for (let index = 0; index < count; index++) {
      table[2 * index] = readable[index] ?? (pipes[index - readable.length] as number);
      table[2 * index + 1] = index < readable.length ? POLLIN : 0;
    }
    // The kernel wakes a resumed program on our processor. It runs first, and the backlog gets the time that it leaves.
    if (this.#recorder.hasBacklog) libc.yield();
    libc.poll(address, count, this.#control.hasMessages || this.#recorder.hasBacklog ? 0 : timeout);
    const isReady = (index: number) => (table[2 * index + 1] as number) >> 16 !== 0;

    // The daemon's messages come first, so that a write which follows the start of a turn counts towards that turn.
    if (isReady(1)) this.#control.read();
    for (const message of this.#control.take()) this.#handleMessage(message);
    if (!this.#control.isOpen) this.#unobserved.proceedAll();
    const call = isReady(0) && this.#listener.receive();
    if (call) this.#handle(call);
    else this.#recorder.copyFromBacklog();
    for (const [index, pipe] of pipes.entries()) if (isReady(readable.length + index)) this.#unobserved.abandoned(pipe);
    if (this.#recorder.isDue) this.#settleQuietFiles();
    return ending.some((_, index) => isReady(2 + index));
  }

  #waitForScope(): void {
    while (!this.#recorder.hasScope) {
      const message = this.#control.next();
      if (!message) return;
      this.#handleMessage(message);
    }
  }

  #settleQuietFiles(): void {
    this.#recorder.settle("quiet");
    if (this.#recorder.takeNews()) this.#tell({ type: "wrote" });
  }

  #handleMessage(message: ToObserver): void {
    if (message.type === "scope") this.#recorder.setScope(message.scope);
    else if (message.type === "spool") this.#spool.open(message.spool);
    else if (message.type === "turn") this.#recorder.startTurn(message.turn);
    else if (message.type === "proceed") this.#unobserved.proceed(message.command);
    else if (message.type === "flush") {
      this.#recorder.settle(message.evenOpen ? "open" : "closed");
      this.#tell({ type: "flushed", id: message.id });
    }
  }

  /**
   * Records what a paused call will change, and lets it go on. It fails the call only if a file would otherwise be
   * lost.
   */
  #handle(call: PausedCall): void {
    const { action, paths } = call.syscall;
    if (action !== "execute") this.#waitForScope();
    this.#recorder.callEnded(call.thread);
    let touched: TouchedFile[] = [];
    try {
      const name = paths[0] ? nameOf(call, paths[0]) : "";
      if (action === "open" && this.#unobserved.answer(call, name)) return;
      if (action === "execute") this.#unobserved.redirect(call, name);
      else if (action !== "listen") touched = touchedBy(call, name, this.#recorder);
      else this.#tell({ type: "obstructed", reason: `${programOf(call)} needs a seccomp listener of its own` });
    } catch (error) {
      if (error instanceof NoRoomForCopy) {
        this.#listener.fail(call, constants.errno.ENOSPC);
        return;
      }
      const program = programOf(call);
      const cause = error instanceof HiddenMemory ? "it hides its memory" : messageOf(error);
      if (program && action !== "execute" && !KEY_HOLDERS.test(program))
        this.#recorder.gap(`what ${program} wrote was not seen: ${cause}`);
    }
    this.#recorder.resumes(call.thread, call.number, touched);
    this.#listener.resume(call);
  }

  /** Reaps the children that have ended, and returns whether any child is left. */
  #reap(): boolean {
    const status = new Int32Array(1);
    for (;;) {
      const pid: number = libc.waitpid(-1, status, WNOHANG);
      if (pid <= 0) return pid === 0;
      const [signal, code] = [(status[0] as number) & 0x7f, ((status[0] as number) >> 8) & 0xff];
      this.#unobserved.childEnded(pid, signal ? 128 + signal : code);
      if (pid !== this.#agent?.pid) continue;
      libc.close(this.#agent.ending);
      this.#agent = undefined;
      const [name = null] = Object.entries(constants.signals).find(([, number]) => number === signal) ?? [];
      this.#tell({ type: "exited", code: signal ? null : code, signal: name });
    }
  }

  #tell(message: FromObserver): void {
    this.#control.send(message);
  }
}

/** Makes room for `count` of the kernel's `pollfd`s. Each is a descriptor, and then the wanted and the ready events. */
function pollTable(count: number): { table: Int32Array; address: bigint } {
  const table = new Int32Array(Buffer.alloc(8 * count).buffer);
  return { table, address: addressOf(table) };
}

const programOf = ({ thread }: PausedCall) => readProc(`${thread}/comm`).trim();
