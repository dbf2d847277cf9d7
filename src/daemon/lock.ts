// Ensures that a state folder has only one daemon, and publishes where clients can find it.

import { chmodSync, mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { setTimeout as sleep } from "node:timers/promises";
import { reachDaemon } from "../platform/discovery.ts";
import { writeWhole } from "../platform/disk.ts";
import { discoveryFile, lockFile, logFile, scratchDir, stateDir } from "../platform/paths.ts";
import { removeTempFile } from "../platform/temp-files.ts";
import type { Discovery } from "../protocol/daemon.ts";
import { Refusal } from "../protocol/errors.ts";

const MAX_SOCKET_PATH_BYTES = 100;
const TAKEOVER_LIMIT_MS = 20_000;
const SQLITE_BUSY = 5;

/** The lock is held in this variable so that the garbage collector does not close and so release it. */
let lock: DatabaseSync | undefined;

/**
 * Resolves with true when this process has become the daemon, or false once another one accepts connections. The lock
 * is SQLite's, which the system releases when its holder dies, so it is never stale.
 */
export async function acquireDaemonLock(): Promise<boolean> {
  mkdirSync(stateDir(), { recursive: true, mode: 0o700 });
  chmodSync(stateDir(), 0o700);
  lock = new DatabaseSync(lockFile());
  for (const deadline = Date.now() + TAKEOVER_LIMIT_MS; Date.now() < deadline; await sleep(10 + Math.random() * 20)) {
    try {
      lock.exec("BEGIN IMMEDIATE");
      removeTempFile();
      rmSync(scratchDir(), { recursive: true, force: true });
      mkdirSync(scratchDir());
      return true;
    } catch (error) {
      if ((error as { errcode?: number }).errcode !== SQLITE_BUSY) throw error;
    }
    const other = await reachDaemon();
    other?.socket.destroy();
    if (other) return false;
  }
  throw new Refusal(`Another daemon holds ${stateDir()} but does not answer. See ${logFile()}, and end that process.`);
}

/**
 * Picks the socket's path: in the state folder, unless that is too long. XDG_RUNTIME_DIR would be emptied at logout.
 */
export function freshSocketPath(): string {
  const preferred = join(stateDir(), "daemon.sock");
  rmSync(preferred, { force: true });
  if (Buffer.byteLength(preferred) <= MAX_SOCKET_PATH_BYTES) return preferred;
  return join(mkdtempSync("/tmp/awb-"), "daemon.sock");
}

export function writeDiscoveryFile(discovery: Discovery): void {
  writeWhole(discoveryFile(), JSON.stringify(discovery));
}

export function removeDiscoveryFile({ socket }: Discovery): void {
  rmSync(discoveryFile(), { force: true });
  if (dirname(socket) !== stateDir()) rmSync(dirname(socket), { recursive: true, force: true });
}
