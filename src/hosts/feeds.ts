// Fills the mirror from each host's feed, and puts to the hosts the few questions that the mirror cannot answer.
import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import * as z from "zod";
import { messageOf } from "../protocol/errors.ts";
import { FeedStart } from "../protocol/feed.ts";
import { HOST_ANSWER_MS } from "../protocol/limits.ts";
import type { Channel } from "./channel.ts";
import { plainLine } from "./diagnosis.ts";
import { clockOffsetOf, TO_FIRST_FAULT } from "./entries.ts";
import type { Host } from "./host.ts";
import type { Hosts } from "./hosts.ts";
import type { Mirror } from "./mirror.ts";
import type { Silence } from "./notices.ts";

/** The mirror checks each entry by itself, so that one which we cannot read does not cost the others. */
const LooseStart = FeedStart.extend({ entries: z.array(z.unknown()) });
const Deleted = z.object({ session: z.string() });

/** One connection to a host's feed. It ends with the link, and the next one starts afresh. */
interface Feed {
  channel: Channel;
  /** The host's daemon, once the mirror has its sessions. */
  daemon?: string;
  /** The sessions that the host has been told are open here, as JSON. */
  toldOpen: string;
  /** Set while a refresh is under way. */
  refreshing?: { discoverNext: boolean };
}

export interface Answers<T> {
  answers: { host: string; answer: T }[];
  silent: Silence[];
}

export class Feeds {
  /** The name of this daemon's process in its own feed. */
  readonly daemon: string = randomUUID();
  readonly mirror: Mirror;
  readonly #hosts: Hosts;
  readonly #feeds = new Map<string, Feed>();
  #open: string[] = [];

  constructor(hosts: Hosts, mirror: Mirror) {
    this.#hosts = hosts;
    this.mirror = mirror;
    hosts.on("added", ({ name }) => mirror.addHost(name));
    hosts.on("changed", (host) => this.#follow(host));
    hosts.on("removed", ({ name }) => {
      this.#feeds.delete(name);
      this.forgetOtherHosts();
      // The host may have had a second name, or ids that another host has too.
      for (const host of hosts.all()) this.#follow(host);
    });
  }

  /** Erases the rows of hosts that are not in the config. */
  forgetOtherHosts(): void {
    this.mirror.keepHosts(this.#hosts.all().map(({ name }) => name));
  }

  /** Has the hosts look again at what only an overview shows. Nothing waits for that, and the news comes through the feed. */
  refresh(discover: boolean): void {
    for (const feed of this.#feeds.values()) if (feed.daemon) void refresh(feed, discover);
  }

  /** Tells each host which of its sessions the user has open here, so that it raises no notification on its own screen for them. */
  setOpen(sessions: string[]): void {
    this.#open = sessions;
    for (const [name, feed] of this.#feeds) {
      const open = sessions.filter((id) => this.mirror.ownerOf(id) === name);
      if (!feed.daemon || JSON.stringify(open) === feed.toldOpen) continue;
      feed.toldOpen = JSON.stringify(open);
      // They are not sent as `shown`, which would silence the host's `notify.command` while a sleeping laptop's link lingers.
      feed.channel.call("presence.set", { focused: true, open }, { repeatable: true }).catch(() => {});
    }
  }

  /** Asks all hosts at once, and gives up on each after a moment, or when `meanwhile` is over if that takes longer. */
  async askAll<T>(ask: (channel: Channel, host: string) => Promise<T>, meanwhile: unknown): Promise<Answers<T>> {
    const result: Answers<T> = { answers: [], silent: [] };
    if (this.#hosts.all().length === 0) return result;
    const timeUp = Promise.allSettled([meanwhile, sleep(HOST_ANSWER_MS, undefined, { ref: false })]);
    const askOne = async ({ name }: Host): Promise<{ answer: T } | { why: string } | undefined> => {
      await this.mirror.firstContact(name);
      if (this.mirror.refusalOf(name)) return undefined;
      const feed = this.#feeds.get(name);
      if (!feed?.daemon) return { why: "it is unreachable" };
      const answer = ask(feed.channel, name).then(
        (answer) => ({ answer }),
        (error) => ({ why: error instanceof z.ZodError ? "its answer cannot be read" : plainLine(messageOf(error)) }),
      );
      return Promise.race([answer, timeUp.then(() => ({ why: "it did not answer in time" }))]);
    };
    const asked = this.#hosts.all().map(async (host) => ({ host: host.name, outcome: await askOne(host) }));
    for (const { host, outcome } of await Promise.all(asked)) {
      if (outcome && "why" in outcome) result.silent.push({ host, ...outcome });
      else if (outcome) result.answers.push({ host, ...outcome });
    }
    return result;
  }

  #follow(host: Host): void {
    const { name } = host;
    this.#feeds.get(name)?.channel.close("The link was lost.");
    this.#feeds.delete(name);
    if (host.state === "down") this.mirror.setUnreachable(name, host.info().problem ?? "The link is down.");
    if (host.state !== "up") return;
    const feed: Feed = { channel: host.open(), toldOpen: "[]" };
    this.#feeds.set(name, feed);
    feed.channel.on("notification", (method, params) => {
      if (!feed.daemon) return;
      if (method === "feed.changed") this.mirror.update(name, params);
      if (method === "feed.deleted") this.mirror.delete(name, Deleted.parse(params).session);
    });
    this.#start(name, feed).catch((error) => {
      if (this.#feeds.get(name) !== feed) return;
      const cause = error instanceof z.ZodError ? "Its list of sessions cannot be read." : plainLine(messageOf(error));
      this.mirror.setUnreachable(name, cause);
    });
  }

  async #start(name: string, feed: Feed): Promise<void> {
    const sentAt = Date.now();
    const sent = await feed.channel.call("feed.follow", {}, { repeatable: true });
    const receivedAt = Date.now();
    if (this.#feeds.get(name) !== feed) return;
    const { daemon, now, entries, others } = LooseStart.parse(sent, TO_FIRST_FAULT);
    if (daemon === this.daemon) return this.#refuse(name, `${name} is this machine, whose sessions are listed anyway.`);
    const [twin] = this.#feeds.entries().find(([, other]) => other.daemon === daemon) ?? [];
    if (twin) {
      // The name under which most sessions are known keeps them, whichever link came up first.
      const [kept, refused] = this.mirror.sizeOf(name) > this.mirror.sizeOf(twin) ? [name, twin] : [twin, name];
      this.#refuse(refused, `${refused} is the same machine as ${kept}, under whose name its sessions are listed.`);
      if (refused === name) return;
    }
    feed.daemon = daemon;
    this.mirror.replace(name, entries, others, clockOffsetOf(now, sentAt, receivedAt));
    this.setOpen(this.#open);
    void refresh(feed, true);
  }

  #refuse(name: string, refusal: string): void {
    this.#feeds.get(name)?.channel.close();
    this.#feeds.delete(name);
    this.mirror.refuse(name, refusal);
  }
}

/** Keeps at most one refresh under way, so that none pile up for a host that hangs. */
async function refresh(feed: Feed, discover: boolean): Promise<void> {
  if (feed.refreshing) {
    feed.refreshing.discoverNext ||= discover;
    return;
  }
  const refreshing = { discoverNext: false };
  feed.refreshing = refreshing;
  await feed.channel.call("feed.refresh", { discover }, { repeatable: true }).catch(() => {});
  feed.refreshing = undefined;
  if (refreshing.discoverNext) await refresh(feed, true);
}
