// Carries one client's calls to one host, and that host's results and notifications back.

import { log } from "../../platform/log.ts";
import { ErrorCode, hostUnreachable, messageOf, Refusal } from "../../protocol/errors.ts";
import {
  type Method,
  methods,
  type Notify,
  type Peer,
  type Result,
  type Subscription,
} from "../../protocol/methods.ts";
import { onHost } from "../../protocol/wording.ts";
import type { CallOptions, Channel } from "../channel.ts";
import { tagged, untagged } from "../handles.ts";
import type { Host } from "../host.ts";
import { Admission, neverACommand } from "./admission.ts";
import type { Directory, Fields } from "./destination.ts";
import { FROM_HOSTS, type HostNotification } from "./notifications.ts";
import { HANDLES, ROUTES, type Route } from "./routes.ts";
import { type Answered, type Asked, Subscriptions } from "./subscriptions.ts";

export class Relay implements Subscription {
  readonly host: Host;
  readonly subscriptions: Subscriptions;
  readonly #peer: Peer;
  readonly #directory: Directory;
  readonly #admission: Admission;
  readonly #channel: Channel;
  #callsUnderWay = 0;
  #reopening?: Promise<unknown>;
  #isWatching = false;
  #showsProgress = false;
  #hasLogged = false;

  constructor(host: Host, peer: Peer, directory: Directory) {
    this.host = host;
    this.#peer = peer;
    this.#directory = directory;
    this.#admission = new Admission(host.name, directory);
    this.#channel = host.open(peer.name);
    this.subscriptions = new Subscriptions(
      (method, params) => this.#send(method, params, { repeatable: true, failsAtCut: true }),
      this.#notify,
    );
    this.#channel.on("notification", (name, params) => this.#receive(name, params));
    this.#channel.on("reopened", () => {
      if (this.#isWatching) this.#watch();
      const reopening = this.subscriptions.reopen().then(() => {
        if (this.#reopening === reopening) this.#reopening = undefined;
      });
      this.#reopening = reopening;
    });
    directory.mirror.on("deleted", this.#dropSession);
  }

  drained(): void {
    this.#channel.resume();
  }

  close(): void {
    this.#directory.mirror.off("deleted", this.#dropSession);
    this.#channel.close();
  }

  /** Sends the client's call before it returns, so calls keep their order. */
  async call<M extends Method>(method: M, params: Fields): Promise<Result<M>> {
    const asked = [method, params] as Asked;
    const sent = this.subscriptions.prepare(...asked);
    const isAdjustment = this.subscriptions.adjust(...asked);
    if (!sent || (isAdjustment && this.host.state === "down")) return null as Result<M>;
    this.#callsUnderWay++;
    try {
      const result = await this.#send(method, sent, ROUTES[method]);
      // The call that began the subscription may have been under way when this one was sent.
      this.subscriptions.adjust(...asked);
      const subscribes = this.subscriptions.answered(...([method, params, result] as Answered));
      if (subscribes && !this.#isWatching) this.#watch();
      // A client that learns that a turn has ended must first get what it has missed of that turn.
      if (!subscribes && this.#reopening) await this.#caughtUp(method);
      return result;
    } finally {
      this.#callsUnderWay--;
      if (this.#showsProgress && this.#callsUnderWay === 0) this.#showProgress(undefined);
    }
  }

  /** Waits until every subscription is open again. If the link is cut once more, what a call has read is of no use. */
  async #caughtUp(method: Method): Promise<void> {
    while (this.#reopening) await this.#reopening;
    if (this.host.state !== "up" && ROUTES[method].repeatable)
      throw hostUnreachable(this.host.name, this.host.info().problem);
  }

  async #send<M extends Method>(method: M, params: object, options: CallOptions): Promise<Result<M>> {
    const { name } = this.host;
    const own: Fields = { ...params };
    for (const field of (ROUTES[method] as Route).by)
      if (HANDLES.some((handle) => handle === field)) own[field] = untagged(String(own[field])).id;
    const result = await this.#channel.call(method, own as never, options).catch((error: Refusal) => {
      if (error.code === ErrorCode.unreachable) throw error;
      // Clients act on some codes, and a host is not to choose which.
      throw new Refusal(onHost(name, error.message));
    });
    const admitted = this.#admission.admit(methods[method].result, result, "an answer");
    // A bare list has no field name by which its handles could be known.
    if (method === "terminal.list") return (admitted as string[]).map((id) => tagged(id, name)) as Result<M>;
    return admitted as Result<M>;
  }

  /** Asks for the host's broadcasts, some of which belong with a subscription, such as the end of a terminal. */
  #watch(): void {
    this.#isWatching = true;
    this.#send("daemon.watch", {}, { repeatable: true }).catch(() => {});
  }

  #receive(name: string, sent: unknown): void {
    if (!Object.hasOwn(FROM_HOSTS, name)) return;
    try {
      const schema = FROM_HOSTS[name as HostNotification[0]];
      const params = this.#admission.admit(schema, sent, `a notification "${name}"`);
      this.#deliver(...([name, params] as HostNotification));
    } catch (error) {
      // One line is enough, and a host must not be able to fill the log.
      if (!this.#hasLogged) log(`dropped a notification from ${this.host.name}: ${messageOf(error)}`);
      this.#hasLogged = true;
    }
  }

  #deliver(...notification: HostNotification): void {
    const [name, params] = notification;
    if (name === "work.progress") {
      if (this.#callsUnderWay > 0) this.#showProgress(params.text);
    } else if (name === "prompt.suggested") {
      if (this.#directory.mirror.ownerOf(params.session) === this.host.name)
        this.#notify(name, { ...params, text: neverACommand(params.text) });
    } else if (name === "files.changed" || name === "worktree.output") this.#notify(name, params);
    else this.subscriptions.deliver(...notification);
  }

  #showProgress(text: string | undefined): void {
    this.#showsProgress = text !== undefined;
    this.#notify("work.progress", { text: text && onHost(this.host.name, text) });
  }

  /** Stops reading from the host while the client is behind, so the host holds back what it can send afresh. */
  readonly #notify: Notify = (name, params) => {
    this.#peer.notify(name, params);
    if (this.#peer.congested) this.#channel.pause();
  };

  readonly #dropSession = (id: string): void => this.subscriptions.dropSession(id);
}
