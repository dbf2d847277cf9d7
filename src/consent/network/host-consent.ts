// Decides about each connection that leaves a session's private network, and asks the user about a new host.
import { lookup } from "node:dns/promises";
import { isIP } from "node:net";
import { networkInterfaces } from "node:os";
import { Refusal } from "../../protocol/errors.ts";
import { type Destination, HOST_GROUP_NAMES, normalHostName } from "../../protocol/network-hosts.ts";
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
/** A session can have this many requests about hosts open. Connections to further hosts are refused meanwhile. */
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
  /** Whether the program that connected is still there. */
  isWaiting(): boolean;
}

/** One caller's wish to reach one destination. */
interface Attempt {
  destination: Destination;
  need: Need;
  caller: Caller;
}

/** A question about one caller and destination, which all their connections share. */
interface Question {
  state: "open" | "allowed" | "refused";
  /** Resolves with the reason for a refusal, or undefined if the connection is allowed. */
  refusal: Promise<string | undefined>;
  waiters: Caller[];
}

interface Outcome {
  refusal: string | undefined;
  /** True for an answer that is about this one command. A grant is not kept here, because it can be revoked. */
  isKept: boolean;
}

const nameOf = ({ host, port }: Destination) => `${host}:${port}`;
const subjectOfAttempt = ({ destination, caller }: Attempt) =>
  `Connect to ${nameOf(destination)} for ${caller.command}`;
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
  /** The questions that are open or answered, by their caller's key and destination. */
  readonly #questions = new Map<string, Question>();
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

  /** The preset and mode are part of the key, because either can hold back a connection that a grant covers. */
  #keyInLog(destination: Destination): string {
    const { preset, mode } = this.#session.record;
    return `${preset} ${mode} ${nameOf(destination)}`;
  }

  #isAllowedAgain(destination: Destination): boolean {
    return this.#logged.has(this.#keyInLog(destination)) && this.#isGranted(destination);
  }

  async #permit(destination: Destination, findCaller: () => Promise<Caller>, via?: string): Promise<void> {
    if (this.#isAllowedAgain(destination)) return;
    const caller = await findCaller();
    // Another connection may have been logged while the caller was looked for.
    if (this.#isAllowedAgain(destination)) return;
    const name = nameOf(destination);
    const key = `${caller.key} ${name}`;
    let question = this.#questions.get(key);
    // A grant that was made since a refusal takes its place.
    if (!question || (question.state === "refused" && this.#isGranted(destination)))
      question = this.#decide(key, { destination, need: needOfHost(destination, via), caller });
    if (question.state === "open") question.waiters.push(caller);
    const refusal = await question.refusal;
    if (refusal === undefined) return;
    const remedy = `If the task needs that host, ask the user to run: awb grant --host ${name}`;
    const message = `The sandbox refused the connection to ${name}: ${refusal}\n${remedy}`;
    this.#untold.add(message);
    throw new Refusal(message);
  }

  #decide(key: string, attempt: Attempt): Question {
    const { destination, need } = attempt;
    const settled = (refusal?: string): Question => ({
      state: refusal ? "refused" : "allowed",
      refusal: Promise.resolve(refusal),
      waiters: [],
    });
    try {
      if (this.#permissions.unmet(subjectOfAttempt(attempt), [need], "").length === 0) {
        this.#logged.add(this.#keyInLog(destination));
        return settled();
      }
    } catch (error) {
      if (error instanceof Refusal) return settled("the user has made this session read-only.");
      throw error;
    }
    // A script that allows commands and names no host expects its turn to end without a request.
    const { allowedThisTurn, hostsAllowedThisTurn } = this.#session;
    if (allowedThisTurn.includes("shell") && hostsAllowedThisTurn.length === 0) {
      this.#permissions.log({ subject: subjectOfAttempt(attempt), outcome: "denied", rule: "--allow shell" });
      return settled("this turn was started with --allow shell, which allows no host.");
    }
    if ([...this.#questions.values()].filter(({ state }) => state === "open").length >= MAX_OPEN_REQUESTS)
      return settled(`${MAX_OPEN_REQUESTS} other connections already wait for the user's answer.`);

    const waiters: Caller[] = [];
    const refusal = this.#ask(attempt, waiters).then((outcome) => {
      question.state = outcome.refusal ? "refused" : "allowed";
      waiters.length = 0;
      if (!outcome.isKept) this.#questions.delete(key);
      return outcome.refusal;
    });
    const question: Question = { state: "open", refusal, waiters };
    this.#questions.set(key, question);
    return question;
  }

  async #ask(attempt: Attempt, waiters: Caller[]): Promise<Outcome> {
    const { destination, need, caller } = attempt;
    const [session, name] = [this.#session, nameOf(destination)];
    const unwanted = new AbortController();
    // The answer to another request, or `awb grant`, may cover this one too.
    const wasGranted = this.#isGranted(destination);
    const isNewlyGranted = () => !wasGranted && this.#isGranted(destination);
    const watch = setInterval(() => {
      if (isNewlyGranted() || !waiters.some(({ isWaiting }) => isWaiting())) unwanted.abort();
    }, WAITERS_MS);
    const outcome = await this.#permissions
      .ask(subjectOfAttempt(attempt), [need], {
        request: {
          session: session.id,
          kind: "host",
          title: `Connect to ${name} for ${headline(caller.command, 80)}`,
          detail: caller.command,
          destination: name,
        },
        signal: unwanted.signal,
        carryOut: (answer): Outcome => {
          const notes = notesOf(answer);
          if (answer.allow && notes) this.#untold.add(`The user allowed ${name}, with a note:\n${notes}`);
          // As with every request, a denial with no note ends the turn.
          if (!answer.allow && !notes && session.isActive) queueMicrotask(() => void session.abort("rejected"));
          const refusal = answer.allow ? undefined : `the user denied it${notes ? `, with a note:\n${notes}` : "."}`;
          return { refusal, isKept: !answer.allow || answer.scope === "once" };
        },
      })
      .finally(() => clearInterval(watch));
    if (outcome) return outcome;
    if (!isNewlyGranted()) return { refusal: "the user did not answer in time.", isKept: false };
    this.#permissions.log({ subject: subjectOfAttempt(attempt), outcome: "allowed", rule: "a grant made meanwhile" });
    return { refusal: undefined, isKept: false };
  }
}
