// Names the programs that a process has started.
import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { allPids, commandLineOf, statOf } from "./procfs.ts";
import { inSlices } from "./slices.ts";

export interface ChildProgram {
  pid: number;
  /** The program and its arguments, separated by spaces. */
  command: string;
}

async function childrenOnLinux(parent: number): Promise<ChildProgram[]> {
  const children: ChildProgram[] = [];
  await inSlices(allPids(), (pid) => {
    if (statOf(pid)?.parent === parent) children.push({ pid, command: commandLineOf(pid) });
  });
  return children;
}

async function childrenOnMacOs(parent: number): Promise<ChildProgram[]> {
  const { stdout } = await promisify(execFile)("/bin/ps", ["-Aww", "-o", "pid=,ppid=,command="], {
    maxBuffer: 2 ** 28,
  });
  return [...stdout.matchAll(/^ *(\d+) +(\d+) (.*)$/gm)]
    .filter(([, , of]) => Number(of) === parent)
    .map(([, pid, , command = ""]) => ({ pid: Number(pid), command }));
}

/** Lists the living children of the process `parent`. */
export function childPrograms(parent: number): Promise<ChildProgram[]> {
  return process.platform === "darwin" ? childrenOnMacOs(parent) : childrenOnLinux(parent);
}
