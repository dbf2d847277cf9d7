// Linux's table of processes.
import { readFileSync } from "node:fs";
import { namesIn } from "./disk.ts";

export interface ProcessStat {
  pid: number;
  name: string;
  parent: number;
  group: number;
  /** In clock ticks since the system started. */
  start: number;
}

function read(pid: number, name: string): string {
  try {
    return readFileSync(`/proc/${pid}/${name}`, "latin1");
  } catch {
    return ""; // It has exited, or is another user's.
  }
}

/** Nothing when it is not alive. */
export function statOf(pid: number): ProcessStat | undefined {
  const [, name = "", rest = ""] = /\((.*)\) (.*)/s.exec(read(pid, "stat")) ?? [];
  const fields = rest.split(" ");
  if (!rest || fields[0] === "Z") return undefined;
  return { pid, name, parent: Number(fields[1]), group: Number(fields[2]), start: Number(fields[19]) };
}

export function allPids(): number[] {
  return namesIn("/proc").flatMap((name) => (/^\d+$/.test(name) ? Number(name) : []));
}

/** Each as `NAME=value`. */
export function environmentOf(pid: number): string[] {
  return read(pid, "environ").split("\0");
}
