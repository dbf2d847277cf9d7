// Reads what /proc says about the processes below the observer. Any of them may end while we look.
import { readFileSync, readlinkSync } from "node:fs";
import { namesIn, orNothing } from "../platform/disk.ts";
import { isOpenForWriting } from "../platform/procfs.ts";

export const readProc = (path: string): string => orNothing(() => readFileSync(`/proc/${path}`, "utf8")) ?? "";

function childrenOf(pid: number): number[] {
  const lists = namesIn(`/proc/${pid}/task`).map((thread) => readProc(`${pid}/task/${thread}/children`));
  return (lists.join(" ").match(/\d+/g) ?? []).map(Number);
}

/** Returns those of `paths` that a descendant has open for writing. `mapped` also looks at shared memory mappings. */
export function openForWriting(paths: { has(path: string): boolean }, mapped: boolean): Set<string> {
  const open = new Set<string>();
  const seen = new Set<number>();
  function visit(pid: number): void {
    if (seen.has(pid)) return;
    seen.add(pid);
    for (const descriptor of namesIn(`/proc/${pid}/fd`)) {
      const path = orNothing(() => readlinkSync(`/proc/${pid}/fd/${descriptor}`));
      if (path && paths.has(path) && isOpenForWriting(pid, descriptor)) open.add(path);
    }
    if (mapped) {
      for (const [, path = ""] of readProc(`${pid}/maps`).matchAll(/^\S+ .w.s [^/\n]+(\/.*)$/gm))
        if (paths.has(path)) open.add(path);
    }
    // The children are listed last, so a descriptor that is handed to a new child is seen in one of the two.
    for (const child of childrenOf(pid)) visit(child);
  }
  // The second round finds the processes that became our children during the first.
  for (let round = 0; round < 2; round++) for (const child of childrenOf(process.pid)) visit(child);
  return open;
}

/** A call that we have let go on, and that the kernel may not have carried out yet. */
export interface ResumedCall {
  number: number;
  /** The thread's time in user mode when it was first seen running. */
  userTicks?: string;
}

export function hasFinished(thread: number, call: ResumedCall): boolean {
  const state = readProc(`${thread}/syscall`);
  if (!state.startsWith("running")) return Number.parseInt(state, 10) !== call.number;
  const ticks = readProc(`${thread}/task/${thread}/stat`).replace(/.*\) /s, "").split(" ")[11];
  call.userTicks ??= ticks;
  return ticks !== call.userTicks;
}

/** Returns the id of the process that a thread belongs to. */
export const processOf = (thread: number): number => Number(/^Tgid:\s+(\d+)/m.exec(readProc(`${thread}/status`))?.[1]);

const RIGHTS = /^(Uid|Gid|Groups|Cap(Prm|Eff|Bnd)):.*/gm;
const PLACES = ["ns/mnt", "ns/user", "ns/net", "ns/pid", "root"];

/**
 * Whether the thread has been given less than the agent was: other ids or capabilities, its own namespaces or root,
 * or a seccomp filter besides ours. Landlock does not show here, and is found out by the stand-in.
 */
export function isConfined(thread: number, dropsPrivileges: boolean): boolean {
  const [theirs = "", ours = ""] = [thread, process.pid].map((pid) => readProc(`${pid}/status`));
  const numberIn = (status: string, name: string) => Number(new RegExp(`^${name}:\\s+(\\d+)`, "m").exec(status)?.[1]);
  const location = (pid: number, name: string) => orNothing(() => readlinkSync(`/proc/${pid}/${name}`));
  return (
    `${theirs.match(RIGHTS)}` !== `${ours.match(RIGHTS)}` ||
    numberIn(theirs, "NoNewPrivs") > Math.max(Number(dropsPrivileges), numberIn(ours, "NoNewPrivs")) ||
    numberIn(theirs, "Seccomp_filters") !== numberIn(ours, "Seccomp_filters") + 1 ||
    PLACES.some((name) => location(thread, name) !== location(process.pid, name))
  );
}
