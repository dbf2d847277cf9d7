// Reads Linux's table of processes in /proc.
import { closeSync, constants, openSync, readFileSync, readlinkSync, writeSync } from "node:fs";
import { namesIn, orNothing } from "./disk.ts";
import { inSlices } from "./slices.ts";

/** Where /proc/PID/stat has the address of the environment, counted from the field after the process's name. */
const ENVIRONMENT_START_FIELD = 47;

export interface ProcessStat {
  pid: number;
  name: string;
  parent: number;
  group: number;
  /** When the process started, in clock ticks since the system did. */
  start: number;
}

function read(pid: number, name: string): string {
  try {
    return readFileSync(`/proc/${pid}/${name}`, "latin1");
  } catch {
    return ""; // The process has exited, or is another user's.
  }
}

/** Splits /proc/PID/stat into the process's name and the fields after it. A process that has gone has no fields. */
function readStat(pid: number): { name: string; fields: string[] } {
  const [, name = "", rest] = /\((.*)\) (.*)/s.exec(read(pid, "stat")) ?? [];
  return { name, fields: rest ? rest.split(" ") : [] };
}

/** Reads a process's status, or returns undefined if it is not alive. */
export function statOf(pid: number): ProcessStat | undefined {
  const { name, fields } = readStat(pid);
  if (fields.length === 0 || fields[0] === "Z") return undefined;
  return { pid, name, parent: Number(fields[1]), group: Number(fields[2]), start: Number(fields[19]) };
}

/** Returns the program and its arguments, separated by spaces. */
export function commandLineOf(pid: number): string {
  return Buffer.from(read(pid, "cmdline"), "latin1").toString().replaceAll("\0", " ").trim();
}

export function allPids(): number[] {
  return namesIn("/proc").flatMap((name) => (/^\d+$/.test(name) ? Number(name) : []));
}

/** Returns a process's environment as `NAME=value` entries. */
export function environmentOf(pid: number): string[] {
  return read(pid, "environ").split("\0");
}

/**
 * Changes a variable of the environment with which a descendant was started, which is the one that /proc shows. The new
 * value has to fit in the place of the old. Returns whether the process has it now.
 */
export function overwriteVariable(pid: number, name: string, value: string): boolean {
  const entry = `${name}=${value}`;
  orNothing(() => {
    // An open /proc/PID/mem is tied to the current program, so nothing is written if the process runs `execve` meanwhile.
    const memory = openSync(`/proc/${pid}/mem`, "r+");
    try {
      const old = new RegExp(`(?<=^|\0)${name}=[^\0]*`).exec(read(pid, "environ"));
      const start = Number(readStat(pid).fields[ENVIRONMENT_START_FIELD]);
      if (old && start && Buffer.byteLength(entry) <= old[0].length)
        writeSync(memory, Buffer.concat([Buffer.from(entry)], old[0].length), 0, old[0].length, start + old.index);
    } finally {
      closeSync(memory);
    }
  });
  return environmentOf(pid).includes(entry);
}

/** Maps each of `paths` that is open for writing to the name and id of its writer. It finds none outside Linux. */
export async function writersOf(paths: Set<string>): Promise<Map<string, string>> {
  const writers = new Map<string, string>();
  await inSlices(paths.size > 0 ? allPids() : [], (pid) => {
    for (const descriptor of namesIn(`/proc/${pid}/fd`)) {
      const path = orNothing(() => readlinkSync(`/proc/${pid}/fd/${descriptor}`));
      if (path && paths.has(path) && isOpenForWriting(pid, descriptor))
        writers.set(path, `${statOf(pid)?.name} (${pid})`);
    }
  });
  return writers;
}

export function openFlags(pid: number, descriptor: string): number {
  return Number.parseInt(/^flags:\s+(\d+)/m.exec(read(pid, `fdinfo/${descriptor}`))?.[1] ?? "0", 8);
}

export function isOpenForWriting(pid: number, descriptor: string): boolean {
  return (openFlags(pid, descriptor) & (constants.O_WRONLY | constants.O_RDWR)) !== 0;
}
