// The daemon's process, which `awb serve` starts: it takes the lock, runs the daemon and reports how the start went.
import { toLine } from "../platform/json-lines.ts";
import { log } from "../platform/log.ts";
import type { StartReport } from "../protocol/daemon.ts";
import { messageOf, Refusal } from "../protocol/errors.ts";
import { createDaemon } from "./create-daemon.ts";
import { shrinkWhenIdle } from "./idle-memory.ts";
import { acquireDaemonLock } from "./lock.ts";

/** Starts the daemon, and resolves with any warning for the user. */
async function serve(): Promise<string | undefined> {
  // One session's fault must not take the others down.
  process.on("uncaughtException", (error) => log("uncaught", error));
  const daemon = createDaemon({ onStopped: () => process.exit(0) });
  for (const signal of ["SIGTERM", "SIGINT"]) process.on(signal, () => void daemon.stop(false));
  await daemon.start();
  shrinkWhenIdle();
  return daemon.warning;
}

function report(outcome: StartReport): void {
  process.stdout.write(toLine(outcome));
}

// Whoever started us may leave at any moment, taking the other end of these pipes and the terminal along.
process.stdout.on("error", () => {});
process.stderr.on("error", () => {});
process.on("SIGHUP", () => {});

try {
  // If another daemon holds the lock, that one is ready in our place.
  report({ ready: true, warning: (await acquireDaemonLock()) ? await serve() : undefined });
} catch (error) {
  log("could not start", error);
  report({ error: error instanceof Refusal ? error.message : `The daemon could not start: ${messageOf(error)}` });
  process.exit(1);
}
