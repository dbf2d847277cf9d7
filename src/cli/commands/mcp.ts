import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { serveMcp } from "../../tools/mcp-server.ts";
import type { Client } from "../client/client.ts";
import { connect, connectTo } from "../client/connect.ts";
import { Exit } from "../output.ts";

export default async function mcp(): Promise<number> {
  // Only a daemon of the first release sets the two AWB_TOOLS variables. If it outlasts an upgrade, it runs this command.
  const { AWB_TOOLS_SOCKET: socket, AWB_TOOLS_TOKEN: token, AWB_BENCH: bench } = process.env;
  let connection: Promise<Client> | undefined;

  /** Returns the connection, which is made at the first call and again after the daemon has gone. */
  function daemon(): Promise<Client> {
    const forget = () => {
      connection = undefined;
    };
    if (!connection) {
      connection = socket && token ? connectTo(socket, token) : connect(() => {});
      connection.then(({ closed }) => closed).then(forget, forget);
    }
    return connection;
  }

  await serveMcp(process.stdin, process.stdout, async ({ signal, ...call }) => {
    const client = await daemon();
    const id = randomUUID();
    signal.throwIfAborted();
    signal.addEventListener("abort", () => client.call("tools.cancel", { id }).catch(() => {}));
    return client.call("tools.call", { ...call, cwd: process.cwd(), id, bench });
  });
  await once(process.stdin, "end");
  await connection?.then(
    (client) => client.close(),
    () => {},
  );
  return Exit.done;
}
