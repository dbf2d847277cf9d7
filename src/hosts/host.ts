// Keeps the link to one host up, and gives out channels to its daemon.

import { EventEmitter } from "node:events";
import type { Duplex } from "node:stream";
import type { HostEntry } from "../platform/config.ts";
import { log } from "../platform/log.ts";
import { ErrorCode, Refusal } from "../protocol/errors.ts";
import type { HostInfo } from "../protocol/hosts.ts";
import type { Method } from "../protocol/methods.ts";
import { Channel } from "./channel.ts";
import type { Welcome } from "./greeting.ts";
import { Link, type LinkEnd } from "./link.ts";
import { CONNECTING } from "./notices.ts";

const FIRST_DELAY_MS = 250;
const MAX_DELAY_MS = 60_000;
/** Many servers ban an address after a few failed logins. */
const REFUSED_DELAY_MS = 10 * 60_000;
/** However many calls the user's clients make, attempts are at least this far apart. */
const MIN_GAP_MS = 500;
/** A link that ends sooner than this counts as a failed attempt, so a host that always fails at once is not hammered. */
const STEADY_MS = 10_000;
/** Such a link raises the pause only this often, so that the next one comes while calls still wait for it. */
const FAILURES_WHILE_UNSTEADY = 3;
/** A call waits only this long for a host that is already known to hang. */
const SHORT_PATIENCE_MS = 3000;

export class Host extends EventEmitter<{ changed: [] }> {
  readonly name: string;
  #entry: HostEntry;
  /** Returns the user's environment, from which `hostCommand` takes what ssh needs. */
  readonly environment: () => NodeJS.ProcessEnv;
  readonly #channels = new Set<Channel>();
  /** The link that is up or being made. */
  #link?: Link;
  #up?: { link: Link; welcome: Welcome };
  #attempted: Promise<void> = Promise.resolve();
  #lastWelcome?: Welcome;
  #lastEnd?: LinkEnd;
  #lastAttemptAt = 0;
  #failures = 0;
  #retry?: NodeJS.Timeout;
  #leavesStopped = false;
  #unshared = false;
  #closedBecause?: string;

  constructor(name: string, entry: HostEntry, environment: () => NodeJS.ProcessEnv) {
    super();
    this.name = name;
    this.#entry = entry;
    this.environment = environment;
  }

  get entry(): HostEntry {
    return this.#entry;
  }

