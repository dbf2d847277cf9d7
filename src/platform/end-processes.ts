// Ends all that a session's agent started. Agents put commands in process groups of their own, which
// outlive a killed agent, so processes are recognised by a variable that they inherit.

import { execFile } from "node:child_process";
import { readlinkSync } from "node:fs";
import { uptime } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { allPids, environmentOf, statOf } from "./procfs.ts";
import { inSlices } from "./slices.ts";

export const OWNER_VARIABLE = "AWB_AGENT_OF";

const TICKS_PER_SECOND = 100;
/** A process younger than this is checked again, since it may be about to run a program with another environment. */
const SETTLED_SECONDS = 1;
const MAX_SWEEPS = 150;
/** SIGKILL waits for this many sweeps, to give a program such as git time to remove its lock. */
const GRACE_SWEEPS = 25;
const SWEEP_PAUSE_MS = 20;

interface Process {
  pid: number;
  parent: number;
  group: number;
  marked: boolean;
}

/** Lists all processes. `strangers` remembers those whose environment lacked the mark, so that each is read once. */
async function listLinux(mark: string, strangers: Set<string>): Promise<Process[]> {
  const all: Process[] = [];
  const settledBefore = (uptime() - SETTLED_SECONDS) * TICKS_PER_SECOND;
  await inSlices(allPids(), (pid) => {
    const stat = statOf(pid);
    if (!stat) return;
    const identity = `${pid} ${stat.start}`;
    const marked = !strangers.has(identity) && environmentOf(pid).includes(mark);
    if (!marked && stat.start < settledBefore) strangers.add(identity);
    all.push({ ...stat, marked });
  });
  return all;
}

async function listMacOs(mark: string): Promise<Process[]> {
  const { stdout } = await promisify(execFile)("/bin/ps", ["-xEww", "-o", "pid=,ppid=,pgid=,command="], {
    maxBuffer: 2 ** 28,
  });
  return stdout
    .trim()
    .split("\n")
    .map((row) => {
      const [pid, parent, group, ...words] = row.trim().split(/\s+/);
      return { pid: Number(pid), parent: Number(parent), group: Number(group), marked: words.includes(mark) };
    });
}

/** Finds the marked processes, with their children and group members, which may have cleared their environment. */
async function processesOf(mark: string, seen: Set<number>, strangers: Set<string>): Promise<Set<number>> {
  const list = process.platform === "darwin" ? listMacOs : listLinux;
  // We leave ourselves out, because a daemon that an agent's command started carries the mark too.
  const all = (await list(mark, strangers)).filter(({ pid }) => pid !== process.pid);
  const owned = new Set(all.filter(({ marked, pid }) => marked || seen.has(pid)).map(({ pid }) => pid));
  for (const pid of owned) {
    seen.add(pid);
    for (const other of all) if (other.parent === pid || other.group === pid) owned.add(other.pid);
  }
  return owned;
}

export interface ForeignProcess {
  pid: number;
  /** When the process started, in clock ticks since the system did. */
  start: number;
  startedAt: number;
  cwd: string;
}

/** Lists the running programs of that name which no session of ours started. It finds none outside Linux. */
export function foreignProcesses(named: RegExp): ForeignProcess[] {
  return allPids().flatMap((pid) => {
    const { name = "", parent = 0, start = 0 } = statOf(pid) ?? {};
    // One of ours that is exiting has lost its environment already. It is our child, or its observer is.
    if (!named.test(name) || parent === process.pid || statOf(parent)?.parent === process.pid) return [];
    if (environmentOf(pid).some((entry) => entry.startsWith(`${OWNER_VARIABLE}=`))) return [];
    try {
      const age = uptime() - start / TICKS_PER_SECOND;
      return { pid, start, cwd: readlinkSync(`/proc/${pid}/cwd`), startedAt: Date.now() - age * 1000 };
    } catch {
      return []; // The process has exited, or is another user's.
    }
  });
}

/** Ends the processes that have `variable` set to `value`. */
export async function endProcessesOf(value: string, variable: string = OWNER_VARIABLE): Promise<void> {
  // Found processes are remembered, because an unmarked one may outlive the relative by which it was found.
  const seen = new Set<number>();
  const strangers = new Set<string>();
  // The sweep repeats, because a process may fork between the listing and the signal.
  for (let sweep = 0; sweep < MAX_SWEEPS; sweep++) {
    const signal = sweep === 0 ? "SIGTERM" : sweep < GRACE_SWEEPS ? 0 : "SIGKILL";
    let signalled = false;
    for (const pid of await processesOf(`${variable}=${value}`, seen, strangers)) {
      try {
        signalled = process.kill(pid, signal);
      } catch {
        // The process is gone already, or is not ours to end.
      }
    }
    if (!signalled) return;
    await sleep(SWEEP_PAUSE_MS);
  }
}
