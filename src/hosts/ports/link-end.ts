// Joins a stream of the link to a port, on the host. This stands in for `ssh -W` where a host is reached by a command.
import { connect } from "node:net";
import type { Duplex } from "node:stream";
import type { Target } from "./tunnel.ts";

export const portLabel = ({ host, port }: Target): string => `tcp://${host}:${port}`;

/** Returns false, and leaves the stream alone, if `label` names no port. */
export function joinPort(stream: Duplex, label: string): boolean {
  const [, host, port] = /^tcp:\/\/([\w.]+):(\d+)$/.exec(label) ?? [];
  if (!host) return false;
  const socket = connect({ host, port: Number(port), noDelay: true });
  stream.pipe(socket).pipe(stream);
  socket.on("error", () => stream.end());
  stream.on("finish", () => stream.destroy()).on("close", () => socket.resume().destroySoon());
  return true;
}
