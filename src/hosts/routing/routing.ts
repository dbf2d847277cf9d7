// Puts itself in front of every method that a host can answer, and sends each call to the machine that it is about.

import { posix } from "node:path";
import { OneAtATimeByKey } from "../../platform/one-at-a-time.ts";
import { requireStored } from "../../prompts/images.ts";
import type { Attachment } from "../../protocol/blocks.ts";
import { ErrorCode, hostUnreachable, messageOf, Refusal } from "../../protocol/errors.ts";
import type { Method, Peer, Result, Router } from "../../protocol/methods.ts";
import { counted, onHost } from "../../protocol/wording.ts";
import { answerWithoutSending } from "../../sessions/typed-text.ts";
import type { Database } from "../../store/database.ts";
import { untagged } from "../handles.ts";
import type { Hosts } from "../hosts.ts";
import {
  type Destination,
  type Directory,
  destinationOf,
  type Fields,
  placeName,
  sessionsNamed,
} from "./destination.ts";
import { Relay } from "./relay.ts";
import { ROUTES, type Route } from "./routes.ts";

interface Parts extends Directory {
  hosts: Hosts;
  db: Database;
}

/** Answers a call on this machine. */
type Here = (params: Fields) => unknown;

const keyOf = (host: string) => `host:${host}`;

class Routing {
  readonly #parts: Parts;
  /** For each client and machine, the calls that cannot leave yet. Later calls for that machine wait behind them. */
  readonly #waiting = new WeakMap<Peer, OneAtATimeByKey>();

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  route(method: Method, params: Fields, peer: Peer, here: Here): unknown {
    const { by }: Route = ROUTES[method];
    if (!peer.knowsHosts) {
      if (by.includes("host") && params.host !== undefined)
        throw new Refusal("To use another machine, a client must say `hosts: true` in its hello.");
      return here(params);
    }
    const { mirror } = this.#parts;
    const dispatch = () => {
      if (by.includes("sessions")) return this.#onEachMachine(method, params, peer, here);
      const destination = by.includes("key") ? this.#followerOf(params, peer) : destinationOf(this.#parts, by, params);
      return this.#inOrder(method, destination, peer, here);
    };
    // A daemon that has just started may not have heard yet of a session that a host has.
    const mayBeUnknown = () => by.includes("request") || sessionsNamed(by, params).some((id) => !mirror.beginsAnId(id));
    return mirror.isConnecting && mayBeUnknown() ? mirror.firstContact().then(dispatch) : dispatch();
  }

  #relayTo(name: string, peer: Peer): Relay {
    const host = this.#parts.hosts.get(name) ?? this.#parts.hosts.find(name);
    const refusal = this.#parts.mirror.refusalOf(name);
    if (refusal) throw new Refusal(refusal);
    const held = peer.held(keyOf(name));
    if (held instanceof Relay && held.host === host) return held;
    const relay = new Relay(host, peer, this.#parts);
    peer.hold(keyOf(name), relay);
    return relay;
  }

  /** The client chooses the key of a followed file, so only its subscriptions tell where that file is. */
  #followerOf(params: Fields, peer: Peer): Destination {
    const follows = (relay: unknown) => relay instanceof Relay && relay.subscriptions.followsFile(String(params.key));
    return { host: this.#parts.hosts.all().find(({ name }) => follows(peer.held(keyOf(name))))?.name, params };
  }

  /** Lets a call leave at once, unless it or an earlier one needs something first. */
  #inOrder(method: Method, destination: Destination, peer: Peer, here: Here): unknown {
    const { host, params } = destination;
    const send = (ready: Fields) =>
      host === undefined
        ? here(ready)
        : this.#forward(method, { ...destination, params: ready }, this.#relayTo(host, peer));
    const preparing = this.#prepare(destination, peer);
    if (!preparing && !this.#waiting.get(peer)?.pending(placeName(host))) return send(params);
    const waiting = this.#waiting.get(peer) ?? new OneAtATimeByKey();
    this.#waiting.set(peer, waiting);
    // The result is wrapped so that the next call waits for this one to leave, and not for its answer.
    const left = waiting.run(placeName(host), async () => ({ result: send((await preparing?.()) ?? params) }));
    return left.then(({ result }) => result);
  }

