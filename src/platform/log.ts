// Writes the daemon's log. Tokens and environments must never go in it.
import { appendFileSync, renameSync, statSync } from "node:fs";
import { rm } from "node:fs/promises";
import { logFile, traceFile } from "./paths.ts";

const MAX_LOG_BYTES = 5 * 2 ** 20;
const MAX_ENTRY_CHARACTERS = 4000;

/** While tracing is on, all that passes between the daemon and its agents goes in the trace file. */
export const tracing = { enabled: false };

export function log(message: string, error?: unknown): void {
  append(logFile(), error === undefined ? message : `${message}: ${error instanceof Error ? error.stack : error}`);
}

export function trace(who: string, line: string): void {
  if (tracing.enabled) append(traceFile(), `${who} ${line.trimEnd()}`);
}

/** Deletes both logs. They quote what agents printed, and do not say for which session. */
export async function removeLogs(): Promise<void> {
  const files = [logFile(), traceFile()].flatMap((file) => [file, `${file}.old`]);
  await Promise.all(files.map((file) => rm(file, { force: true })));
}

function append(file: string, text: string): void {
  try {
    appendFileSync(file, `${new Date().toISOString()} ${text.slice(0, MAX_ENTRY_CHARACTERS)}\n`, { mode: 0o600 });
    if (statSync(file).size > MAX_LOG_BYTES) renameSync(file, `${file}.old`);
  } catch {
    // A full disk must not turn a logged fault into a second one.
  }
}
