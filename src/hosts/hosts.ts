// Keeps a Host for each entry of the config's `hosts`, and serves the methods about them.
import { EventEmitter } from "node:events";
import { existsSync, unwatchFile, watchFile } from "node:fs";
import { isDeepStrictEqual } from "node:util";
import { readConfig } from "../platform/config.ts";
import { orNothing } from "../platform/disk.ts";
import { configFile } from "../platform/paths.ts";
import { Refusal } from "../protocol/errors.ts";
import type { Router } from "../protocol/methods.ts";
import type { Launch } from "../protocol/sessions.ts";
import { Host } from "./host.ts";

const CONFIG_POLL_MS = 2000;

interface Events {
  /** Comes before the first attempt to reach the host. */
  added: [Host];
  /** The host's state or problem has changed. */
  changed: [Host];
  /** The host has left the config, and its channels are closed. */
  removed: [Host];
}

export class Hosts extends EventEmitter<Events> {
  readonly #hosts = new Map<string, Host>();
  #environment: NodeJS.ProcessEnv = process.env;
  #isRunning = false;

  /** Connects to every host, and follows the config from now on. */
  start(): void {
    this.#isRunning = true;
    watchFile(configFile(), { interval: CONFIG_POLL_MS, persistent: false }, this.refresh);
    this.refresh();
  }

  close(): void {
    this.#isRunning = false;
    unwatchFile(configFile(), this.refresh);
    for (const host of this.#hosts.values()) host.close("The daemon is stopping.");
  }

  all(): Host[] {
    return [...this.#hosts.values()];
  }

  get(name: string): Host | undefined {
    return this.#hosts.get(name);
  }

  /** Returns the host that the user has named, or refuses. */
  find(name: string): Host {
    this.refresh();
    const host = this.#hosts.get(name);
    if (host) return host;
    const known = this.#hosts.size > 0 ? `The hosts are: ${[...this.#hosts.keys()].join(", ")}.` : "";
    throw new Refusal(`There is no host "${name}". ${known || "Add it with `awb host add`."}`);
  }

  /** Takes note of a new client, whose environment is fresher than the daemon's and may name a newer ssh agent. */
  greeted(launch?: Launch): void {
    const [ours, theirs] = [this.#environment.SSH_AUTH_SOCK, launch?.env.SSH_AUTH_SOCK];
    // A shell in an old tmux session still names the agent of a login that has ended.
    const agent = theirs && existsSync(theirs) ? theirs : ours;
    if (launch) this.#environment = { ...launch.env, SSH_AUTH_SOCK: agent };
    this.refresh();
    if (agent !== ours) for (const host of this.#hosts.values()) host.retryLogin();
  }

  /** Brings the hosts in line with the config file. */
  readonly refresh = (): void => {
    const entries = this.#isRunning && orNothing(readConfig)?.hosts;
    if (!entries) return;
    for (const host of this.#hosts.values()) {
      if (Object.hasOwn(entries, host.name)) continue;
      this.#hosts.delete(host.name);
      host.close(`${host.name} is no longer a host.`);
      this.emit("removed", host);
    }
    for (const [name, entry] of Object.entries(entries)) {
      const known = this.#hosts.get(name);
      if (known) {
        if (!isDeepStrictEqual(known.entry, entry)) known.reconfigure(entry);
        continue;
      }
      const host = new Host(name, entry, () => this.#environment);
      this.#hosts.set(name, host);
      host.on("changed", () => this.emit("changed", host));
      this.emit("added", host);
      void host.connect();
    }
  };
}

export function serveHosts(router: Router, hosts: Hosts): void {
  const list = () => hosts.all().map((host) => host.info());
  for (const event of ["added", "changed", "removed"] as const)
    hosts.on(event, () => router.broadcast("hosts.changed", { hosts: list() }));
  router.handle("hosts.list", () => {
    hosts.refresh();
    return list();
  });
  router.handle("hosts.connect", async ({ host: name }) => {
    const host = hosts.find(name);
    await host.connect();
    return host.info();
  });
}
