// The daemon's log. Tokens and environments never go in it.
import { appendFileSync, renameSync, statSync } from "node:fs";
import { logFile } from "./paths.ts";

const MAX_LOG_BYTES = 5 * 2 ** 20;
const MAX_ENTRY_CHARACTERS = 4000;

export function log(message: string, error?: unknown): void {
  const file = logFile();
  const detail = error === undefined ? "" : `: ${error instanceof Error ? error.stack : error}`;
  const entry = `${new Date().toISOString()} ${message}${detail}`.slice(0, MAX_ENTRY_CHARACTERS);
  try {
    appendFileSync(file, `${entry}\n`, { mode: 0o600 });
    if (statSync(file).size > MAX_LOG_BYTES) renameSync(file, `${file}.old`);
  } catch {
    // A full disk must not turn a logged fault into a second one.
  }
}
