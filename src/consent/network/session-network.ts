// Gives each session its private network when something first needs it, and keeps that in step with the session's rules.
import { randomUUID } from "node:crypto";
import type { Socket } from "node:net";
import { commandLineOf, statOf } from "../../platform/procfs.ts";
import { messageOf, Refusal } from "../../protocol/errors.ts";
import { splitPort } from "../../protocol/network-hosts.ts";
import { LOOPBACK_HOSTS } from "../../sandbox/network/host-rules.ts";
import { PrivateNetwork } from "../../sandbox/network/private-network.ts";
import { portsOfOthers } from "../../sandbox/network/tcp-table.ts";
import type { Sandbox } from "../../sandbox/sandbox.ts";
import type { Session } from "../../sessions/session.ts";
import type { Sessions } from "../../sessions/sessions.ts";
import { Jobs } from "../../terminals/jobs/jobs.ts";
import { type ConsentRecords, Permissions } from "../permissions.ts";
import { subjectOf } from "../rules.ts";
import { type Caller, HostConsent } from "./host-consent.ts";

/** The value for a confinement's `privateNetwork`, or the reason why this system has no such network. */
export type Joined = { entry: string[] } | { missing: string };

export class SessionNetwork {
  readonly jobs: Jobs;
  readonly #session: Session;
  readonly #permissions: Permissions;
  readonly #hosts: HostConsent;
  #network: Promise<PrivateNetwork | { missing: string }> | undefined;

  constructor(session: Session, records: ConsentRecords) {
    this.#session = session;
    this.#permissions = new Permissions(session, records);
    this.#hosts = new HostConsent(session, this.#permissions);
    this.jobs = new Jobs(session, async () => (await this.#started())?.namespace);
  }

  /** Starts the private network if it is not running, and resolves with the way into it. */
  async join(sandbox: Sandbox): Promise<Joined> {
    this.#network ??= this.#create(sandbox);
    const network = await this.#network;
    if ("missing" in network) return network;
    await this.applyRules();
    return { entry: network.entry };
  }

  /** Returns the words to put before a command, by which its connections and background jobs are known to be its own. */
  mark(call: string, command: string, keepsOutput: boolean): string[] {
    this.#hosts.commandStarts();
    return this.jobs.mark(call, command, keepsOutput);
  }

  /** Returns what the model has not been told yet about refused connections. */
  takeNews(): string {
    return this.#hosts.takeNews();
  }

  /** Opens the ports of the user's loopback that the rules now name, and closes the others. */
  async applyRules(): Promise<void> {
    const network = await this.#started();
    if (!network) return;
    const rules = this.#permissions.allowances().map(({ rule }) => rule);
    const hosts = rules.flatMap((rule) => subjectOf(rule, "host") ?? []);
    const ports = hosts.map(splitPort).flatMap(({ host, port }) => (LOOPBACK_HOSTS.includes(host) ? [port] : []));
    const wantsAll = ports.includes(undefined);
    await network.mirror([...ports.filter((port) => port !== undefined), ...(wantsAll ? await portsOfOthers() : [])]);
  }

  turnStarts(): void {
    this.#hosts.commandStarts();
    void this.applyRules();
  }

  async close(): Promise<void> {
    await this.jobs.close();
    (await this.#started())?.close();
  }

  async #started(): Promise<PrivateNetwork | undefined> {
    const network = await this.#network;
    return network instanceof PrivateNetwork ? network : undefined;
  }

  async #create({ bubblewrap }: Sandbox): Promise<PrivateNetwork | { missing: string }> {
    try {
      if (!bubblewrap) throw new Error("only Linux has network namespaces");
      const network: PrivateNetwork = await PrivateNetwork.create(bubblewrap, (destination, client) =>
        this.#hosts.route(destination, () => this.#callerBehind(network, client)),
      );
      return network;
    } catch (error) {
      const missing = messageOf(error);
      const effect = "Commands share no loopback, and get either the whole network or none.";
      this.#session.addNotice("warning", `This session has no private network: ${missing}. ${effect}`);
      return { missing };
    }
  }

  async #callerBehind(network: PrivateNetwork, client: Socket): Promise<Caller> {
    const pid = await network.processBehind(client);
    if (!pid) {
      if (!client.readable) throw new Refusal("The program that connected has gone.");
      return { key: randomUUID(), command: "a program that could not be identified", isWaiting: () => client.readable };
    }
    const { mark = `${pid} ${statOf(pid)?.start}`, text = commandLineOf(pid) } = this.jobs.commandOf(pid) ?? {};
    return { key: mark, command: text, isWaiting: () => statOf(pid) !== undefined };
  }
}

/** Holds each session's network, from its first use until the session's processes are ended. */
export class SessionNetworks {
  readonly #records: ConsentRecords;
  readonly #bySession = new Map<string, SessionNetwork>();

  constructor(sessions: Sessions, records: ConsentRecords) {
    this.#records = records;
    sessions.on("turnStarted", ({ id }) => this.#bySession.get(id)?.turnStarts());
    sessions.on("callEnded", ({ id }, call) => this.#bySession.get(id)?.jobs.callEnded(call));
    sessions.on("turnEnded", (session) => {
      const network = this.#bySession.get(session.id);
      const news = network?.takeNews();
      if (news) session.tellModel(news);
      network?.jobs.callEnded();
      void network?.applyRules();
    });
    sessions.on("processesEnded", ({ id }) => {
      void this.#bySession.get(id)?.close();
      this.#bySession.delete(id);
    });
    records.grants.on("changed", () => {
      for (const network of this.#bySession.values()) void network.applyRules();
    });
  }

  of(session: Session): SessionNetwork {
    const network = this.#bySession.get(session.id) ?? new SessionNetwork(session, this.#records);
    this.#bySession.set(session.id, network);
    return network;
  }
}
