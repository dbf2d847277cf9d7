// Starts one observer, and through it the agent, and exchanges messages with it from the daemon's side.
import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { EventEmitter } from "node:events";
import { rmSync } from "node:fs";
import { join } from "node:path";
import type { Duplex } from "node:stream";
import { type AgentProcess, describeExit, type ProcessOptions } from "../../agents/process.ts";
import { CONTROL_DESCRIPTOR, EMPTY_SCOPE, type FromObserver, type ToObserver } from "../../observer/messages.ts";
import { orNothing } from "../../platform/disk.ts";
import { installRoot, nodeSnapshotArguments, runtimeFile, unobservedCommand } from "../../platform/install.ts";
import { splitLines, toLine } from "../../platform/json-lines.ts";
import { scratchDir } from "../../platform/paths.ts";

/** An observer that does not answer for this long holds the agent up too, so it is ended. */
const ANSWER_LIMIT_MS = 120_000;

export type ObserverEvent = Extract<FromObserver, { type: "wrote" | "unobserved" | "obstructed" }>;

/** Runs a shell under an observer. Resolves with the reason if that cannot be done here. */
export async function probeObserver(): Promise<string | undefined> {
  const observer = new ObserverProcess();
  const spool = join(scratchDir(), `probe-${observer.pid}`);
  const starting = observer.startAgent(["/bin/sh", "-c", ": > /dev/null"], { cwd: "/", env: {} }, spool);
  observer.send({ type: "scope", scope: EMPTY_SCOPE });
  const started = await starting;
  await observer.ended;
  rmSync(`${spool}.0`, { force: true });
  return "refused" in started ? started.refused : observer.crash;
}

export class ObserverProcess extends EventEmitter<{ event: [ObserverEvent] }> {
  /** Resolves when the observer has ended. It outlives the agent for as long as a background job does. */
  readonly ended: Promise<void>;
  readonly #child: ChildProcessWithoutNullStreams;
  readonly #control: Duplex;
  readonly #started = Promise.withResolvers<{ pid?: number; refused?: string }>();
  readonly #agentEnded = Promise.withResolvers<string>();
  readonly #flushes = new Map<number, () => void>();
  #flushCount = 0;
  #hasAgentExited = false;
  #hasEnded = false;
  #failure: string | undefined;
  /** Says how the observer died, if it did not end normally. */
  crash: string | undefined;

  /** Spawns the observer, which loads and then waits for `startAgent`. A spare loads slowly, which saves memory. */
  constructor({ isSpare = false } = {}) {
    super();
    const env = { UV_THREADPOOL_SIZE: "1", NODE_OPTIONS: process.env.NODE_OPTIONS };
    const stdio = ["pipe", "pipe", "pipe", "pipe"] as "pipe"[];
    const args = [...(isSpare ? [] : nodeSnapshotArguments()), runtimeFile("observer.cjs"), installRoot];
    this.#child = spawn(process.execPath, args, { cwd: "/", env, stdio });
    this.#control = this.#child.stdio[CONTROL_DESCRIPTOR] as Duplex;
    const line = (text: string) => this.#receive(JSON.parse(text));
    this.#control.on("data", splitLines(Number.POSITIVE_INFINITY, { line, overflow() {} }));
    // Writing to a dead observer fails. The error is ignored because its exit gives the real cause.
    this.#control.on("error", () => {});

    const exit = new Promise<string | undefined>((resolve) => {
      this.#child.on("error", ({ message }) => resolve(`could not be started (${message})`));
      this.#child.on("exit", (code, signal) => resolve(code === 0 ? undefined : describeExit(code, signal)));
    });
    const lastMessage = new Promise((resolve) => this.#control.on("close", resolve));
    this.ended = Promise.all([exit, lastMessage]).then(([crash]) => this.#noteEnd(crash));
  }

  get pid(): number {
    return this.#child.pid ?? 0;
  }

  /**
   * Has the observer start the agent. If this system does not allow that, it resolves with why, and nothing has run.
   * A standby has no `spool` yet, and is sent one when it is given a session.
   */
  async startAgent(
    words: [string, ...string[]],
    { cwd, env }: ProcessOptions,
    spool?: string,
  ): Promise<AgentProcess | { refused: string }> {
    this.send({ type: "start", words, cwd, env: { ...env, AWB_UNOBSERVED: unobservedCommand }, spool });
    const { pid, refused } = await this.#started.promise;
    if (refused) return { refused };
    const { stdin, stdout, stderr } = this.#child;
    const kill = (signal: NodeJS.Signals) =>
      void (pid && !this.#hasAgentExited && orNothing(() => process.kill(pid, signal)));
    // An agent that outlives its observer is killed, because its every write would fail.
    void this.ended.then(() => {
      kill("SIGKILL");
      this.#hasAgentExited = true;
    });
    return { pid, stdin, stdout, stderr, kill, ended: this.#agentEnded.promise };
  }

  /** Ends an observer whose agent, if it has one, has not been spoken to yet. */
  abandon(): void {
    this.#child.stdin.destroy();
    this.#control.destroy();
  }

  /** Kills the observer at once, so it records nothing more. Use it on one that has no agent or no longer answers. */
  kill(): void {
    this.#child.kill("SIGKILL");
  }

  send(message: ToObserver): void {
    this.#control.write(toLine(message));
  }

  /** Resolves once the spool is up to date. */
  flush(evenOpen: boolean): Promise<void> {
    if (this.#hasEnded) return Promise.resolve();
    const id = ++this.#flushCount;
    this.send({ type: "flush", id, evenOpen });
    const timer = setTimeout(() => {
      this.#failure = `it did not answer for ${ANSWER_LIMIT_MS / 1000} s`;
      this.kill();
    }, ANSWER_LIMIT_MS);
    return new Promise<void>((resolve) => this.#flushes.set(id, resolve)).finally(() => {
      clearTimeout(timer);
      this.#flushes.delete(id);
    });
  }

  #receive(message: FromObserver): void {
    switch (message.type) {
      case "refused":
        this.#started.resolve({ refused: message.reason });
        break;
      case "failed":
        this.#started.resolve({});
        this.#agentEnded.resolve(`could not be started (${message.message})`);
        break;
      case "started":
        this.#started.resolve({ pid: message.pid });
        break;
      case "exited":
        this.#hasAgentExited = true;
        this.#agentEnded.resolve(describeExit(message.code, message.signal));
        break;
      case "crashed":
        this.#failure = message.message;
        break;
      case "flushed":
        this.#flushes.get(message.id)?.();
        break;
      default:
        this.emit("event", message);
    }
  }

  #noteEnd(crash: string | undefined): void {
    this.#hasEnded = true;
    this.crash = crash && `the observer of its writes ${crash}${this.#failure ? `: ${this.#failure}` : ""}`;
    this.#started.resolve({ refused: this.crash ?? "its observer ended as it started" });
    this.#agentEnded.resolve(`was ended, because ${this.crash}`);
    for (const resolve of this.#flushes.values()) resolve();
  }
}
