// Patches and command output, cut to a length that a page can lay out.
import { type ReactNode, useState } from "react";
import stripAnsi from "strip-ansi";
import { counted } from "../../src/protocol/wording.ts";
import { numbered } from "./styled.tsx";

const PAGE_ROWS = 1000;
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

/** The end of it, or with `tail` that many rows alone. Of a line that was redrawn, the last drawing stays. */
export function Output({ text, tail }: { text: string; tail?: number }): ReactNode {
  const rows = text.trimEnd().split(/\r?\n/);
  const [limit, more] = usePage(rows.length);
  const shown = rows.slice(-(tail ?? limit)).map((row) => stripAnsi(row.slice(row.lastIndexOf("\r") + 1)));
  const cut = shown.map((row) => (row.length > MAX_ROW_LENGTH ? `${row.slice(0, MAX_ROW_LENGTH)}…` : row));
  return (
    text.trim() && (
      <>
        {!tail && more}
        <pre className="output">{cut.join("\n")}</pre>
      </>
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
            {row || " "}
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
