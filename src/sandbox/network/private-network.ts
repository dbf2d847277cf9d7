// One session's private network: a loopback that its commands share, and the only ways out of it.
import { connect, type Server, type Socket } from "node:net";
import { log } from "../../platform/log.ts";
import { oneAtATime } from "../../platform/one-at-a-time.ts";
import { Connections, joinSockets } from "./connections.ts";
import { Namespace } from "./namespace.ts";
import { createProxy, pinnedLookup, type Router } from "./proxy.ts";
import { descriptorLinksOf, processesIn, tcpSocketsAround } from "./tcp-table.ts";

/** The proxy's port lies above those that Linux hands out, and no common tool uses it. */
const PROXY_PORT = 61080;
const PROXY_URL = `http://127.0.0.1:${PROXY_PORT}`;
const DIRECT_HOSTS = "localhost,127.0.0.1,::1,[::1],0.0.0.0";

/** The variables that send programs to the proxy, except for the private loopback. */
const VARIABLES = {
  ...Object.fromEntries(
    ["http_proxy", "https_proxy", "all_proxy"]
      .flatMap((name) => [name, name.toUpperCase()])
      .map((name) => [name, PROXY_URL]),
  ),
  no_proxy: DIRECT_HOSTS,
  NO_PROXY: DIRECT_HOSTS,
  NODE_USE_ENV_PROXY: "1",
  // Looking for a newer npm or pip would open a request in the middle of work that needs no network.
  npm_config_update_notifier: "false",
  PIP_DISABLE_PIP_VERSION_CHECK: "1",
};

const TUNNEL = [
  `case $0 in localhost|127.0.0.1|::1) exec 3<>"/dev/tcp/$0/$1" || exit;;`,
  `*) exec 3<>/dev/tcp/127.0.0.1/${PROXY_PORT} || exit; h=$0; [[ $h = *:* ]] && h=[$h];`,
  String.raw`echo -ne "CONNECT $h:$1 HTTP/1.0\r\n\r\n" >&3; read -r _ status _ <&3;`,
  `while read -r line <&3 && [[ $line = ??* ]]; do :; done;`,
  `[[ $status = 200 ]] || { cat <&3 >&2; exit 1; };; esac;`,
  "cat <&0 >&3 2>/dev/null & exec cat <&3",
].join(" ");

/** A `ProxyCommand` with which ssh reaches a host from inside a private network. It needs only bash and cat. */
export const SSH_PROXY_COMMAND: string = `bash -c '${TUNNEL}' %h %p`;

export class PrivateNetwork {
  readonly namespace: Namespace;
  readonly #route: Router;
  readonly #proxyServer: Server;
  /** The servers that stand in for ports of the user's loopback, by port. */
  readonly #mirrors = new Map<number, Server>();
  readonly #connections = new Connections();
  readonly #inOrder = oneAtATime();
  #proxy: Promise<(client: Socket) => void> | undefined;

  private constructor(namespace: Namespace, proxyServer: Server, route: Router) {
    this.namespace = namespace;
    this.#route = route;
    this.#proxyServer = this.#serve(proxyServer, async (client) => {
      this.#proxy ??= createProxy(route, this.#connections);
      (await this.#proxy)(client);
    });
  }

  /** `route` decides about every connection that leaves. This throws with the reason if the system allows no such network. */
  static async create(bubblewrap: string, route: Router): Promise<PrivateNetwork> {
    return new PrivateNetwork(...(await Namespace.create(bubblewrap, PROXY_PORT)), route);
  }

  /** The value for a confinement's `privateNetwork`. */
  get entry(): string[] {
    const variables = Object.entries(VARIABLES).map(([name, value]) => `${name}=${value}`);
    return ["/usr/bin/env", ...variables, ...this.namespace.entry];
  }

  /**
   * Makes exactly these ports of the user's loopback answer on the private one, so that any program reaches them with no
   * proxy. A port that the session already uses stays the session's.
   */
  mirror(ports: number[]): Promise<void> {
    return this.#inOrder(async () => {
      for (const [port, server] of this.#mirrors)
        if (!ports.includes(port) && this.#mirrors.delete(port)) server.close();
      const added = [...new Set(ports)].filter((port) => !this.#mirrors.has(port));
      await Promise.all(added.map((port) => this.#addMirror(port)));
    });
  }

  /** Finds the process at the other end of a connection that was made inside this network. */
  async processBehind({ remotePort }: Socket): Promise<number | undefined> {
    const members = await processesIn(this.namespace.identity);
    const links = (await tcpSocketsAround(...members))
      .filter(({ port }) => port === remotePort)
      .map(({ link }) => link);
    return members.find((pid) => descriptorLinksOf(pid).some((link) => links.includes(link)));
  }

  close(): void {
    this.namespace.close();
    this.#proxyServer.close();
    void this.mirror([]);
    this.#connections.closeAll();
  }

  async #addMirror(port: number): Promise<void> {
    const server = await this.namespace
      .listen("127.0.0.1", port)
      .catch((error) => log(`port ${port} is not mirrored`, error));
    if (!server) return;
    this.#mirrors.set(port, server);
    this.#serve(server, async (client) => {
      const route = await this.#route({ host: "localhost", port }, client);
      if (!("addresses" in route) || client.destroyed) return void client.destroy();
      joinSockets(client, connect({ host: "localhost", port, lookup: pinnedLookup(route.addresses) }));
    });
  }

  #serve(server: Server, serve: (client: Socket) => Promise<void>): Server {
    server.on("error", (error) => log("a private network could not accept a connection", error));
    return server.on("connection", (client) => {
      this.#connections.add(client);
      serve(client).catch(() => client.destroy());
    });
  }
}
