// What /proc says about the processes below the observer. Any of them may end while we look.
import { constants, readFileSync, readlinkSync } from "node:fs";
import { namesIn, orNothing } from "../platform/disk.ts";

export const readProc = (path: string): string => orNothing(() => readFileSync(`/proc/${path}`, "utf8")) ?? "";

function childrenOf(pid: number): number[] {
  const lists = namesIn(`/proc/${pid}/task`).map((thread) => readProc(`${pid}/task/${thread}/children`));
  return (lists.join(" ").match(/\d+/g) ?? []).map(Number);
}

export function isWritable(pid: number, descriptor: string): boolean {
  return (openFlags(pid, descriptor) & (constants.O_WRONLY | constants.O_RDWR)) !== 0;
}

export function openFlags(pid: number, descriptor: string): number {
  return Number.parseInt(/^flags:\s+(\d+)/m.exec(readProc(`${pid}/fdinfo/${descriptor}`))?.[1] ?? "0", 8);
}

/** Those of `paths` that can still be changed with no further call. `mapped` also looks at shared memory mappings. */
export function openForWriting(paths: { has(path: string): boolean }, mapped: boolean): Set<string> {
  const open = new Set<string>();
  const seen = new Set<number>();
  function visit(pid: number): void {
    if (seen.has(pid)) return;
    seen.add(pid);
    for (const descriptor of namesIn(`/proc/${pid}/fd`)) {
      const path = orNothing(() => readlinkSync(`/proc/${pid}/fd/${descriptor}`));
      if (path && paths.has(path) && isWritable(pid, descriptor)) open.add(path);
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

/** The process that a thread belongs to. */
export const processOf = (thread: number): number => Number(/^Tgid:\s+(\d+)/m.exec(readProc(`${thread}/status`))?.[1]);

/** Whether a sandbox holds the thread: it has namespaces that we have not, or a seccomp filter besides ours. */
export function isConfined(thread: number): boolean {
  const filters = (pid: number) => Number(/^Seccomp_filters:\s+(\d+)/m.exec(readProc(`${pid}/status`))?.[1]);
  const namespace = (pid: number, kind: string) => orNothing(() => readlinkSync(`/proc/${pid}/ns/${kind}`));
  const hasOwn = ["mnt", "user", "net", "pid"].some((kind) => namespace(thread, kind) !== namespace(process.pid, kind));
  return hasOwn || filters(thread) !== filters(process.pid) + 1;
}
