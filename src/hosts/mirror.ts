// Keeps the last known sessions and requests of every host, in memory and in the store, and reports how they change.
// An id belongs to whoever had it first, and to this machine before any host.
import { EventEmitter } from "node:events";
import { log } from "../platform/log.ts";
import { Refusal } from "../protocol/errors.ts";
import { type Ending, FEED_LIMITS, type FeedEntry } from "../protocol/feed.ts";
import type { HostNotice } from "../protocol/overview.ts";
import type { Request } from "../protocol/requests.ts";
import type { SessionInfo } from "../protocol/sessions.ts";
import { counted, isBusy, newsOfEnd } from "../protocol/wording.ts";
import type { Database } from "../store/database.ts";
import { checkedEntry, idOfEntry, isPlainId, type Origin, ourTime, stampRequest, stampSession } from "./entries.ts";
import { CONNECTING, type MirrorState, noticeOf } from "./notices.ts";

/** The longest that `firstContact` waits after a host has been added. */
const FIRST_CONTACT_MS = 1500;
/** The feed and a call's result share a link, so one overtakes the other by less than this. */
const OVERTAKING_MS = 300;
const REMEMBERED_DELETIONS = 100;

/** This machine's own sessions and pending requests. */
export interface Local {
  sessions: { get(id: string): unknown; all(): { id: string }[] };
  requests: { list(): { id: string }[] };
}

interface Row {
  entry: FeedEntry;
  json: string;
  /** False if some of its requests had to be left out. */
  isWhole: boolean;
  /** True while only a call's result has told of the session. A list that was made before that call lacks it. */
  isEarly?: boolean;
}

interface MirroredHost extends Origin, MirrorState {
  rows: Map<string, Row>;
  /** The total length of the rows' JSON. */
  size: number;
  /** A result that is still on its way must not bring one of these back. */
  deleted: string[];
  contact: PromiseWithResolvers<void>;
}

export interface MirrorEvents {
  changed: [SessionInfo];
  /** `isNew` is false when a pending request has changed. */
  opened: [request: Request, isNew: boolean];
  closed: [Request];
  ended: [SessionInfo, Ending];
  /** The session was deleted, or its host has left the config. */
  deleted: [session: string, host: string];
  /** A row that the user wants gone is being deleted from the store, in whose file some of its bytes may stay. */
  erased: [];
  /** Something that lists or counts show has changed. */
  updated: [];
}

export interface RemoteId {
  host: string;
  id: string;
}

export class Mirror extends EventEmitter<MirrorEvents> {
  readonly #db: Database;
  readonly #local: Local;
  readonly #hosts = new Map<string, MirroredHost>();
  /** The sessions of which a call's result has told something else than the feed has. */
  readonly #awaited = new Map<string, PromiseWithResolvers<void>>();

