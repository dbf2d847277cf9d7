// Tells which command each process belongs to, by a variable that the command's processes inherit.
import { uptime } from "node:os";
import { allPids, environmentOf, statOf } from "../../platform/procfs.ts";
import { inSlices } from "../../platform/slices.ts";

export const JOB_VARIABLE = "AWB_JOB";

const TICKS_PER_SECOND = 100;
/** A process younger than this is read again, since it may be about to run a program that has a mark. */
const SETTLED_SECONDS = 5;

export class Marks {
  readonly #isOurs: (mark: string) => boolean;
  /** The processes that were found to belong to no command. They are not read again while they live. */
  #strangers = new Set<number>();

  constructor(isOurs: (mark: string) => boolean) {
    this.#isOurs = isOurs;
  }

  /** Returns a process's mark, or else its nearest ancestor's, because a program may clear its environment. */
  of(pid: number): string | undefined {
    if (pid <= 1 || pid === process.pid || this.#strangers.has(pid)) return undefined;
    const entry = environmentOf(pid).find((each) => each.startsWith(`${JOB_VARIABLE}=`));
    const mark = entry?.slice(JOB_VARIABLE.length + 1);
    return mark && this.#isOurs(mark) ? mark : this.of(statOf(pid)?.parent ?? 0);
  }

  /** Returns the living processes of each command that has any. It finds none outside Linux. */
  async processes(): Promise<Map<string, number[]>> {
    const pids = allPids();
    const found = new Map<string, number[]>();
    const settledBefore = (uptime() - SETTLED_SECONDS) * TICKS_PER_SECOND;
    this.#strangers = new Set(pids.filter((pid) => this.#strangers.has(pid)));
    await inSlices(pids, (pid) => {
      const stat = this.#strangers.has(pid) ? undefined : statOf(pid);
      const mark = stat && this.of(pid);
      if (mark) found.set(mark, [...(found.get(mark) ?? []), pid]);
      else if (stat && stat.start < settledBefore) this.#strangers.add(pid);
    });
    return found;
  }
}
