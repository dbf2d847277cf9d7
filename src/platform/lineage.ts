// Which process is which, and who started it.
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";

/** Nothing when it is not alive. */
function describe(pid: number): { parent: number; start: string } | undefined {
  try {
    if (process.platform === "linux") {
      const stat = readFileSync(`/proc/${pid}/stat`, "latin1");
      const fields = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
      return fields[0] === "Z" ? undefined : { parent: Number(fields[1]), start: fields[19] ?? "" };
    }
    const row = execFileSync("/bin/ps", ["-o", "ppid=,lstart=", "-p", `${pid}`], { env: { LC_ALL: "C", TZ: "UTC" } });
    const [, parent, start = ""] = /^\s*(\d+)\s+(.*\S)/.exec(`${row}`) ?? [];
    return { parent: Number(parent), start };
  } catch {
    return undefined;
  }
}

/** Tells a process from an earlier one with the same id. */
export function startToken(pid: number): string | undefined {
  return describe(pid)?.start;
}

export function descendsFrom(pid: number, ancestor: number): boolean {
  const parent = describe(pid)?.parent;
  return parent !== undefined && (pid === ancestor || (parent > 1 && descendsFrom(parent, ancestor)));
}
