// Decides about each connection that leaves a session's private network, and asks the user about a new host.
import { lookup } from "node:dns/promises";
import { isIP } from "node:net";
import { networkInterfaces } from "node:os";
import { statOf } from "../../platform/procfs.ts";
import { Refusal } from "../../protocol/errors.ts";
import { type Destination, HOST_GROUP_NAMES, normalHostName } from "../../protocol/hosts.ts";
import {
  type AddressKind,
  covers,
  kindOfAddress,
  usableAddresses,
  withoutBrackets,
} from "../../sandbox/network/host-rules.ts";
import { type Route, upstreamFor } from "../../sandbox/network/proxy.ts";
import type { Session } from "../../sessions/session.ts";
import { headline } from "../../transcript/lines.ts";
import { notesOf } from "../feedback.ts";
import type { Permissions } from "../permissions.ts";
import { type Need, subjectOf } from "../rules.ts";

/** How often an open request checks that some process still waits for it. */
const WAITERS_MS = 250;
/** One command can have this many requests open. Its connections to further hosts are refused meanwhile. */
const MAX_OPEN_REQUESTS = 8;

const PLACES: Record<Exclude<AddressKind, "public">, string> = {
  loopback: "on your own machine",
  private: "on a private network",
  "link-local": "link-local, where a cloud machine keeps its credentials",
};

/** Who makes a connection. An answer of "once" holds for all connections with the same `key`. */
export interface Caller {
  key: string;
  command: string;
  pid?: number;
}

/** A question about one caller and destination. It resolves with the reason for a refusal, or undefined if allowed. */
interface Question {
  refusal: Promise<string | undefined>;
  waiters: Set<number | undefined>;
  isOpen: boolean;
}

const ownAddresses = () => Object.values(networkInterfaces()).flatMap((all = []) => all.map(({ address }) => address));

function lifts(rule: string, destination: Destination): boolean {
  const granted = subjectOf(rule, "host");
  return rule === "network" || (granted !== undefined && covers(granted, destination));
}

/** `via` is the allowed name that has led to this address. */
function needOfHost(destination: Destination, via?: string): Need {
  const { host, port } = destination;
  const address = host === "localhost" ? "127.0.0.1" : withoutBrackets(host);
  const kind = isIP(address) ? kindOfAddress(address, ownAddresses()) : "public";
  const group = HOST_GROUP_NAMES.find((name) => covers(name, destination));
  const rule = kind === "public" ? `host:${host}` : `host:${host}:${port}`;
  const reason =
    kind === "public"
      ? `${host} has not been allowed.${group ? ` It is in the group ${group}.` : ""}`
      : `${via ? `${via} leads to ${host}, which` : host} is ${PLACES[kind]}.`;
  const isLiftedBy = (held: string) => lifts(held, destination);
  return { reason, changes: true, flagged: kind !== "public", isLiftedBy, session: rule, project: rule };
}

export class HostConsent {
  readonly #session: Session;
  readonly #permissions: Permissions;
  /** The questions that are open or answered, by their caller's key and then by destination. */
  readonly #questions = new Map<string, Map<string, Question>>();
  /** The destinations that a rule has allowed since the last command began. Each is logged once. */
  readonly #logged = new Set<string>();
  readonly #untold = new Set<string>();

  constructor(session: Session, permissions: Permissions) {
    this.#session = session;
    this.#permissions = permissions;
  }

