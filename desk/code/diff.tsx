// Two texts side by side or as one, with room for remarks under their lines.
import { Fragment, type ReactNode, useState } from "react";
import type { Difference } from "../../src/protocol/files.ts";
import type { Side } from "../../src/protocol/review.ts";
import { counted } from "../../src/protocol/wording.ts";
import { useCall } from "../daemon/use-call.ts";
import { Problem } from "../ui/empty.tsx";
import { diffRows, type Row } from "./diff-rows.ts";
import { usePage } from "./output.tsx";
import { holds, LineNumber, type Lines, useLineChoice } from "./selection.tsx";
import { Styled } from "./styled.tsx";

export interface Remark {
  id: string;
  side: Side;
  last: number;
  content: ReactNode;
}

interface Props {
  path: string;
  before: string;
  after: string;
  split?: boolean;
  remarks: Remark[];
  /** Shown under the lines that the user has chosen. `text` is their side as it is shown. */
  compose(lines: Lines, close: () => void, text: string): ReactNode;
  actionsOf?(change: Difference): ReactNode;
}

export function Diff({ path, before, after, split = false, remarks, compose, actionsOf }: Props): ReactNode {
  const [opened, setOpened] = useState<Lines[]>([]);
  const [chosen, choose, handlers] = useLineChoice();
  // The lines must not move under a remark that is being written.
  const [shown, setShown] = useState({ before, after });
  const isCurrent = shown.before === before && shown.after === after;
  if (!isCurrent && !chosen) setShown({ before, after });
  const { data, error } = useCall("code.compare", { ...shown, language: path });
  const remarksAt = (lines: Partial<Record<Side, number>>) => remarks.filter(({ side, last }) => lines[side] === last);
  const isShown = (old: number, now: number) =>
    opened.some((lines) => holds(lines, "after", now)) || remarksAt({ before: old, after: now }).length > 0;
  const rows = data ? diffRows(data.changes, data.after.length, split, isShown) : [];
  const [limit, more] = usePage(rows.length);
  if (!data) return <Problem text={error} />;
  const entry = rows.find((row) => row.kind === "lines" && row.changed);

  function half(row: Row & { kind: "lines" }, side: Side): ReactNode {
    const line = row[side];
    const look = !line ? "blank" : !row.changed ? "" : side === "before" ? "removed" : "added";
    return (
      <div className={`half ${look}${holds(chosen, side, line) ? " chosen" : ""}`}>
        {!split && side === "after" && <span className="number spare" data-line={row.before} />}
        <LineNumber side={side} line={line} isEntry={row === entry} />
        {!split && side === "before" && <span className="number spare" />}
        <code>{line && <Styled line={data?.[side][line - 1]} />}</code>
      </div>
    );
  }

  function render(row: Row): ReactNode {
    if (row.kind === "fold") {
      const open = () => setOpened([...opened, { side: "after", first: row.after, last: row.after + row.count - 1 }]);
      return (
        <button key={row.after} type="button" className="fold" onClick={open}>
          {counted(row.count, "unchanged line")}
        </button>
      );
    }
    return (
      <Fragment key={`${row.before} ${row.after}`}>
        {row.starts && isCurrent && actionsOf && <div className="hunk-actions">{actionsOf(row.starts)}</div>}
        <div className="row">
          {split ? (
            <>
              {half(row, "before")}
              {half(row, "after")}
            </>
          ) : (
            half(row, row.after ? "after" : "before")
          )}
        </div>
        {remarksAt(row).map(({ id, content }) => (
          <div key={id} className="remark">
            {content}
          </div>
        ))}
        {chosen && row[chosen.side] === chosen.last && (
          <div className="remark composing">{compose(chosen, () => choose(undefined), shown[chosen.side])}</div>
        )}
      </Fragment>
    );
  }

  return (
    <div className="diff" {...handlers}>
      {rows.slice(0, limit).map(render)}
      {more}
    </div>
  );
}
