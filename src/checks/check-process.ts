// Runs a check's command. It is the daemon's own child and not the agent's, so what it writes is not recorded as the agent's.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { endProcessesOf } from "../platform/end-processes.ts";
import type { CheckRun } from "../protocol/blocks.ts";
import { formatDuration } from "../protocol/wording.ts";

/** Every process of a check has its run's id in this variable. */
const RUN_VARIABLE = "AWB_CHECK";
/** Of a longer output, this much of the start and of the end is kept. */
const [HEAD_CHARACTERS, TAIL_CHARACTERS] = [50_000, 200_000];
const LIVE_CHARACTERS = 1500;
const LIVE_MS = 500;
/** A process that has escaped may hold the output open, so its end is awaited only for this long. */
const DRAIN_MS = 1000;

export interface CheckProcess {
  run: string;
  command: string;
  /** The words that start the sandbox. */
  wrapper: string[];
  cwd: string;
  env: NodeJS.ProcessEnv;
  limitMs: number;
  signal: AbortSignal;
  /** Receives the end of the output now and then, while it grows. */
  onOutput(tail: string): void;
}

export type Ended = Pick<CheckRun, "status" | "exitCode" | "cause"> & { output: string };

/** Returns `text` without its middle, if it is longer than both ends. `dropped` characters are missing from it already. */
export function withoutMiddle(text: string, head: number, tail: number, dropped = 0): string {
  const missing = Math.max(0, text.length - head - tail) + dropped;
  if (missing === 0) return text;
  return `${text.slice(0, head)}\n[${missing} characters left out]\n${text.slice(-tail)}`.toWellFormed();
}

export function endCheckProcesses(run: string): Promise<void> {
  return endProcessesOf(run, RUN_VARIABLE);
}

/** Resolves once the command and all that it started have ended. Rejects only if it could not be started. */
export async function runCheckProcess(check: CheckProcess): Promise<Ended> {
  const { run, command, wrapper, cwd, env, limitMs, signal, onOutput } = check;
  signal.throwIfAborted();
  const [program = "", ...args] = [...wrapper, "bash", "-c", `exec 2>&1; ${command}`];
  const child = spawn(program, args, {
    cwd,
    env: { ...env, PWD: cwd, [RUN_VARIABLE]: run },
    stdio: ["ignore", "pipe", "pipe"],
    detached: true,
  });
  let [kept, dropped, hasGrown] = ["", 0, false];
  function collect(text: string): void {
    [kept, hasGrown] = [kept + text, true];
    const excess = kept.length - HEAD_CHARACTERS - TAIL_CHARACTERS;
    if (excess < TAIL_CHARACTERS) return;
    [kept, dropped] = [kept.slice(0, HEAD_CHARACTERS) + kept.slice(-TAIL_CHARACTERS), dropped + excess];
  }
  const streams = [child.stdout, child.stderr].map((stream) => stream.setEncoding("utf8").on("data", collect));
  const live = setInterval(() => {
    if (hasGrown) onOutput(kept.slice(-LIVE_CHARACTERS).toWellFormed());
    hasGrown = false;
  }, LIVE_MS);
  const closed = once(child, "close").catch(() => {});
  const limit = AbortSignal.timeout(Math.ceil(limitMs));

  let ended: Omit<Ended, "output">;
  try {
    const [code, killer] = await once(child, "exit", { signal: AbortSignal.any([signal, limit]) });
    const cause = killer ? `it was ended by ${killer}` : code ? `exit code ${code}` : undefined;
    ended = { status: code === 0 ? "passed" : "failed", exitCode: code ?? undefined, cause };
  } catch (error) {
    if (!signal.aborted && !limit.aborted) throw error;
    ended = signal.aborted
      ? { status: "aborted" }
      : { status: "timed-out", cause: `it ran for over ${formatDuration(limitMs)}` };
  } finally {
    await endCheckProcesses(run);
    await Promise.race([closed, sleep(DRAIN_MS, undefined, { ref: false })]);
    clearInterval(live);
    for (const stream of streams) stream.destroy();
  }
  return { ...ended, output: withoutMiddle(kept, HEAD_CHARACTERS, TAIL_CHARACTERS, dropped) };
}
