// Runs inside a private network, and makes sockets there for the daemon. A socket stays in the network in which it was
// made, so the daemon then uses it directly, and this process can end.
import { writeFileSync } from "node:fs";
import { connect, createServer, type Server, type Socket } from "node:net";

export interface SocketOrder {
  id: number;
  action: "listen" | "connect";
  host: string;
  port: number;
}

/** The reply to an order. Unless it has an `error`, the socket is sent along with it. */
export interface SocketReply {
  id: number;
  pid: number;
  error?: string;
}

try {
  writeFileSync("/proc/sys/net/ipv4/ip_unprivileged_port_start", "0");
} catch {
  // Only the process that creates the network may do this. Where none may, ports below 1024 stay closed.
}

process.on("message", ({ id, action, host, port }: SocketOrder) => {
  const reply: SocketReply = { id, pid: process.pid };
  const fail = ({ message }: Error) => process.send?.({ ...reply, error: message });
  if (action === "listen") {
    const server: Server = createServer().on("error", fail);
    server.listen(port, host, () => process.send?.(reply, server, () => server.close()));
  } else {
    // The socket is paused, so that nothing that the server says first is read here and lost.
    const socket: Socket = connect(port, host, () => process.send?.(reply, socket)).pause();
    socket.on("error", fail);
  }
});
process.on("disconnect", () => process.exit());
