// Forwards the ports of remote sessions when a client asks for them, and closes the forwards that are no longer needed.

import * as z from "zod";
import { hostUnreachable, Refusal } from "../../protocol/errors.ts";
import { isLoopback, portOf } from "../../protocol/loopback.ts";
import type { Router } from "../../protocol/methods.ts";
import { Port } from "../../protocol/sessions.ts";
import type { Channel } from "../channel.ts";
import { TO_FIRST_FAULT } from "../entries.ts";
import type { Host } from "../host.ts";
import type { Hosts } from "../hosts.ts";
import type { Mirror } from "../mirror.ts";
import { Forward } from "./forward.ts";
import { type Target, Tunnel } from "./tunnel.ts";

const MAX_FORWARDS_OF_HOST = 128;
const IDLE_MS = 10 * 60_000;
const MAX_LISTED_PORTS = 32;
const OWN_ADDRESS = /^(localhost|127(\.\d+){3})$/;

const Listed = z.object({ ports: z.array(Port) });

interface SessionForward {
  session: string;
  port: number;
  forward: Forward;
  idle: NodeJS.Timeout;
}

class HostPorts {
  readonly #host: Host;
  readonly #mirror: Mirror;
  readonly #channel: Channel;
  readonly #tunnel: Tunnel;
  readonly #kept = new Set<SessionForward>();

  constructor(host: Host, mirror: Mirror, socketFolder: string) {
    this.#host = host;
    this.#mirror = mirror;
    this.#channel = host.open();
    this.#tunnel = new Tunnel(host, socketFolder);
    host.on("changed", () => host.state === "down" && this.#tunnel.reset());
  }

  /** Returns the origin on this machine that leads to `port`. It stays the same while the link comes and goes. */
  urlOf(session: string, port: number): Promise<string> {
    const kept = this.#kept.values().find((each) => each.session === session && each.port === port);
    kept?.idle.refresh();
    return (kept ?? this.#keep(session, port)).forward.url;
  }

  /** Returns the session's port that `address` leads to, if that is the address of one of its forwards. */
  async portBehind(session: string, address: URL): Promise<number | undefined> {
    for (const kept of this.#kept)
      if (kept.session === session && new URL(await kept.forward.url).host === address.host) return kept.port;
    return undefined;
  }

  async isListening(session: string, port: number): Promise<boolean> {
    if (await this.#ownServer(session, port)) return true;
    return (await this.#channel.call("desk.listening", { host: "localhost", port }, { repeatable: true })) === true;
  }

  closeSession(session: string): void {
    for (const kept of this.#kept) if (kept.session === session) this.#close(kept);
  }

  close(): void {
    for (const kept of this.#kept) this.#close(kept);
    this.#tunnel.reset();
  }

  #keep(session: string, port: number): SessionForward {
    const { name } = this.#host;
    if (this.#kept.size >= MAX_FORWARDS_OF_HOST)
      throw new Refusal(`At most ${MAX_FORWARDS_OF_HOST} ports of ${name} are forwarded at a time.`);
    const forward = new Forward(name, port, async () =>
      this.#tunnel.connect((await this.#ownServer(session, port)) ?? { host: "localhost", port }),
    );
    const idle = setTimeout(() => {
      if (forward.isInUse || this.#mirror.session(session)?.ports.some((each) => each.port === port)) idle.refresh();
      else this.#close(kept);
    }, IDLE_MS).unref();
    const kept = { session, port, forward, idle };
    this.#kept.add(kept);
    forward.url.catch(() => this.#close(kept));
    return kept;
  }

  #close(kept: SessionForward): void {
    this.#kept.delete(kept);
    clearTimeout(kept.idle);
    kept.forward.close();
  }

  /** Asks where on the host's loopback the session's own server for `port` is now. Any other address is ignored. */
  async #ownServer(session: string, port: number): Promise<Target | undefined> {
    const { name, state, problem } = this.#host.info();
    if (state === "down") throw hostUnreachable(name, problem);
    const sent = await this.#channel.call("sessions.get", { session }, { repeatable: true });
    const info = Listed.safeParse(sent, TO_FIRST_FAULT).data;
    const address = URL.parse(info?.ports.find((each) => each.port === port)?.url ?? "");
    return address && OWN_ADDRESS.test(address.hostname)
      ? { host: address.hostname, port: portOf(address) }
      : undefined;
  }
}

/** Returns the function that closes every forward. */
export function servePorts(router: Router, hosts: Hosts, mirror: Mirror, socketFolder: string): () => void {
  const byHost = new Map<string, HostPorts>();
  function portsOf(name: string): HostPorts {
    const ports = byHost.get(name) ?? new HostPorts(hosts.find(name), mirror, socketFolder);
    byHost.set(name, ports);
    return ports;
  }
  mirror.on("deleted", (session, host) => byHost.get(host)?.closeSession(session));
  hosts.on("removed", ({ name }) => {
    byHost.get(name)?.close();
    byHost.delete(name);
  });

  router.handle("ports.forward", async ({ session, url }) => {
    const remote = mirror.findSession(session);
    if (!remote) throw new Refusal("Only a session on another machine needs its ports forwarded.");
    const [ports, address] = [portsOf(remote.host), new URL(url)];
    if (!isLoopback(address))
      throw new Refusal(`Only the loopback of ${remote.host} can be forwarded, such as localhost:3000.`);
    const port = (await ports.portBehind(remote.id, address)) ?? portOf(address);
    const listening = await ports.isListening(remote.id, port);
    address.host = new URL(await ports.urlOf(remote.id, port)).host;
    return { url: address.href, port, listening };
  });

  router.wrap("jobs.list", async (params, peer, next) => {
    const list = await next();
    const remote = peer.knowsHosts && mirror.findSession(params.session);
    if (!remote) return list;
    const forwarded = list.ports
      .slice(0, MAX_LISTED_PORTS)
      .map(async (each) => ({ ...each, url: await portsOf(remote.host).urlOf(remote.id, each.port) }));
    return { ...list, ports: await Promise.all(forwarded) };
  });

  return () => {
    for (const ports of byHost.values()) ports.close();
  };
}
