// Shows two texts side by side or as one, with remarks under their lines.
import { Fragment, type ReactNode, useMemo, useState } from "react";
import type { Difference } from "../../src/protocol/files.ts";
import type { Side } from "../../src/protocol/review.ts";
import { counted } from "../../src/protocol/wording.ts";
import { useCall } from "../daemon/use-call.ts";
import { type LineDraft, lineDrafts, locateDraft, quoteLines, storeDraft } from "../state/line-drafts.ts";
import { useStored } from "../state/stored.ts";
import { Problem } from "../ui/empty.tsx";
import { diffRows, type Row } from "./diff-rows.ts";
import { usePage } from "./output.tsx";
import { RemarkFields } from "./remark-form.tsx";
import { describeLines, holds, LineNumber, type Lines, useLineChoice } from "./selection.tsx";
import { Styled } from "./styled.tsx";

interface Remark {
  id: string;
  side: Side;
  last: number;
  content: ReactNode;
}

/** Describes the form that opens under the lines which the user chooses. */
interface NewRemark {
  /** Unsent remarks are kept in `lineDrafts` under this id. */
  id: string;
  /** What a remark is called, such as "Comment". */
  noun: string;
  action: string;
  /** `sideText` is the whole text of the lines' side, as the user sees it. */
  save(text: string, lines: Lines, sideText: string): unknown;
}

interface Props {
  path: string;
  before: string;
  after: string;
  /** This is shown until the daemon has compared the texts, and also if it cannot. */
  fallback?: ReactNode;
  split?: boolean;
  remarks: Remark[];
  newRemark: NewRemark;
  actionsOf?(change: Difference): ReactNode;
}

type ShownDraft = LineDraft & { outdated?: boolean };

const rowsOf = (text: string) => text.replace(/\n$/, "").split("\n");

/** Returns the items that end on one of a row's two lines. */
function endingAt<T extends { side: Side; last: number }>(items: T[], lines: Partial<Record<Side, number>>): T[] {
  return items.filter(({ side, last }) => lines[side] === last);
}

export function Diff({
  path,
  before,
  after,
  split = false,
  remarks,
  newRemark,
  actionsOf,
  fallback,
}: Props): ReactNode {
  const [unfolded, setUnfolded] = useState<Lines[]>([]);
  // The active draft is the one that was last chosen or typed in. It is shown even while it has no text.
  const [active, setActive] = useState<ShownDraft>();
  // The lines must not move under a remark that is being written, so newer texts wait until no draft is active.
  const [shown, setShown] = useState({ before, after });
  const isCurrent = shown.before === before && shown.after === after;
  if (!isCurrent && !active) setShown({ before, after });
  const texts = useMemo(() => ({ before: rowsOf(shown.before), after: rowsOf(shown.after) }), [shown]);
  const stored = useStored(lineDrafts, newRemark.id);
  const located = useMemo(() => stored.map((draft) => locateDraft(draft, texts[draft.side])), [stored, texts]);
  const drafts: ShownDraft[] = [...located.filter(({ key }) => key !== active?.key), ...(active ? [active] : [])];
  drafts.sort((a, b) => a.key.localeCompare(b.key));

  function activate(draft: ShownDraft): void {
    setActive(draft);
    storeDraft(newRemark.id, draft);
  }

  const [, choose, handlers] = useLineChoice((lines, isExtended) => {
    if (!lines) return setActive(undefined);
    const { side, first, last } = lines;
    const place = { side, first, last, ...quoteLines(texts[side], first, last), outdated: false };
    if (isExtended && active) activate({ ...active, ...place });
    else
      setActive(located.find((draft) => holds(draft, side, first)) ?? { key: crypto.randomUUID(), text: "", ...place });
  });

  const { data, error } = useCall("code.compare", { ...shown, language: path });
  const pinned = [...remarks, ...drafts];
  const isShown = (old: number, now: number) =>
    unfolded.some((lines) => holds(lines, "after", now)) || endingAt(pinned, { before: old, after: now }).length > 0;
  const rows = data ? diffRows(data.changes, data.after.length, split, isShown) : [];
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
        <code>{line && <Styled line={data?.[side][line - 1]} />}</code>
      </div>
    );
  }

  function renderDraft(draft: ShownDraft): ReactNode {
    const { key, side, first, last, text, quote, outdated } = draft;
    function close(): void {
      storeDraft(newRemark.id, { ...draft, text: "" });
      setActive((current) => (current?.key === key ? undefined : current));
      if (key === active?.key) choose(undefined);
    }
    return (
      <div key={key} className={`remark${key === active?.key ? " composing" : ""}`}>
        {outdated && (
          <>
            <small className="is-Warning">The lines that you began this on have changed. They were:</small>
            <pre className="output">{quote.join("\n")}</pre>
          </>
        )}
        <RemarkFields
          label={`${newRemark.noun} on ${describeLines(draft)}`}
          action={newRemark.action}
          text={text}
          setText={(typed) => {
            if (key !== active?.key) choose(draft);
            activate({ ...draft, text: typed });
          }}
          cancel={close}
          submit={async () => {
            await newRemark.save(text, { side, first, last }, shown[side]);
            close();
          }}
        />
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
        {endingAt(remarks, row).map(({ id, content }) => (
          <div key={id} className="remark">
            {content}
          </div>
        ))}
        {endingAt(drafts, row).map(renderDraft)}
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
