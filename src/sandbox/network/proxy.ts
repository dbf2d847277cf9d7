// Serves the HTTP proxy through which a private network reaches other hosts.
import { Agent } from "node:http";
import { isIP, type LookupFunction, type Socket } from "node:net";
import type { PrepareRequestFunctionResult } from "proxy-chain";
import { messageOf, Refusal } from "../../protocol/errors.ts";
import { type Destination, normalHostName } from "../../protocol/network-hosts.ts";
import type { Connections } from "./connections.ts";
import { kindOfAddress, withoutBrackets } from "./host-rules.ts";

/** How to reach a destination: at one of these addresses, or through the user's own proxy. */
export type Route = { addresses: string[] } | { upstream: string };

/** Decides about a connection that `client` wants. It throws a `Refusal` whose message the client is sent. */
export type Router = (destination: Destination, client: Socket) => Promise<Route>;

/** Answers a lookup with addresses that have been checked, so that the name cannot lead elsewhere a moment later. */
export function pinnedLookup(addresses: string[]): LookupFunction {
  const all = addresses.map((address) => ({ address, family: isIP(address) }));
  return (_name, options, callback) =>
    options.all ? callback(null, all) : callback(null, addresses[0] as string, all[0]?.family);
}

/** Returns the proxy that the user's environment names for a destination, as on a company's network. */
export function upstreamFor({ host, port }: Destination, env: Record<string, string | undefined>): string | undefined {
  const read = (name: string) => env[name] || env[name.toUpperCase()];
  const proxy = read(port === 80 ? "http_proxy" : "https_proxy") ?? read("all_proxy");
  const exceptions = (read("no_proxy") ?? "").toLowerCase().split(/[\s,]+/);
  const isExcepted = exceptions.some(
    (each) =>
      each === "*" || [`.${host}`, `.${host}:${port}`].some((name) => name.endsWith(each.replace(/^\*?\.?/, "."))),
  );
  const isLocal = host === "localhost" || (isIP(withoutBrackets(host)) && kindOfAddress(host) !== "public");
  if (!proxy || isExcepted || isLocal) return undefined;
  return proxy.includes("://") ? proxy : `http://${proxy}`;
}

/** Returns an error that proxy-chain sends to the client. It goes by the name, which its own class loses in a bundle. */
function failure(statusCode: number, message: string): Error {
  return Object.assign(new Error(`${message}\n`), { name: "RequestError", statusCode });
}

/** Loads the proxy, and resolves with a function that serves one client's connection. */
export async function createProxy(route: Router, connections: Connections): Promise<(client: Socket) => void> {
  const { Server } = await import("proxy-chain");
  // A pool for each client keeps a connection that was checked for one command from serving another.
  const pools = new WeakMap<Socket, Agent>();
  const { server } = new Server({
    authRealm: "Agent Workbench",
    async prepareRequestFunction({ hostname, port, request }): Promise<PrepareRequestFunctionResult> {
      const host = normalHostName(hostname);
      if (!host) throw failure(400, `"${hostname}" is not a host.`);
      const found = await route({ host, port }, request.socket).catch((error) => {
        throw failure(error instanceof Refusal ? 403 : 502, messageOf(error));
      });
      const httpAgent = pools.get(request.socket);
      if ("upstream" in found) return { httpAgent, upstreamProxyUrl: found.upstream };
      return { httpAgent, dnsLookup: pinnedLookup(found.addresses) as PrepareRequestFunctionResult["dnsLookup"] };
    },
  });
  server.on("request", (_, response) => connections.addResponse(response));
  return (client) => {
    const pool = new Agent({ keepAlive: true });
    pools.set(client, pool);
    client.on("close", () => pool.destroy());
    server.emit("connection", client);
  };
}
