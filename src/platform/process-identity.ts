// Identifies processes despite reused ids, and finds their ancestors.

import { execFileSync } from "node:child_process";
import { statOf } from "./procfs.ts";

/** Returns a process's parent and start time, or undefined if it is not alive. */
function describe(pid: number): { parent: number; start: string | number } | undefined {
  if (process.platform === "linux") return statOf(pid);
  try {
    const row = execFileSync("/bin/ps", ["-o", "ppid=,lstart=", "-p", `${pid}`], { env: { LC_ALL: "C", TZ: "UTC" } });
    const [, parent, start = ""] = /^\s*(\d+)\s+(.*\S)/.exec(`${row}`) ?? [];
    return { parent: Number(parent), start };
  } catch {
    return undefined;
  }
}

/** Returns a process's start time, which tells it from an earlier one with the same id. */
export function startToken(pid: number): string | undefined {
  return describe(pid)?.start.toString();
}

export function descendsFrom(pid: number, ancestor: number): boolean {
  const parent = describe(pid)?.parent;
  return parent !== undefined && (pid === ancestor || (parent > 1 && descendsFrom(parent, ancestor)));
}
