// Serves search, and keeps its index up to date while nothing else goes on.
import { log } from "../../platform/log.ts";
import type { Router } from "../../protocol/methods.ts";
import type { Match, SearchNotifications } from "../../protocol/search.ts";
import type { Database } from "../../store/database.ts";
import type { Sessions } from "../sessions.ts";
import { type Candidate, folded, SearchIndex } from "./search-index.ts";
import { markdownSnippetOf, snippetOf } from "./snippet.ts";

const IDLE_MS = 10_000;
const PROGRESS_MS = 200;

export function serveSearch(router: Router, sessions: Sessions, db: Database): void {
  const index = new SearchIndex(db);
  // Indexing gives way to a running turn, even one whose session has not changed lately. Its end restarts the timer.
  const isStreaming = () => sessions.all().some((session) => session.isActive && session.info().status === "working");
  const idle = setTimeout(
    () => index.update({ until: isStreaming }).catch((error) => log("could not index", error)),
    IDLE_MS,
  );
  sessions.on("changed", () => idle.refresh());

  function matchOf({ session, block, text }: Candidate, at: number, word: string): Match {
    const { agent, name, title, cwd } = sessions.find(session).record;
    const { turn, id, kind } = block;
    return {
      session,
      turn,
      snippet: kind === "answer" || kind === "thinking" ? markdownSnippetOf(text, at, word) : snippetOf(text, at),
      block: id,
      kind,
      agent,
      title: name ?? title,
      cwd,
      at: block.at,
    };
  }

  async function find(words: string[], limit: number, except?: string): Promise<Match[]> {
    const matches: Match[] = [];
    for await (const candidate of limit > 0 ? index.candidates(words) : []) {
      const session = sessions.get(candidate.session);
      if (!session || session.record.background === "aside") continue;
      const text = folded(candidate.text);
      const places = words.map((word) => text.indexOf(word));
      if (places.includes(-1) || (except && text.includes(except))) continue;
      const first = Math.min(...places);
      if (matches.push(matchOf(candidate, first, words[places.indexOf(first)] ?? "")) === limit) break;
    }
    return matches.sort((a, b) => b.at - a.at);
  }

  router.handle("search.query", async ({ text, limit, launch }, peer) => {
    let toldAt = Date.now();
    function tell(progress: SearchNotifications["search.progress"]): void {
      if (Date.now() - toldAt < PROGRESS_MS) return;
      toldAt = Date.now();
      peer.notify("search.progress", progress);
    }
    if (launch) await sessions.importAll(launch, (done, total) => tell({ what: "sessions", done, total }));
    await index.update({ onProgress: (done, total) => tell({ what: "blocks", done, total }) });

    const phrase = folded(text);
    const words = phrase.split(/\s+/);
    const exact = await find([phrase], limit);
    const others = words.length > 1 ? await find(words, limit - exact.length, phrase) : [];
    return [...exact, ...others.map((match) => ({ ...match, scattered: true }))];
  });
}
