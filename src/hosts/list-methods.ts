// Adds the hosts' sessions, requests and matches to lists and notifications, for the clients that know of hosts.
import * as z from "zod";
import type { CheckedParams, Router } from "../protocol/methods.ts";
import { Match } from "../protocol/search.ts";
import { SessionInfo } from "../protocol/sessions.ts";
import { isInList } from "../sessions/sessions.ts";
import type { Channel } from "./channel.ts";
import { plainLine } from "./diagnosis.ts";
import { TO_FIRST_FAULT } from "./entries.ts";
import type { Feeds } from "./feeds.ts";
import type { Mirror } from "./mirror.ts";
import { describeSilent } from "./notices.ts";

/** A search asks a host for at most this many sessions that the mirror lacks. */
const MAX_FETCHED_SESSIONS = 100;
const MAX_SNIPPET_CHARACTERS = 1000;

async function searchHost(
  mirror: Mirror,
  channel: Channel,
  host: string,
  { text, limit }: CheckedParams<"search.query">,
): Promise<Match[]> {
  const sent = await channel.call("search.query", { text, limit }, { repeatable: true });
  const matches = z.array(Match).max(limit).parse(sent, TO_FIRST_FAULT);
  // A match can be opened only if the mirror knows whose session it is in.
  const unknown = new Set(matches.map(({ session }) => session).filter((session) => !mirror.ownerOf(session)));
  await Promise.allSettled(
    [...unknown].slice(0, MAX_FETCHED_SESSIONS).map(async (session) => {
      const info = await channel.call("sessions.get", { session }, { repeatable: true });
      mirror.admitSession(host, SessionInfo.parse(info, TO_FIRST_FAULT));
    }),
  );
  return matches
    .filter(({ session }) => mirror.ownerOf(session) === host)
    .map((match) => ({
      ...match,
      host,
      snippet: plainLine(match.snippet, MAX_SNIPPET_CHARACTERS),
      at: mirror.ourTime(host, match.at),
    }));
}

/** Call this after the local lists have their handlers. */
export function serveHostLists(router: Router, feeds: Feeds): void {
  const { mirror } = feeds;
  mirror.on("changed", (info) => router.broadcastRemote("session.changed", info));
  mirror.on("opened", (request) => router.broadcastRemote("request.opened", request));
  mirror.on("closed", ({ id, session }) => router.broadcastRemote("request.closed", { id, session }));
  mirror.on("deleted", (session) => router.broadcastRemote("session.deleted", { session }));

  router.handle("overview.folders", ({ host }) => {
    const sessions = mirror.entries().flatMap(({ info }) => (info.host === host ? info : []));
    const latestFirst = sessions.sort((a, b) => b.updatedAt - a.updatedAt);
    const folders = latestFirst.flatMap(
      ({ worktree, roots: [root] }) => worktree?.origin ?? (root?.available ? root.path : []),
    );
    return [...new Set(folders)];
  });

  router.handle("overview.hosts", async ({ withOlder }) => {
    await mirror.firstContact();
    return mirror.notices(withOlder);
  });

  /** Answers at once when it can, so that no notification overtakes a list that is older than it. */
  function merged<T>(local: () => T[] | Promise<T[]>, remote: () => T[], order: (a: T, b: T) => number) {
    const merge = (here: T[]) => [...here, ...remote()].sort(order);
    function list(): T[] | Promise<T[]> {
      const here = local();
      return here instanceof Promise ? here.then(merge) : merge(here);
    }
    return mirror.caughtUp()?.then(list) ?? list();
  }

  router.wrap("sessions.list", ({ cwd, archived }, peer, local) => {
    if (cwd !== undefined || !peer.knowsHosts) return local();
    feeds.refresh(true);
    const remote = () =>
      mirror
        .entries()
        .flatMap(({ info, details: { overlaps } }) => (isInList(info, archived) ? { ...info, overlaps } : []));
    return merged<SessionInfo>(local, remote, (a, b) => b.updatedAt - a.updatedAt);
  });

  router.wrap("requests.list", (_, peer, local) =>
    peer.knowsHosts
      ? merged(
          local,
          () => mirror.requests(),
          (a, b) => a.at - b.at,
        )
      : local(),
  );

  router.wrap("search.query", async (query, peer, local) => {
    if (!peer.knowsHosts) return local();
    const searching = local();
    const asking = feeds.askAll((channel, host) => searchHost(mirror, channel, host, query), searching);
    const [here, { answers, silent }] = await Promise.all([searching, asking]);
    if (silent.length > 0)
      peer.notify("search.incomplete", { hosts: silent.map(({ host }) => host), text: describeSilent(silent) });
    return [...here, ...answers.flatMap(({ answer }) => answer)]
      .sort((a, b) => Number(a.scattered ?? false) - Number(b.scattered ?? false) || b.at - a.at)
      .slice(0, query.limit);
  });
}
