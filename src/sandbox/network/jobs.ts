// Tells which command a process belongs to.
import { environmentOf, statOf } from "../../platform/procfs.ts";

/** The variable that holds a command's mark, which every process of the command inherits. */
export const JOB_VARIABLE = "AWB_JOB";

/** Returns the mark of the command that a process belongs to. Its ancestors are asked too, as it may have cleared its environment. */
export function jobMarkOf(pid: number): string | undefined {
  if (pid <= 1 || pid === process.pid) return undefined;
  const own = environmentOf(pid).find((entry) => entry.startsWith(`${JOB_VARIABLE}=`));
  return own?.slice(JOB_VARIABLE.length + 1) ?? jobMarkOf(statOf(pid)?.parent ?? 0);
}
