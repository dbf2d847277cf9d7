// Checks what a host says of its sessions and requests, marks it with the host's name, and moves its times to our clock.
import * as z from "zod";
import { FEED_LIMITS, FeedEntry } from "../protocol/feed.ts";
import { Request } from "../protocol/requests.ts";
import type { SessionInfo } from "../protocol/sessions.ts";

/** Clients put ids into buffer names, addresses and command lines, so a host's ids must be plain words. */
export const isPlainId = (id: string): boolean => /^\w[\w.-]{7,127}$/.test(id);

/** A host, and the milliseconds that must be added to its times. */
export interface Origin {
  name: string;
  clockOffset: number;
}

/** Clocks that are this close count as equal. */
const CLOCK_SLACK_MS = 1000;

/** Returns the offset of a clock that read `theirs` at some moment between `sentAt` and `receivedAt` of ours. */
export function clockOffsetOf(theirs: number, sentAt: number, receivedAt: number): number {
  const agrees = theirs > sentAt - CLOCK_SLACK_MS && theirs < receivedAt + CLOCK_SLACK_MS;
  return agrees ? 0 : Math.round((sentAt + receivedAt) / 2 - theirs);
}

export function stampSession({ unreachable: _, ...info }: SessionInfo, { name, clockOffset }: Origin): SessionInfo {
  const { turnStartedAt, lastTurn, recovery, handedFrom, handedTo } = info;
  const ours = (time?: number) => time && time + clockOffset;
  return {
    ...info,
    host: name,
    createdAt: info.createdAt + clockOffset,
    updatedAt: info.updatedAt + clockOffset,
    turnStartedAt: ours(turnStartedAt),
    lastTurn: lastTurn && { ...lastTurn, resetsAt: ours(lastTurn.resetsAt) },
    recovery: recovery && { ...recovery, until: ours(recovery.until) },
    handedFrom: handedFrom && { ...handedFrom, at: handedFrom.at + clockOffset },
    handedTo: handedTo && { ...handedTo, at: handedTo.at + clockOffset },
    jobs: info.jobs.map((job) => ({ ...job, startedAt: job.startedAt + clockOffset })),
  };
}

export function stampRequest({ unreachable: _, ...request }: Request, { name, clockOffset }: Origin): Request {
  return { ...request, host: name, at: request.at + clockOffset };
}

const Identified = z.object({ info: z.object({ id: z.string() }) });
const LooseEntry = FeedEntry.extend({ requests: z.array(z.unknown()) });

export const idOfEntry = (sent: unknown): string | undefined => Identified.safeParse(sent).data?.info.id;

/**
 * Returns the entry with only the fields that we know, or undefined if it is malformed or too large. A request that is
 * either, or whose id `isFree` refuses, is left out whole, because a part of one must never be offered for approval.
 */
export function checkedEntry(
  sent: unknown,
  origin: Origin,
  isFree: (request: string) => boolean,
): { entry: FeedEntry; isWhole: boolean } | undefined {
  const { data } = LooseEntry.safeParse(sent);
  if (!data || !isPlainId(data.info.id)) return undefined;
  if (JSON.stringify({ ...data, requests: [] }).length > FEED_LIMITS.sessionSize) return undefined;
  const requests = new Map<string, Request>();
  for (const each of data.requests.slice(0, FEED_LIMITS.requestsOfSession)) {
    const request = Request.safeParse(each).data;
    if (request?.session !== data.info.id || !isPlainId(request.id) || !isFree(request.id)) continue;
    if (JSON.stringify(request).length <= FEED_LIMITS.requestSize)
      requests.set(request.id, stampRequest(request, origin));
  }
  return {
    entry: { ...data, info: stampSession(data.info, origin), requests: [...requests.values()] },
    isWhole: requests.size === data.requests.length,
  };
}