  /** Resolves with the way to a destination, or throws a `Refusal`. A name is looked up only after it has been allowed. */
  async route(destination: Destination, findCaller: () => Promise<Caller>): Promise<Route> {
    const { host, port } = destination;
    await this.#permit(destination, findCaller);
    const upstream = upstreamFor(destination, this.#session.env);
    if (upstream) return { upstream };
    if (host === "localhost") return { addresses: ["127.0.0.1", "::1"] };
    if (isIP(withoutBrackets(host))) return { addresses: [withoutBrackets(host)] };

    const addresses = (await lookup(host, { all: true })).map(({ address }) => address);
    const at = (address: string) => ({ host: normalHostName(address) ?? address, port });
    const usable = usableAddresses(addresses, (address) => this.#isGranted(at(address)), ownAddresses());
    if (usable.length > 0) return { addresses: usable };
    await this.#permit(at(addresses[0] as string), findCaller, host);
    return { addresses: addresses.slice(0, 1) };
  }

  /** Has the next connection to each destination logged again. */
  commandStarts(): void {
    this.#logged.clear();
  }

  /** Returns what the model has not been told yet about refused connections and the user's notes. */
  takeNews(): string {
    const news = [...this.#untold].slice(0, MAX_OPEN_REQUESTS).join("\n");
    this.#untold.clear();
    return news;
  }

  #isGranted(destination: Destination): boolean {
    return this.#permissions.allowances().some(({ rule }) => lifts(rule, destination));
  }

  async #permit(destination: Destination, findCaller: () => Promise<Caller>, via?: string): Promise<void> {
    const name = `${destination.host}:${destination.port}`;
    const isGranted = this.#isGranted(destination);
    if (isGranted && this.#logged.has(name)) return;

    const caller = await findCaller();
    const questions = this.#questions.get(caller.key) ?? new Map<string, Question>();
    this.#questions.set(caller.key, questions);
    // A grant that was made since an earlier answer takes its place.
    if (isGranted && !questions.get(name)?.isOpen) questions.delete(name);
    const question = questions.get(name) ?? this.#decide(name, needOfHost(destination, via), caller, questions);
    question?.waiters.add(caller.pid);
    const refusal = await question?.refusal;
    if (refusal === undefined) return;
    const remedy = `If the task needs that host, ask the user to run: awb grant --host ${name}`;
    const message = `The sandbox refused the connection to ${name}: ${refusal}\n${remedy}`;
    this.#untold.add(message);
    throw new Refusal(message);
  }

  /** Returns undefined if a rule allows the connection. */
  #decide(name: string, need: Need, caller: Caller, questions: Map<string, Question>): Question | undefined {
    const subject = `Connect to ${name} for ${caller.command}`;
    const refused = (why: string) => ({ refusal: Promise.resolve(why), waiters: new Set<number>(), isOpen: false });
    try {
      if (this.#logged.has(name) && this.#permissions.allowances().some(({ rule }) => need.isLiftedBy?.(rule)))
        return undefined;
      if (this.#permissions.unmet(subject, [need], "").length === 0) return void this.#logged.add(name);
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      questions.set(name, refused("the user has made this session read-only."));
      return questions.get(name);
    }
    if ([...questions.values()].filter(({ isOpen }) => isOpen).length >= MAX_OPEN_REQUESTS)
      return refused(`${MAX_OPEN_REQUESTS} other hosts already wait for the user's answer.`);

    const waiters = new Set<number | undefined>();
    const refusal = this.#ask(name, subject, need, caller, waiters).then((answer) => {
      question.isOpen = false;
      // Only an answer for this one command is kept. A grant can be revoked, and an unanswered request is made again.
      if (!answer?.isKept) questions.delete(name);
      return answer ? answer.refusal : "the user did not answer in time.";
    });
    const question: Question = { refusal, waiters, isOpen: true };
    questions.set(name, question);
    return question;
  }

  async #ask(name: string, subject: string, need: Need, { command }: Caller, waiters: Question["waiters"]) {
    const session = this.#session;
    const unwanted = new AbortController();
    let isGranted = false;
    const wasGranted = this.#permissions.allowances().some(({ rule }) => need.isLiftedBy?.(rule));
    const watch = setInterval(() => {
      // The answer to another request, or `awb grant`, may cover this one too.
      isGranted = !wasGranted && this.#permissions.allowances().some(({ rule }) => need.isLiftedBy?.(rule));
      if (isGranted || ![...waiters].some((pid) => pid && statOf(pid))) unwanted.abort();
    }, WAITERS_MS);
    const answer = await this.#permissions
      .ask(subject, [need], {
        request: {
          session: session.id,
          kind: "host",
          title: `Connect to ${name} for ${headline(command, 80)}`,
          detail: command,
          host: name,
        },
        signal: unwanted.signal,
        carryOut: (given) => {
          const notes = notesOf(given);
          if (given.allow && notes) this.#untold.add(`The user allowed ${name}, with a note:\n${notes}`);
          // As with every request, a denial with no note ends the turn.
          if (!given.allow && !notes && session.isActive) queueMicrotask(() => void session.abort("rejected"));
          const refusal = given.allow ? undefined : `the user denied it${notes ? `, with a note:\n${notes}` : "."}`;
          return { refusal, isKept: !given.allow || given.scope === "once" };
        },
      })
      .finally(() => clearInterval(watch));
    return answer ?? (isGranted ? { refusal: undefined, isKept: false } : undefined);
  }
}