  get state(): HostInfo["state"] {
    if (this.#up) return "up";
    return this.#lastEnd ? "down" : "connecting";
  }

  info(): HostInfo {
    const through = this.#entry.ssh ?? this.#entry.command?.join(" ") ?? "";
    return {
      name: this.name,
      through,
      state: this.state,
      problem: this.#lastEnd?.problem,
      version: this.#lastWelcome?.version,
      home: this.#lastWelcome?.home,
    };
  }

  /** Whether the host's daemon had this method when it was last reached. */
  has(method: Method): boolean {
    return this.#lastWelcome?.methods.includes(method) ?? false;
  }

  /**
   * Opens a channel, whatever the state of the link. `client` names the client on whose behalf it calls, and its calls
   * make a host that is down be tried at once. The daemon's own channels leave `client` out.
   */
  open(client?: string): Channel {
    const channel: Channel = new Channel(client ?? "another daemon", {
      name: this.name,
      wake: () => void (client !== undefined && this.#wake()),
      patienceMs: () => {
        const hangs = this.#lastEnd?.kind === "silent" && this.#failures > 1;
        return Math.min(this.#entry.timeout_seconds * 1000, hangs ? SHORT_PATIENCE_MS : Number.POSITIVE_INFINITY);
      },
      problem: () => this.#lastEnd?.problem ?? CONNECTING,
      closed: () => this.#channels.delete(channel),
    });
    this.#channels.add(channel);
    if (this.#closedBecause) channel.close(this.#closedBecause);
    else if (this.#up) channel.linkUp(this.#up.link, this.#up.welcome);
    return channel;
  }

  /** Opens a stream of the link that is not a channel. It is not made again after a cut. */
  openStream(label: string): Duplex {
    if (!this.#up) throw new Refusal(`${this.name} cannot be reached.`, ErrorCode.unreachable);
    return this.#up.link.open(label);
  }

  /** Tries to reach the host now, unless it is up or being tried. Resolves when that attempt is over. */
  connect(): Promise<void> {
    this.#leavesStopped = false;
    return this.#attempt();
  }

  /** Tries again if the last login failed, because the user now has another ssh agent. */
  retryLogin(): void {
    if (this.#lastEnd?.kind === "refused") void this.#attempt();
  }

  /** Makes the link anew with other settings. Channels stay open, as after a cut. */
  reconfigure(entry: HostEntry): void {
    this.#entry = entry;
    this.#failures = 0;
    if (this.#link) this.#link.end("Its settings have changed.");
    else void this.connect();
  }

  close(because: string): void {
    this.#closedBecause = because;
    clearTimeout(this.#retry);
    for (const channel of this.#channels) channel.close(because);
    this.#link?.end(because);
  }

  #wake(): void {
    this.#leavesStopped = false;
    if (!this.#link) this.#retryIn(this.#lastAttemptAt + MIN_GAP_MS - performance.now());
  }

  #retryIn(ms: number): void {
    clearTimeout(this.#retry);
    this.#retry = setTimeout(() => this.#attempt(), Math.max(0, ms));
  }

  #attempt(): Promise<void> {
    if (this.#link || this.#closedBecause) return this.#attempted;
    clearTimeout(this.#retry);
    this.#lastAttemptAt = performance.now();
    const noStart = this.#leavesStopped;
    const link = new Link({
      name: this.name,
      entry: this.#entry,
      env: this.environment(),
      noStart,
      unshared: this.#unshared,
    });
    this.#link = link;
    this.#attempted = link.greeted.then(async (welcome) => {
      if (!welcome) {
        const end = await link.ended;
        if (!noStart || this.#leavesStopped) return this.#wentDown(end, 0);
        // The user has acted during an attempt that was not allowed to start the host's daemon.
        this.#link = undefined;
        return this.#closedBecause ? undefined : this.#attempt();
      }
      const since = performance.now();
      void link.ended.then((end) => this.#wentDown(end, performance.now() - since));
      this.#cameUp(link, welcome);
    });
    return this.#attempted;
  }

  #cameUp(link: Link, welcome: Welcome): void {
    this.#up = { link, welcome };
    this.#lastWelcome = welcome;
    this.#lastEnd = undefined;
    this.#leavesStopped = false;
    log(`host ${this.name} is up`);
    for (const channel of this.#channels) channel.linkUp(link, welcome);
    this.emit("changed");
  }

  #wentDown(end: LinkEnd, lastedMs: number): void {
    const isNews = end.problem !== this.#lastEnd?.problem;
    [this.#link, this.#up, this.#lastEnd] = [undefined, undefined, end];
    if (this.#closedBecause) return;
    this.#leavesStopped ||= end.kind === "stopped";
    // A shared connection can hang for good after a sleep. It may also be the only way in, so the two take turns.
    this.#unshared = end.kind === "silent" && !this.#unshared;
    if (lastedMs > 0) this.#failures = lastedMs > STEADY_MS ? 0 : Math.min(this.#failures, FAILURES_WHILE_UNSTEADY);
    const delay = Math.min(MAX_DELAY_MS, FIRST_DELAY_MS * 2 ** this.#failures++);
    this.#retryIn((end.kind === "refused" ? REFUSED_DELAY_MS : delay) * (0.75 + Math.random() / 4));
    for (const channel of this.#channels) channel.linkDown();
    if (!isNews) return;
    log(`host ${this.name} is down. ${end.problem}`);
    this.emit("changed");
  }
}