  /** Loads the stored rows. Their hosts count as unreachable until they have been heard from. */
  constructor(db: Database, local: Local) {
    super();
    this.setMaxListeners(0);
    this.#db = db;
    this.#local = local;
    for (const { host: name, entry: json } of db.all<{ host: string; entry: string }>("SELECT * FROM host_sessions")) {
      const [host, entry] = [this.#hostNamed(name), JSON.parse(json) as FeedEntry];
      host.rows.set(entry.info.id, { entry, json, isWhole: true });
      host.size += json.length;
    }
  }

  /** Returns every host's sessions, in no order. */
  entries(): FeedEntry[] {
    return [...this.#hosts.values()].flatMap((host) =>
      [...host.rows.values()]
        .filter(({ entry }) => !this.#local.sessions.get(entry.info.id))
        .map(({ entry }) => ({ ...entry, info: withReach(entry.info, host) })),
    );
  }

  requests(): Request[] {
    return this.entries().flatMap(({ info, requests }) => requests.map((request) => withReach(request, info)));
  }

  /** Returns the last known state of the remote session with exactly this id. */
  session(id: string): SessionInfo | undefined {
    const host = this.#ownerOf(id);
    const info = host?.rows.get(id)?.entry.info;
    return host && info && withReach(info, host);
  }

  ownerOf(session: string): string | undefined {
    return this.#ownerOf(session)?.name;
  }

  /** Finds the remote session that `prefix` names. Returns undefined if that is a local one or none, and throws if it fits several. */
  findSession(prefix: string): RemoteId | undefined {
    if (this.#local.sessions.get(prefix)) return undefined;
    const remote = [...this.#hosts.values()].flatMap(({ name, rows }) =>
      [...rows.keys()].filter((id) => id.startsWith(prefix) && this.ownerOf(id)).map((id) => ({ host: name, id })),
    );
    return soleMatch(prefix, remote, () => this.#local.sessions.all(), "session", "awb ls --all");
  }

  /** Finds a pending remote request, under the same rules as `findSession`. */
  findRequest(prefix: string): RemoteId | undefined {
    const local = this.#local.requests.list();
    if (local.some(({ id }) => id === prefix)) return undefined;
    const remote = this.requests().flatMap(({ host = "", id }) => (id.startsWith(prefix) ? { host, id } : []));
    return soleMatch(prefix, remote, () => local, "pending request", "awb requests");
  }

  /** Stamps a session from a call's result, and learns of it if it is new. Returns undefined unless the id is this host's to use. */
  admitSession(name: string, info: SessionInfo): SessionInfo | undefined {
    const host = this.#hosts.get(name);
    if (!host || !isPlainId(info.id) || !this.#mayUse(host, info.id)) return undefined;
    if (!host.rows.has(info.id) && !host.deleted.includes(info.id)) {
      const row = this.#rowOf(host, { info, details: { group: "On disk", changedFiles: 0 }, requests: [] });
      if (!row || !this.#makeRoom(host, row)) return undefined;
      this.#put(host, { ...row, isEarly: true });
    }
    const known = host.rows.get(info.id);
    const gist = ({ status, archived, name }: SessionInfo) => [status, archived, name];
    const lacksRequest = info.status === "attention" && known?.isEarly;
    if (known && (lacksRequest || !isSame(gist(known.entry.info), gist(info)))) this.#await(host, info.id);
    return stampSession(info, host);
  }

  /** Stamps a request from a call's result. Returns undefined unless its session is this host's. */
  admitRequest(name: string, request: Request): Request | undefined {
    const host = this.#ownerOf(request.session);
    return host?.name === name && isPlainId(request.id) ? stampRequest(request, host) : undefined;
  }

  /** Returns whether the id of any known session, here or on a host, starts with `prefix`. */
  beginsAnId(prefix: string): boolean {
    const fits = (id: string) => id.startsWith(prefix);
    return (
      this.#local.sessions.all().some(({ id }) => fits(id)) ||
      this.#hosts.values().some(({ rows }) => rows.keys().some(fits))
    );
  }

  /** True while some host has neither answered nor failed yet. */
  get isConnecting(): boolean {
    return this.#hosts.values().some(({ unreachable }) => unreachable === CONNECTING);
  }

  refusalOf(name: string): string | undefined {
    return this.#hosts.get(name)?.refusal;
  }

  sizeOf(name: string): number {
    return this.#hosts.get(name)?.rows.size ?? 0;
  }

  /** Returns what our clock read at a time that the host has named. */
  ourTime(name: string, time: number): number {
    return ourTime(time, this.#hosts.get(name) ?? { clockOffset: 0 });
  }

  /** Says of each host whose sessions are outdated or incomplete why that is. Old sessions beyond the limits count only `withOlder`. */
  notices(withOlder = false): HostNotice[] {
    return [...this.#hosts.values()].flatMap((host) => {
      const hasUnreadable = host.hasUnreadable || host.rows.values().some(({ isWhole }) => !isWhole);
      return noticeOf({ ...host, hasUnreadable, hasOlder: withOlder && host.hasOlder }, host.rows.size) ?? [];
    });
  }

  /** Resolves once this host, or else every host, has answered or failed for the first time, and at most a moment after it was added. */
  async firstContact(name?: string): Promise<void> {
    for (const host of [...this.#hosts.values()]) if ((name ?? host.name) === host.name) await host.contact.promise;
  }

  /** Returns a promise, which lasts a moment at most, if a call's result has shown a change that the feed has not brought yet. */
  caughtUp(): Promise<unknown> | undefined {
    return this.#awaited.size > 0 ? Promise.all(this.#awaited.values().map(({ promise }) => promise)) : undefined;
  }

  addHost(name: string): void {
    this.#hostNamed(name);
    this.emit("updated");
  }

  /** Erases the rows of every other host. */
  keepHosts(names: string[]): void {
    for (const host of this.#hosts.values()) {
      if (names.includes(host.name)) continue;
      for (const id of host.rows.keys()) this.#delete(host, id);
      host.contact.resolve();
      this.#hosts.delete(host.name);
    }
    this.emit("updated");
  }

  /** Marks a host's rows as outdated. Its requests stay open, so that nobody loses an answer that they are writing. */
  setUnreachable(name: string, reason: string): void {
    const host = this.#hosts.get(name);
    if (!host) return;
    const wasReachable = !host.unreachable;
    Object.assign(host, { unreachable: reason, refusal: undefined });
    host.contact.resolve();
    for (const row of host.rows.values()) {
      row.isEarly = false;
      if (wasReachable) this.#tellChanged(host, row.entry.info);
    }
    this.emit("updated");
  }

  /** Stops mirroring a host until its next `replace`. `refusal` is a sentence that says why. */
  refuse(name: string, refusal: string): void {
    const host = this.#hosts.get(name);
    if (!host) return;
    for (const id of host.rows.keys()) this.#drop(host, id);
    host.refusal = refusal;
    host.contact.resolve();
    this.emit("updated");
  }

  /** Takes in the whole of what a host has now, and reports how that differs from what we knew. */
  replace(name: string, sent: unknown[], others: string[], clockOffset: number): void {
    const host = this.#hosts.get(name);
    if (!host) return;
    const wasUnreachable = Boolean(host.unreachable);
    Object.assign(host, { clockOffset, unreachable: undefined, refusal: undefined, hasUnreadable: false, deleted: [] });
    const entries = sent.slice(0, FEED_LIMITS.sessions);
    const [listed, unlisted] = [new Set(entries.map(idOfEntry)), new Set(others)];
    host.hasOlder = others.length > 0 || sent.length > entries.length;
    for (const [id, row] of host.rows) {
      if (listed.has(id)) continue;
      if (unlisted.has(id)) this.#drop(host, id);
      else if (!row.isEarly) this.#delete(host, id);
    }
    for (const entry of entries) this.#take(host, entry, wasUnreachable);
    host.contact.resolve();
    this.emit("updated");
  }

  /** Takes in one session's new state. */
  update(name: string, sent: unknown): void {
    const host = this.#hosts.get(name);
    if (!host || host.refusal) return;
    this.#take(host, sent, false);
    this.emit("updated");
  }

  delete(name: string, session: string): void {
    const host = this.#hosts.get(name);
    if (!host?.rows.has(session)) return;
    this.#delete(host, session);
    this.emit("updated");
  }

  /** Expects the feed to bring a change of the session. If none comes, the result was the older one, and clients are corrected. */
  #await(host: MirroredHost, id: string): void {
    if (this.#awaited.has(id)) return;
    const awaited = Promise.withResolvers<void>();
    const timer = setTimeout(() => {
      awaited.resolve();
      const row = host.rows.get(id);
      if (row && !row.isEarly) this.#tellChanged(host, row.entry.info);
    }, OVERTAKING_MS);
    this.#awaited.set(id, awaited);
    void awaited.promise.then(() => {
      clearTimeout(timer);
      this.#awaited.delete(id);
    });
  }

  #hostNamed(name: string): MirroredHost {
    const known = this.#hosts.get(name);
    if (known) return known;
    const contact = Promise.withResolvers<void>();
    setTimeout(contact.resolve, FIRST_CONTACT_MS).unref();
    const host = { name, clockOffset: 0, rows: new Map(), size: 0, deleted: [], contact };
    this.#hosts.set(name, Object.assign(host, { unreachable: CONNECTING }));
    return host;
  }

  #ownerOf(id: string): MirroredHost | undefined {
    return this.#local.sessions.get(id) ? undefined : this.#hosts.values().find(({ rows }) => rows.has(id));
  }

  #mayUse(host: MirroredHost, id: string): boolean {
    return !host.refusal && !this.#local.sessions.get(id) && (this.#ownerOf(id) ?? host) === host;
  }

  #rowOf(host: MirroredHost, sent: unknown): Row | undefined {
    const session = idOfEntry(sent);
    let taken: Set<string> | undefined;
    const checked = checkedEntry(sent, host, (id) => {
      const others = () => [...this.#local.requests.list(), ...this.requests().filter((of) => of.session !== session)];
      taken ??= new Set(others().map((request) => request.id));
      return !taken.has(id);
    });
    if (!checked) return undefined;
    // The step is not stored, because it changes every few seconds and is not shown once its host is down.
    const { entry } = checked;
    return { ...checked, json: JSON.stringify({ ...entry, details: { ...entry.details, step: undefined } }) };
  }

  /** `isAfterGap` says that we have not been following the host. */
  #take(host: MirroredHost, sent: unknown, isAfterGap: boolean): void {
    const id = idOfEntry(sent) ?? "";
    // Two machines can have copies of one saved conversation, so an id that is taken is no fault.
    const isOthers = !this.#mayUse(host, id);
    const row = isOthers ? undefined : this.#rowOf(host, sent);
    if (!row || !this.#makeRoom(host, row)) {
      this.#drop(host, id);
      host.hasUnreadable ||= !isOthers;
      return;
    }
    const { entry: old, isEarly } = host.rows.get(id) ?? {};
    const { info, requests } = row.entry;
    this.#put(host, row);
    for (const request of old?.requests ?? [])
      if (!requests.some((each) => each.id === request.id)) this.emit("closed", request);
    for (const request of requests) {
      const known = old?.requests.find((each) => each.id === request.id);
      if (!known || !isSame({ ...known, at: 0 }, { ...request, at: 0 })) this.emit("opened", request, !known);
    }
    if (isAfterGap || isEarly || !isSame(old?.info, info)) {
      this.#tellChanged(host, info);
      this.#awaited.get(id)?.resolve();
    }
    // What the user has read on the host while we were away is no news.
    const isNews = !isAfterGap || info.unread || old?.info.shown;
    const ending = row.entry.ending ?? (isAfterGap && old ? forgottenEnding(old.info, info) : undefined);
    if (ending && ending.id !== old?.ending?.id && isNews) this.emit("ended", info, ending);
  }

  /** Drops the host's oldest quiet sessions until `row` fits, and returns whether it does. */
  #makeRoom(host: MirroredHost, { entry: { info }, json }: Row): boolean {
    const old = host.rows.get(info.id);
    const fits = () =>
      (old || host.rows.size < FEED_LIMITS.sessions) &&
      host.size - (old?.json.length ?? 0) + json.length <= FEED_LIMITS.totalSize;
    if (fits()) return true;
    const quiet = [...host.rows.values()]
      .map(({ entry }) => entry.info)
      .filter((other) => other.id !== info.id && !isBusy(other) && !other.unread && !other.shown)
      .sort((a, b) => a.updatedAt - b.updatedAt);
    for (const { id } of quiet) {
      this.#drop(host, id);
      host.hasOlder = true;
      if (fits()) return true;
    }
    return false;
  }

  #put(host: MirroredHost, row: Row): void {
    const { id } = row.entry.info;
    const old = host.rows.get(id);
    host.rows.set(id, row);
    host.size += row.json.length - (old?.json.length ?? 0);
    if (row.json !== old?.json)
      this.#store("INSERT OR REPLACE INTO host_sessions VALUES (?, ?, ?)", id, host.name, row.json);
  }

  /** Forgets a session that may still exist on its host. */
  #drop(host: MirroredHost, id: string): void {
    const row = host.rows.get(id);
    if (!row) return;
    host.rows.delete(id);
    host.size -= row.json.length;
    this.#store("DELETE FROM host_sessions WHERE session = ?", id);
    for (const request of row.entry.requests) this.emit("closed", request);
  }

  #delete(host: MirroredHost, id: string): void {
    if (!host.rows.get(id)?.entry.info.background) this.emit("erased");
    this.#drop(host, id);
    host.deleted = [...host.deleted.slice(1 - REMEMBERED_DELETIONS), id];
    if (!this.#local.sessions.get(id)) this.emit("deleted", id, host.name);
  }

  #tellChanged(host: MirroredHost, info: SessionInfo): void {
    if (!this.#local.sessions.get(info.id)) this.emit("changed", withReach(info, host));
  }

  /** The host has the originals, so a store that cannot be written stops nothing. */
  #store(sql: string, ...values: string[]): void {
    try {
      this.#db.run(sql, ...values);
    } catch (error) {
      log("could not store a host's session", error);
    }
  }
}

