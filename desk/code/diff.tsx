// Shows two texts side by side or as one, with remarks under their lines.
import { Fragment, type ReactNode, useState } from "react";
import type { Difference } from "../../src/protocol/files.ts";
import type { Side } from "../../src/protocol/review.ts";
import { counted } from "../../src/protocol/wording.ts";
import { useCall } from "../daemon/use-call.ts";
import { Problem } from "../ui/empty.tsx";
import { diffRows, type Row } from "./diff-rows.ts";
import { type NewRemark, type Remark, useLineRemarks } from "./line-remarks.tsx";
import { usePage } from "./output.tsx";
import { holds, LineNumber, type Lines } from "./selection.tsx";
import { Styled } from "./styled.tsx";

interface Props {
  path: string;
  before: string;
  after: string;
  /** The differences to show, if they are known already. */
  hunks?: Difference[];
  /** This is shown until the daemon has compared the texts, and also if it cannot. */
  fallback?: ReactNode;
  split?: boolean;
  remarks: Remark[];
  newRemark: NewRemark;
  actionsOf?(change: Difference): ReactNode;
}

export function Diff({
  path,
  before,
  after,
  hunks,
  split = false,
  remarks,
  newRemark,
  actionsOf,
  fallback,
}: Props): ReactNode {
  const [unfolded, setUnfolded] = useState<Lines[]>([]);
  const { shown, isCurrent, drafts, handlers, renderEnding } = useLineRemarks(before, after, remarks, newRemark);
  const { data, error } = useCall("code.compare", { ...shown, language: path });
  const pinned = [...remarks, ...drafts];
  const isShown = (old: number, now: number) =>
    unfolded.some((lines) => holds(lines, "after", now)) ||
    pinned.some(({ side, last }) => last === (side === "before" ? old : now));
  const rows = data ? diffRows((isCurrent && hunks) || data.changes, data.after.length, split, isShown) : [];
  const [limit, more] = usePage(rows.length);
  if (!data)
    return (
      <>
        <Problem text={error} />
        {fallback}
      </>
    );
  const firstChanged = rows.find((row) => row.kind === "lines" && row.changed);

  function renderHalf(row: Row & { kind: "lines" }, side: Side): ReactNode {
    const line = row[side];
    const look = !line ? "blank" : !row.changed ? "" : side === "before" ? "removed" : "added";
    return (
      <div className={`half ${look}${drafts.some((draft) => holds(draft, side, line)) ? " chosen" : ""}`}>
        {!split && side === "after" && <span className="number spare" data-line={row.before} />}
        <LineNumber side={side} line={line} isEntry={row === firstChanged} />
        {!split && side === "before" && <span className="number spare" />}
        <code>{line && <Styled line={data?.[side][line - 1]} isChanged={row.changed} />}</code>
      </div>
    );
  }

  function renderRow(row: Row): ReactNode {
    if (row.kind === "fold") {
      const lines: Lines = { side: "after", first: row.after, last: row.after + row.count - 1 };
      return (
        <button key={row.after} type="button" className="fold" onClick={() => setUnfolded([...unfolded, lines])}>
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
              {renderHalf(row, "before")}
              {renderHalf(row, "after")}
            </>
          ) : (
            renderHalf(row, row.after ? "after" : "before")
          )}
        </div>
        {renderEnding(({ side, last }) => row[side] === last)}
      </Fragment>
    );
  }

  return (
    <div className="diff" {...handlers}>
      {rows.slice(0, limit).map(renderRow)}
      {more}
    </div>
  );
}
