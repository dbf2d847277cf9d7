// Shows patches and command output in a way that stays quick however long they are.
import { memo, type ReactNode, useState } from "react";
import stripAnsi from "strip-ansi";
import { counted } from "../../src/protocol/wording.ts";
import { withMarks } from "./invisible.ts";
import { numbered } from "./styled.tsx";

const PAGE_ROWS = 1000;
const CHUNK_ROWS = 200;
const MAX_ROW_LENGTH = 10_000;

export function usePage(total: number): [limit: number, more: ReactNode] {
  const [limit, setLimit] = useState(PAGE_ROWS);
  const more = total > limit && (
    <button type="button" className="fold" onClick={() => setLimit(limit * 4)}>
      {counted(total - limit, "more line")}
    </button>
  );
  return [limit, more];
}

/** Strips colours from a row and cuts a very long one. A row that was redrawn, as a progress bar is, keeps its last state. */
function readable(row: string): string {
  const plain = stripAnsi(row.slice(row.lastIndexOf("\r") + 1));
  return plain.length > MAX_ROW_LENGTH ? `${plain.slice(0, MAX_ROW_LENGTH)}…` : plain;
}

/** The browser lays a chunk out only when it comes into view, and until then goes by its number of rows. */
const Chunk = memo(({ text }: { text: string }) => {
  const rows = text.split("\n");
  return <div style={{ containIntrinsicHeight: `auto ${rows.length}lh` }}>{`${rows.map(readable).join("\n")}\n`}</div>;
});

/** Shows all of `text`, or with `tail` only that many of its last rows. A row keeps its place as the text grows. */
export function Output({ text, tail = Infinity }: { text: string; tail?: number }): ReactNode {
  const rows = text.trimEnd().split(/\r?\n/).slice(-tail);
  const chunks = Array.from({ length: Math.ceil(rows.length / CHUNK_ROWS) }, (_, index) =>
    rows.slice(index * CHUNK_ROWS, (index + 1) * CHUNK_ROWS).join("\n"),
  );
  return (
    text.trim() && (
      <pre className={chunks.length > 1 ? "output long-output" : "output"}>
        {numbered(chunks).map(([number, chunk]) => (
          <Chunk key={number} text={chunk} />
        ))}
      </pre>
    )
  );
}

function kindOfRow(row: string, next = ""): string {
  if (/^(@@|diff |index |\+\+\+ )/.test(row) || (row.startsWith("--- ") && next.startsWith("+++ "))) return "heading";
  return row.startsWith("+") ? "added" : row.startsWith("-") ? "removed" : "";
}

export function Patch({ text }: { text: string }): ReactNode {
  const all = text.replace(/\n$/, "").split("\n");
  const isOneFile = all.filter((row) => row.startsWith("+++ ")).length === 1 && !text.startsWith("diff ");
  const rows = isOneFile ? all.slice(all.findIndex((row) => row.startsWith("+++ ")) + 1) : all;
  const [limit, more] = usePage(rows.length);
  return (
    <>
      <pre className="patch">
        {numbered(rows.slice(0, limit)).map(([number, row]) => (
          <div key={number} className={kindOfRow(row, rows[number])}>
            {withMarks(row.replace(/\r$/, "") || " ", /^[+-]/.test(row) ? "all" : "controls")}
          </div>
        ))}
      </pre>
      {more}
    </>
  );
}

export function Counts({ added, removed }: { added: number; removed: number }): ReactNode {
  return (
    <small className="counts">
      <span className="is-Added">+{added}</span> <span className="is-Removed">-{removed}</span>
    </small>
  );
}
