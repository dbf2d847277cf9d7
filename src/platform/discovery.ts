// Finds the running daemon through its discovery file.
import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { createConnection, type Socket } from "node:net";
import type { Discovery } from "../protocol/daemon.ts";
import { discoveryFile } from "./paths.ts";

/**
 * Connects to the daemon, or returns undefined if none runs. The file alone proves nothing, as a kill leaves it behind.
 */
export async function reachDaemon(
  file: string = discoveryFile(),
): Promise<{ socket: Socket; token: string } | undefined> {
  try {
    const { socket: path, token }: Discovery = JSON.parse(readFileSync(file, "utf8"));
    const socket = createConnection(path);
    await once(socket, "connect");
    return { socket, token };
  } catch {
    return undefined;
  }
}

/** Returns the socket path in the daemon's discovery file, if that file exists. */
export function reachableSocket(): string | undefined {
  return existsSync(discoveryFile())
    ? (JSON.parse(readFileSync(discoveryFile(), "utf8")) as Discovery).socket
    : undefined;
}
