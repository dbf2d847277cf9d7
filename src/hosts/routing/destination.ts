// Works out from a call's parameters which machine it is for.
import { Refusal } from "../../protocol/errors.ts";
import type { Source } from "../../protocol/review.ts";
import { untagged } from "../handles.ts";
import type { Mirror } from "../mirror.ts";
import type { Reference } from "./routes.ts";

export type Fields = Record<string, unknown>;

export interface Destination {
  /** It is undefined for this machine. */
  host?: string;
  /** The remote session that the call is about, if it names one. */
  session?: string;
  /** The parameters, with the whole id in place of each start of a remote one. */
  params: Fields;
}

export interface Directory {
  mirror: Mirror;
  /** Lists the ids of this machine's races and of their entries. */
  localRaceIds(): string[];
}

const NOUNS: Partial<Record<Reference, string>> = { host: "folder", source: "session", sessions: "session" };

export const placeName = (host?: string): string => host ?? "this machine";

/** Returns the sessions that a review's source names, whether it is an object or the words of `awb review`. */
function sessionsOf(source: Source | string[]): string[] {
  if (!Array.isArray(source))
    return source.kind === "session" ? [source.session] : source.kind === "between" ? [source.from, source.to] : [];
  return source[0] === "session" ? source.slice(1, 2) : source[0] === "between" ? source.slice(1, 3) : [];
}

/** Returns the ids, or starts of ids, by which a call names sessions. */
export function sessionsNamed(by: Reference[], params: Fields): string[] {
  return by.flatMap((name) => {
    if (params[name] === undefined) return [];
    if (name === "source") return sessionsOf(params[name] as Source);
    return name === "session" || name === "sessions" ? (params[name] as string | string[]) : [];
  });
}

/** A race is named by a start of its own id or of an entry's. As with sessions, a whole local id always wins. */
function hostOfRace({ mirror, localRaceIds }: Directory, prefix: string): string | undefined {
  const fits = (id: string) => id.startsWith(prefix);
  const local = localRaceIds().filter(fits);
  if (local.includes(prefix)) return undefined;
  const hosts = mirror
    .entries()
    .flatMap(({ info }) => (info.race && [info.id, info.race.id].some(fits) ? info.host : []));
  const places = [...new Set([...local.map(() => undefined), ...hosts])];
  if (places.length > 1)
    throw new Refusal(`"${prefix}" fits races on ${places.map(placeName).join(" and ")}. Give more of the id.`);
  return places[0];
}

/** Finds the one machine that the parameters in `by` name, and refuses if they name several. */
export function destinationOf(directory: Directory, by: Reference[], given: Fields): Destination {
  const { mirror } = directory;
  const destination: Destination = { params: given };
  let first: Reference | undefined;

  function note(name: Reference, host: string | undefined): void {
    if (first && host !== destination.host) {
      const [one, other] = [first, name].map((each) => NOUNS[each] ?? each);
      const places = `One ${one} is on ${placeName(destination.host)}, and the ${one === other ? "other" : other} is`;
      throw new Refusal(`${places} ${host ? `on ${host}` : "not"}. Both must be on the same machine.`);
    }
    [first, destination.host] = [name, host];
  }

  for (const name of by) {
    const value = given[name] as string | undefined;
    if (value === undefined) continue;
    if (name === "host") note(name, value);
    else if (name === "race") note(name, hostOfRace(directory, value));
    else if (name === "session" || name === "request") {
      const found = name === "session" ? mirror.findSession(value) : mirror.findRequest(value);
      note(name, found?.host);
      if (found) destination.params = { ...destination.params, [name]: found.id };
      if (name === "session") destination.session ??= found?.id;
    } else if (name === "source" || name === "sessions") {
      for (const found of sessionsNamed([name], given).map((prefix) => mirror.findSession(prefix))) {
        note(name, found?.host);
        destination.session ??= found?.id;
      }
    } else note(name, untagged(value).host);
  }
  return destination;
}
