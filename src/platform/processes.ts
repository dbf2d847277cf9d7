// Ends all that a session's agent started. Agents put commands in process groups of their own, which
// outlive a killed agent, so processes are recognised by a variable that they inherit.
import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";

export const OWNER_VARIABLE = "AWB_AGENT_OF";

const MAX_SWEEPS = 100;
const SWEEP_PAUSE_MS = 20;

interface Process {
  pid: number;
  parent: number;
  group: number;
  marked: boolean;
}

function readProc(pid: string, name: string): string {
  try {
    return readFileSync(`/proc/${pid}/${name}`, "latin1");
  } catch {
    return ""; // It has exited, or is another user's.
  }
}

function listLinux(mark: string): Process[] {
  return readdirSync("/proc").flatMap((pid) => {
    const stat = /^\d+$/.test(pid) ? readProc(pid, "stat") : "";
    const [state, parent, group] = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
    if (!state || state === "Z") return [];
    const marked = readProc(pid, "environ").split("\0").includes(mark);
    return [{ pid: Number(pid), parent: Number(parent), group: Number(group), marked }];
  });
}

function listMacOs(mark: string): Process[] {
  const table = execFileSync("/bin/ps", ["-xEww", "-o", "pid=,ppid=,pgid=,command="], { maxBuffer: 2 ** 28 });
  return table
    .toString()
    .trim()
    .split("\n")
    .map((row) => {
      const [pid, parent, group, ...words] = row.trim().split(/\s+/);
      return { pid: Number(pid), parent: Number(parent), group: Number(group), marked: words.includes(mark) };
    });
}

/** Marked processes, with their children and group members, which may have cleared their environment. */
function processesOf(session: string): Set<number> {
  const list = process.platform === "darwin" ? listMacOs : listLinux;
  // A daemon that an agent's command started carries the mark too.
  const all = list(`${OWNER_VARIABLE}=${session}`).filter(({ pid }) => pid !== process.pid);
  const owned = new Set(all.filter(({ marked }) => marked).map(({ pid }) => pid));
  for (const pid of owned) {
    for (const other of all) if (other.parent === pid || other.group === pid) owned.add(other.pid);
  }
  return owned;
}

export async function endProcessesOf(session: string): Promise<void> {
  // Repeats, because one of them may fork between the listing and the signal.
  for (let sweep = 0; sweep < MAX_SWEEPS; sweep++) {
    let signalled = false;
    for (const pid of processesOf(session)) {
      try {
        signalled = process.kill(pid, "SIGKILL");
      } catch {
        // Gone already, or not ours to end.
      }
    }
    if (!signalled) return;
    await sleep(SWEEP_PAUSE_MS);
  }
}
