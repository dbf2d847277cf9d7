// Gives memory back while the daemon is idle. V8 would keep what a burst of work took, and a daemon rests for days.
import { performance } from "node:perf_hooks";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";

const LOOK_MS = 10_000;
const IDLE_SHARE = 0.01;
const WORTHWHILE_BYTES = 4 * 2 ** 20;

export function shrinkWhenIdle(): void {
  let load = performance.eventLoopUtilization();
  let shrunkTo = 0;
  setInterval(() => {
    const isIdle = performance.eventLoopUtilization(load).utilization < IDLE_SHARE;
    if (isIdle && process.memoryUsage().heapTotal > shrunkTo + WORTHWHILE_BYTES) {
      setFlagsFromString("--expose-gc");
      runInNewContext("gc")({ type: "major", execution: "sync", flavor: "last-resort" });
      shrunkTo = process.memoryUsage().heapTotal;
    }
    load = performance.eventLoopUtilization();
  }, LOOK_MS);
}
