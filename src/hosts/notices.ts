// Words, for every front end, why a host's part of a list is outdated or missing.
import type { HostNotice } from "../protocol/overview.ts";

/** Why a host counts as unreachable until the first attempt to reach it is over. */
export const CONNECTING = "It has not answered yet.";

export interface MirrorState {
  name: string;
  unreachable?: string;
  /** Why the host is not mirrored at all, as a sentence. */
  refusal?: string;
  /** True if a session was malformed or too large. */
  hasUnreadable?: boolean;
  /** True if older sessions are beyond the limits. */
  hasOlder?: boolean;
}

/** A host that did not answer a question, with the reason. */
export interface Silence {
  host: string;
  why: string;
}

const withFullStop = (text: string) => text.replace(/\.?$/, ".");

export function noticeOf(state: MirrorState, sessions: number): HostNotice | undefined {
  const { name: host, refusal, unreachable, hasUnreadable, hasOlder } = state;
  if (refusal) return { host, text: refusal };
  const lastKnown = sessions > 0 ? " Its sessions are shown as they were last known." : "";
  if (unreachable === CONNECTING)
    return { host, state: "connecting", text: `${host} has not answered yet.${lastKnown}` };
  if (unreachable)
    return { host, state: "unreachable", text: `${host} is unreachable. ${withFullStop(unreachable)}${lastKnown}` };
  const remedy = `Run \`awb\` on ${host} to see them.`;
  if (hasUnreadable)
    return { host, text: `${host} has sessions or requests that are too large or unreadable here. ${remedy}` };
  return hasOlder ? { host, text: `${host} has older sessions that are not listed. ${remedy}` } : undefined;
}

export function describeSilent(silent: Silence[]): string {
  return silent.map(({ host, why }) => `${host} is left out: ${withFullStop(why)}`).join(" ");
}