  /** Returns the work that must be done before a call can leave, if there is any. That work resolves with its parameters. */
  #prepare({ host, params }: Destination, peer: Peer): (() => Promise<Fields>) | undefined {
    const images = params.attachments as Attachment[] | undefined;
    const isElsewhere = ({ blob }: Attachment) => (untagged(blob).host ?? host) !== host;
    if (images?.some(isElsewhere)) {
      const fetched = () => images.map((image) => (isElsewhere(image) ? this.#fetch(image, peer) : image));
      return async () => ({ ...params, attachments: await Promise.all(fetched()) });
    }
    const target = host !== undefined && params.cwd !== undefined && this.#relayTo(host, peer).host;
    if (!target || target.info().home) return undefined;
    return async () => {
      await target.connect();
      if (target.info().home) return params;
      throw hostUnreachable(host, target.info().problem);
    };
  }

  /** Copies an image from its host into this machine's store. */
  async #fetch(image: Attachment, peer: Peer): Promise<Attachment> {
    const relay = this.#relayTo(String(untagged(image.blob).host), peer);
    const { base64 } = await relay.call("artifacts.get", { id: image.blob });
    return { ...image, blob: this.#parts.db.putBlob(Buffer.from(base64, "base64")) };
  }

  async #forward(method: Method, destination: Destination, relay: Relay): Promise<unknown> {
    const { params, session = "" } = destination;
    const { name } = relay.host;
    const { refusal }: Route = ROUTES[method];
    if (refusal) throw new Refusal(`This session is on ${name}, so ${refusal}.`);
    if (method === "worksheet.output" && !params.inline)
      throw new Refusal(`This worksheet is on ${name}, so the file with its output cannot be opened here.`);
    if (method === "sessions.get" || method === "sessions.find") return this.#describe(method, session, relay);
    // A client carries out a command on this machine, so no host has a say in what is one.
    const answer = method === "prompts.send" && answerWithoutSending(String(params.text), Boolean(params.force));
    if (answer) return answer;
    const result = await relay.call(method, this.#outgoing(method, destination, relay));
    if (method === "prompts.send" && (result as Result<"prompts.send">).outcome === "command")
      throw new Refusal(
        `${name} took this for a command of the workbench, and this machine does not. Nothing was run.`,
      );
    return result;
  }

  /** Returns a session as it is now, or as it was last known if its host cannot be reached. */
  async #describe(method: Method, session: string, relay: Relay): Promise<unknown> {
    const lastKnown = () => {
      const info = this.#parts.mirror.session(session);
      return info && { ...info, unreachable: info.unreachable ?? relay.host.info().problem ?? "It does not answer." };
    };
    if (relay.host.state === "down") return lastKnown();
    return relay.call(method, { session }).catch((error: Refusal) => {
      return (error.code === ErrorCode.unreachable && lastKnown()) || Promise.reject(error);
    });
  }

  /** Returns the parameters as the host is to get them, with nothing of this machine that the user has not sent. */
  #outgoing(method: Method, { params, session }: Destination, relay: Relay): Fields {
    const { launch: _launch, shell: _shell, ...sent } = params;
    const namesHost = (ROUTES[method] as Route).by.includes("host") && sent.host !== undefined;
    if (namesHost) sent.host = undefined;
    const info = session === undefined ? undefined : this.#parts.mirror.session(session);
    for (const field of ["cwd", "staged"]) {
      const path = sent[field];
      if (typeof path !== "string") continue;
      if (namesHost) sent[field] = posix.resolve(relay.host.info().home ?? "/", path.replace(/^~(?=\/|$)/, "."));
      // Unless a client names the host, it may mean the folder in which it runs itself.
      else if (!info?.roots.some((root) => root.path === path)) sent[field] = info?.cwd;
    }
    if (sent.attachments)
      sent.attachments = (sent.attachments as Attachment[]).map((image) => this.#upload(image, relay));
    return sent;
  }

