import { OWNER_VARIABLE } from "../../src/platform/end-processes.ts";
import { environmentOf } from "../../src/platform/procfs.ts";

/** Tells whether a process is a pi that has been loaded for a later session, and has not been given one yet. */
export const isStandby = (pid: number): boolean =>
  environmentOf(pid).some((entry) => entry.startsWith(`${OWNER_VARIABLE}=standby`));