/** A daemon forgets endings when it stops, so this works out one that came and went while we were not following. */
function forgottenEnding(before: SessionInfo, now: SessionInfo): Ending | undefined {
  const outcome = now.lastTurn?.outcome;
  const hasEnded = !isBusy(now) && (now.turns > before.turns || before.turnStartedAt !== undefined);
  if (!hasEnded || now.recovery?.tries || (outcome !== "completed" && outcome !== "failed")) return undefined;
  return { id: "forgotten", ...newsOfEnd(now, "") };
}

const isSame = (a: unknown, b: unknown) => JSON.stringify(a) === JSON.stringify(b);

function withReach<T>(item: T, { unreachable }: { unreachable?: string }): T {
  return unreachable ? { ...item, unreachable } : item;
}

/** Returns the one remote match. A remote id that equals `prefix` gains nothing by that, or a host could catch others' short ids. */
function soleMatch(
  prefix: string,
  remote: RemoteId[],
  local: () => { id: string }[],
  noun: string,
  listCommand: string,
): RemoteId | undefined {
  const [first] = remote;
  if (!first) return undefined;
  const here = local().filter(({ id }) => id.startsWith(prefix));
  const places = new Set([...here.map(() => "this machine"), ...remote.map(({ host }) => host)]);
  const match = places.size > 1 ? undefined : remote.length === 1 ? first : remote.find(({ id }) => id === prefix);
  if (match) return match;
  const fits = `"${prefix}" fits ${counted(here.length + remote.length, noun)}, on ${[...places].join(" and ")}`;
  throw new Refusal(`${fits}. Run \`${listCommand}\` to see the ids.`);
}
