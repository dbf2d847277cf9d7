import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { createConnection, type Socket } from "node:net";
import type { Discovery } from "../protocol/daemon.ts";
import { discoveryFile } from "./paths.ts";

/** A connection to the running daemon, if there is one. A killed daemon leaves its file behind. */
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

/** Where the running daemon listens. */
export function reachableSocket(): string | undefined {
  return existsSync(discoveryFile())
    ? (JSON.parse(readFileSync(discoveryFile(), "utf8")) as Discovery).socket
    : undefined;
}