  /** Sends an image ahead of its prompt, unless it came from that host. The host stores it before it reads the next call. */
  #upload(image: Attachment, relay: Relay): Attachment {
    const { id, host } = untagged(image.blob);
    if (host) return { ...image, blob: id };
    const { db } = this.#parts;
    requireStored(db, image);
    // If this fails, so does the prompt, which then names the cause.
    relay.call("attachments.put", { base64: db.blob(id).toString("base64") }).catch(() => {});
    return image;
  }

  /** Archives or deletes sessions, with one call for each machine that has some, and joins the results. */
  #onEachMachine(method: Method, params: Fields, peer: Peer, here: Here): unknown {
    const found = (params.sessions as string[]).map(
      (id) => this.#parts.mirror.findSession(id) ?? { id, host: undefined },
    );
    if (found.every(({ host }) => !host)) return here(params);
    // This machine comes first, because only here can an id still turn out to be mistyped.
    const groups = [...Map.groupBy(found, ({ host }) => host)].sort(([a], [b]) => Number(!!a) - Number(!!b));
    return (async () => {
      const results: [string | undefined, unknown][] = [];
      for (const [host, own] of groups) {
        const destination = { host, params: { ...params, sessions: own.map(({ id }) => id) } };
        try {
          results.push([host, await this.#inOrder(method, destination, peer, here)]);
        } catch (error) {
          const isPreview = method === "sessions.delete" && !params.apply;
          if (isPreview || results.length === 0) throw error;
          const done = groups.slice(0, results.length);
          const places = done.map(([place, { length }]) => `${counted(length, "session")} on ${placeName(place)}`);
          const code = error instanceof Refusal ? error.code : undefined;
          throw new Refusal(`${messageOf(error)} It was done for ${places.join(" and ")}.`, code);
        }
      }
      return method === "sessions.archive" ? joinArchived(results as never) : joinDeleted(results as never);
    })();
  }
}

type Joiner<M extends Method> = (results: [host: string | undefined, Result<M>][]) => Result<M>;

const joinArchived: Joiner<"sessions.archive"> = (results) => ({
  sessions: results.flatMap(([, { sessions }]) => sessions),
  text: results.map(([host, { text }]) => onHost(host, text)).join(" "),
});

const joinDeleted: Joiner<"sessions.delete"> = (results) => {
  const sessions = results.flatMap(([, result]) => result.sessions);
  const applied = results.every(([, result]) => result.applied);
  const count = `${counted(sessions.length, "session")} on ${results.map(([host]) => placeName(host)).join(" and ")}`;
  const lines = results.flatMap(([, { summary }]) => summary);
  // Before the deletion, each summary ends with an empty line and the same remark.
  const isRepeated = (at: number) => !applied && at < lines.length - 2 && (lines[at] === "" || lines[at - 1] === "");
  return {
    sessions,
    applied,
    title: applied ? `Deleted ${count}.` : `Delete ${count} for good?`,
    summary: lines.filter((_, at) => !isRepeated(at)),
    erased: results.every(([, { erased }]) => erased),
  };
};

/** Call this once every method has its handler. A wrapper that is added afterwards sees a call before it is routed. */
export function serveRouting(router: Router, parts: Parts): void {
  const routing = new Routing(parts);
  for (const [method, { by }] of Object.entries(ROUTES) as [Method, Route][])
    if (by.length > 0)
      router.wrap(method, (params, peer, inner) => routing.route(method, params, peer, inner as Here) as never);
}
