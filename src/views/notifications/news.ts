// Words the news of sessions, and joins a burst of it.
import type { Banner } from "../../protocol/notifications.ts";
import { counted, onHost } from "../../protocol/wording.ts";
import { headline } from "../../transcript/lines.ts";

export interface News {
  event: "request" | "finished" | "failed";
  session: string;
  /** The other machine on which the session runs, and on which `cwd` is. */
  host?: string;
  /** The session's name, or else its title. */
  name: string;
  cwd: string;
  /** What is asked, why the work failed, or how the answer begins. */
  detail: string;
  /** The ids of the requests that this announces. */
  requests: string[];
}

const MAX_NAMED_SESSIONS = 5;
const VERBS = { request: "needs you", finished: "finished", failed: "failed" } as const;
const URGENCY: News["event"][] = ["request", "failed", "finished"];

/** Returns the first line of `text`, with nothing in it that could control a terminal or reorder the words around it. */
export function bannerText(text: string, length: number): string {
  return headline(text, length).replaceAll(/[\p{Cc}\p{Zl}\p{Zp}\p{Bidi_Control}]/gu, " ");
}

/** Returns one item for each session, the most urgent first. A session's requests are joined, and outrank its other news. */
export function joinBySession(burst: News[]): News[] {
  const byUrgency = burst.toSorted((a, b) => URGENCY.indexOf(a.event) - URGENCY.indexOf(b.event));
  return [...Map.groupBy(byUrgency, ({ session }) => session).values()].flatMap(([first, ...rest]) => {
    if (!first) return [];
    const requests = [first, ...rest].flatMap((news) => news.requests);
    const more = requests.length > 1 ? `, and ${counted(requests.length - 1, "more request")}` : "";
    return { ...first, requests, detail: first.detail + more };
  });
}

/** Says all of one item in a line, such as `Fix the total needs you: Edit sum.ts`. */
export function sentenceOf({ event, host, name, detail }: News): string {
  return `${onHost(host, name)} ${VERBS[event]}${detail && `: ${detail}`}`;
}

export function bannerOf(burst: News[]): Banner {
  const joined = joinBySession(burst);
  const [first] = joined;
  if (first && joined.length === 1) {
    const { event, host, name, detail, session } = first;
    const verb = VERBS[event].replace(/^./, (letter) => letter.toUpperCase());
    return { title: onHost(host, name), body: detail ? `${verb}: ${detail}` : verb, session };
  }
  const counts = [...Map.groupBy(joined, ({ event }) => event)].map(([event, { length }]) =>
    event === "request" && length > 1 ? `${length} need you` : `${length} ${VERBS[event]}`,
  );
  const others = joined.length - MAX_NAMED_SESSIONS;
  const rows = [...joined.slice(0, MAX_NAMED_SESSIONS).map(sentenceOf), ...(others > 0 ? [`and ${others} more`] : [])];
  return { title: `${joined.length} sessions: ${counts.join(", ")}`, body: rows.join("\n") };
}
