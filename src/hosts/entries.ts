// Checks what a host says of its sessions and requests, marks it with the host's name, and moves its times to our clock.
import * as z from "zod";
import { FEED_LIMITS, FeedEntry } from "../protocol/feed.ts";
import { Request } from "../protocol/requests.ts";
import type { SessionInfo } from "../protocol/sessions.ts";
import { withSummary } from "../protocol/wording.ts";
import { tagged } from "./handles.ts";

/** Clients put ids into buffer names, addresses and command lines, so a host's ids must be plain words. */
export const isPlainId = (id: string): boolean => /^\w[\w.-]{7,127}$/.test(id);

/**
 * Parse what a host sends with this option. Otherwise zod lists every fault, and for 300 KB of empty objects that
 * stalls the daemon for seconds. The option is the one that zod's own `validate` uses, and its types leave it out.
 */
export const TO_FIRST_FAULT = { abortEarly: true } as z.core.ParseContext<z.core.$ZodIssue>;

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

/** A date later than this is not one that every client can format. */
const LAST_TIME = Date.UTC(9999, 0);

/** Returns what our clock read at a host's `time`. */
export function ourTime(time: number, { clockOffset }: Pick<Origin, "clockOffset">): number {
  return Math.min(Math.max(Math.round(time + clockOffset), 0), LAST_TIME);
}

/** Clients draw these texts as a part of one row, and count on them to have no line breaks. */
const inOneRow = (text: string) => text.replaceAll(/\p{Cc}/gu, " ");

export function stampSession({ unreachable: _, ...info }: SessionInfo, origin: Origin): SessionInfo {
  const { name, turnStartedAt, recovery, handedFrom, handedTo } = info;
  const ours = (time?: number) => time && ourTime(time, origin);
  const lastTurn = info.lastTurn && { ...info.lastTurn, resetsAt: ours(info.lastTurn.resetsAt) };
  return {
    ...info,
    host: origin.name,
    name: name && inOneRow(name),
    title: inOneRow(info.title),
    createdAt: ourTime(info.createdAt, origin),
    updatedAt: ourTime(info.updatedAt, origin),
    turnStartedAt: ours(turnStartedAt),
    lastTurn,
    // The host's summary has times in its own zone.
    recovery: recovery && lastTurn && withSummary({ ...recovery, until: ours(recovery.until) }, lastTurn),
    handedFrom: handedFrom && { ...handedFrom, at: ourTime(handedFrom.at, origin) },
    handedTo: handedTo && { ...handedTo, at: ourTime(handedTo.at, origin) },
    jobs: info.jobs.map((job) => ({ ...job, startedAt: ourTime(job.startedAt, origin) })),
    queue: info.queue.map((item) => ({
      ...item,
      attachments: item.attachments.map((image) => ({ ...image, blob: tagged(image.blob, origin.name) })),
    })),
    // An address on the host's loopback would lead to whatever listens on ours.
    ports: info.ports.map((port) => ({ ...port, url: "" })),
  };
}

/** `buffer` is dropped, because it is about an editor on the host. */
export function stampRequest({ unreachable: _, buffer: __, ...request }: Request, origin: Origin): Request {
  return { ...request, host: origin.name, at: ourTime(request.at, origin) };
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
  const { data } = LooseEntry.safeParse(sent, TO_FIRST_FAULT);
  if (!data || !isPlainId(data.info.id)) return undefined;
  if (JSON.stringify({ ...data, requests: [] }).length > FEED_LIMITS.sessionSize) return undefined;
  const requests = new Map<string, Request>();
  for (const each of data.requests.slice(0, FEED_LIMITS.requestsOfSession)) {
    const request = Request.safeParse(each, TO_FIRST_FAULT).data;
    if (request?.session !== data.info.id || !isPlainId(request.id) || !isFree(request.id)) continue;
    if (JSON.stringify(request).length <= FEED_LIMITS.requestSize)
      requests.set(request.id, stampRequest(request, origin));
  }
  return {
    entry: { ...data, info: stampSession(data.info, origin), requests: [...requests.values()] },
    isWhole: requests.size === data.requests.length,
  };
}
