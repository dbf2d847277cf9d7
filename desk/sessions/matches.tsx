// Lists the places in conversations that fit the search.

import { type ReactNode, useEffect, useState } from "react";
import { on } from "../daemon/connection.ts";
import { useCall } from "../daemon/use-call.ts";
import { select, useSessions } from "../state/sessions.ts";
import { Problem } from "../ui/empty.tsx";
import { HostChip } from "./hosts.tsx";

const SEARCH_PAUSE_MS = 200;

function Snippet({ text, wanted }: { text: string; wanted: string }): ReactNode {
  const at = text.toLowerCase().indexOf(wanted.toLowerCase());
  const end = at + wanted.length;
  return (
    <span className="snippet">
      {at < 0 ? (
        text
      ) : (
        <>
          {text.slice(0, at)}
          <mark>{text.slice(at, end)}</mark>
          {text.slice(end)}
        </>
      )}
    </span>
  );
}

export function Matches({ typed }: { typed: string }): ReactNode {
  const [text, setText] = useState("");
  useEffect(() => {
    const timer = setTimeout(() => setText(typed), SEARCH_PAUSE_MS);
    return () => clearTimeout(timer);
  }, [typed]);
  const [missing, setMissing] = useState<{ query: string; text: string }>();
  // The search is made again whenever another set of hosts can answer.
  const states = useSessions(({ byId }) =>
    [...new Set(Object.values(byId).flatMap(({ host, unreachable }) => (unreachable ? [host] : [])))].sort().join(),
  );
  const { data, error } = useCall("search.query", text !== "" && { text, limit: 50 }, states);
  const query = `${states} ${text}`;
  useEffect(() => {
    setMissing(undefined);
    return on("search.incomplete", (notice) => setMissing({ query, text: notice.text }));
  }, [query]);
  return (
    <section aria-label="Matches">
      <header className="bar">
        <h2>In conversations</h2>
      </header>
      <Problem text={error} />
      {missing?.query === query && <p className="is-Warning">{missing.text}</p>}
      {!error && !data?.length && <p className="dim">{data ? "Nothing found." : "Searching…"}</p>}
      {data?.map(({ session, turn, block, title, snippet, host }) => (
        <button
          key={`${session} ${block}`}
          type="button"
          className="session"
          onClick={() => select(session, { turn, block, words: text })}
        >
          <Snippet text={snippet} wanted={text} />
          <small>
            <HostChip host={host} />
            <span className="clip">
              turn {turn} · {title}
            </span>
          </small>
        </button>
      ))}
    </section>
  );
}
