// Forwards the ports on which a session's commands listen to the user's own loopback.
import { once } from "node:events";
import { readlinkSync } from "node:fs";
import { type AddressInfo, createServer, type Server } from "node:net";
import { orNothing } from "../../platform/disk.ts";
import { Connections, joinSockets } from "./connections.ts";
import type { Namespace } from "./namespace.ts";
import { descriptorLinksOf, tcpSocketsAround } from "./tcp-table.ts";

const MAX_FORWARDS = 32;

/** A port on which a process listens, and the address at which the user reaches it. */
export interface Reachable {
  pid: number;
  port: number;
  url: string;
}

interface Listener {
  pid: number;
  host: string;
  port: number;
}

const networkOf = (pid: number) => orNothing(() => readlinkSync(`/proc/${pid}/ns/net`));

/** Lists the ports on which these processes listen, each once and lowest first. They must share one network. */
async function listenersAmong(pids: number[]): Promise<Listener[]> {
  const holders = new Map(pids.flatMap((pid) => descriptorLinksOf(pid).map((link) => [link, pid])));
  const byPort = new Map<number, Listener>();
  for (const { link, host, port, isListening } of await tcpSocketsAround(...pids)) {
    const pid = holders.get(link);
    if (isListening && host && pid && !byPort.has(port)) byPort.set(port, { pid, host, port });
  }
  return [...byPort.values()].sort((a, b) => a.port - b.port);
}

export class Forwards {
  /** The open forwards, by the session's port. `host` is the address that its server is bound to. */
  readonly #open = new Map<number, { server: Server; host: string }>();
  /** The user's port for each of the session's, kept so that a server which restarts comes back at the same address. */
  readonly #localPorts = new Map<number, number>();
  readonly #connections = new Connections();

  /**
   * Forwards exactly the ports on which these processes listen in `namespace`, and returns those along with the ones
   * that are on the user's network already. Calls must not overlap.
   */
  async update(pids: number[], namespace: Namespace | undefined): Promise<Reachable[]> {
    const networks = Map.groupBy(pids, networkOf);
    const inside = namespace
      ? (await listenersAmong(networks.get(namespace.identity) ?? [])).slice(0, MAX_FORWARDS)
      : [];
    for (const [port, { server, host }] of this.#open) {
      if (!inside.some((each) => each.port === port && each.host === host) && this.#open.delete(port)) server.close();
    }
    const reachable: Reachable[] = [];
    for (const { pid, host, port } of inside) {
      if (namespace && !this.#open.has(port)) await this.#forward(namespace, host, port);
      reachable.push({ pid, port, url: `http://127.0.0.1:${this.#localPorts.get(port)}` });
    }
    for (const { pid, host, port } of await listenersAmong(networks.get(networkOf(process.pid)) ?? []))
      reachable.push({ pid, port, url: `http://${host.includes(":") ? "localhost" : host}:${port}` });
    return reachable;
  }

  close(): void {
    for (const { server } of this.#open.values()) server.close();
    this.#open.clear();
    this.#connections.closeAll();
  }

  async #forward(namespace: Namespace, host: string, port: number): Promise<void> {
    const server = createServer((client) => {
      this.#connections.add(client);
      namespace.connect(host, port).then(
        (target) => (client.destroyed ? target.destroy() : joinSockets(client, target)),
        () => client.destroy(),
      );
    });
    const listen = (local: number) => once(server.listen(local, "127.0.0.1"), "listening");
    // The system chooses the user's port. With the session's own number, an agent could stand in for a server of the user's.
    await listen(this.#localPorts.get(port) ?? 0).catch(() => listen(0));
    server.on("error", () => {});
    this.#localPorts.set(port, (server.address() as AddressInfo).port);
    this.#open.set(port, { server, host });
  }
}
