// Runs a new worktree's set-up commands. They are the daemon's own children, so what they write is never the agent's.
import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { stripVTControlCharacters } from "node:util";
import { endProcessesOf, OWNER_VARIABLE } from "../../platform/end-processes.ts";
import { asUser } from "../../platform/git.ts";
import { messageOf, Refusal } from "../../protocol/errors.ts";
import type { Launch, Worktree } from "../../protocol/sessions.ts";
import { nonInteractive } from "../../sandbox/non-interactive.ts";
import type { Session } from "../../sessions/session.ts";

const LIMIT_MINUTES = 10;
const SETUP_VARIABLE = "AWB_SETUP_OF";
const STEP_NAME = "set-up";
const UPDATE_MS = 200;
/** A server that the command left running keeps the output open, so its end is awaited only for this long. */
const DRAIN_MS = 200;
const KEPT_CHARACTERS = 1_000_000;
const LIVE_CHARACTERS = 2000;

export interface SetupCommand {
  command: string;
  /** Says where the command is written, as the remedy for its failure. */
  source: string;
}

export interface SetupRun {
  worktree: Worktree;
  launch: Launch;
  signal: AbortSignal;
  onOutput?(text: string): void;
}

/** Runs one command as a step in the session's history. Throws unless it succeeds. */
export async function runSetup(session: Session, { command, source }: SetupCommand, run: SetupRun): Promise<void> {
  const { worktree, launch, onOutput } = run;
  const call = `${STEP_NAME}-${randomUUID()}`;
  const input = { text: "" };
  session.addStep({ type: "tool_started", call, name: STEP_NAME, action: "other", title: command, input });
  const marks = { [OWNER_VARIABLE]: session.id, [SETUP_VARIABLE]: session.id };
  const child = spawn("/bin/sh", ["-c", `exec 2>&1; ${command}`], {
    cwd: worktree.path,
    env: { ...nonInteractive(asUser(launch.env)), ...marks, PWD: worktree.path, AWB_MAIN_CHECKOUT: worktree.main },
    stdio: ["ignore", "pipe", "pipe"],
  });
  let [output, unshown] = ["", ""];
  const collect = (text: string) => {
    unshown = (unshown + text).slice(-KEPT_CHARACTERS);
  };
  const streams = [child.stdout, child.stderr].map((stream) => stream.setEncoding("utf8").on("data", collect));
  function show(): void {
    if (!unshown) return;
    onOutput?.(unshown);
    [output, unshown] = [(output + unshown).slice(-KEPT_CHARACTERS), ""];
    session.addStep({ type: "tool_updated", call, output: { text: output.slice(-LIVE_CHARACTERS) } });
  }
  const timer = setInterval(show, UPDATE_MS);
  const limit = AbortSignal.timeout(LIMIT_MINUTES * 60_000);
  const closed = once(child, "close").catch(() => {});
  let cause: string | undefined;
  try {
    const [code, killer] = await once(child, "exit", { signal: AbortSignal.any([run.signal, limit]) });
    if (code !== 0) cause = killer ?? `exit code ${code}`;
  } catch (error) {
    cause = limit.aborted ? `it ran for over ${LIMIT_MINUTES} minutes` : messageOf(error);
  }
  if (cause) await endProcessesOf(session.id, SETUP_VARIABLE);
  await Promise.race([closed, sleep(DRAIN_MS)]);
  clearInterval(timer);
  for (const stream of streams) stream.off("data", collect).resume();
  show();

  const status = run.signal.aborted ? "cancelled" : cause ? "failed" : "ok";
  session.addStep({ type: "tool_ended", call, status, output: { text: output } });
  run.signal.throwIfAborted();
  if (!cause) return;
  const lastLine = stripVTControlCharacters(output.slice(-LIVE_CHARACTERS))
    .trim()
    .split(/[\r\n]/)
    .at(-1)
    ?.slice(-300);
  const words = lastLine ? `${lastLine} (${cause})` : cause;
  throw new Refusal(`The worktree's set-up command failed: ${words}. Check ${source}.`);
}

/** Ends a set-up that a killed daemon left running. */
export async function endLeftSetup(session: Session): Promise<void> {
  await endProcessesOf(session.id, SETUP_VARIABLE);
  for (const block of session.history.blocks(session.history.turns))
    if (block.kind === "tool" && block.name === STEP_NAME && block.status === "running")
      session.addStep({ type: "tool_ended", call: block.call, status: "cancelled", output: block.output });
}
