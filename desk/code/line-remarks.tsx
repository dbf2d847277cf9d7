// Lets the user choose lines of a text and write remarks on them. Diffs and plans share it.
import { type HTMLAttributes, type ReactNode, useMemo, useState } from "react";
import type { Side } from "../../src/protocol/review.ts";
import { type LineDraft, lineDrafts, locateDraft, quoteLines, rowsOf, storeDraft } from "../state/line-drafts.ts";
import { useStored } from "../state/stored.ts";
import { RemarkFields } from "./remark-form.tsx";
import { describeLines, holds, type Lines, useLineChoice } from "./selection.tsx";

export interface Remark {
  id: string;
  side: Side;
  last: number;
  content: ReactNode;
}

/** Describes the form that opens under the lines which the user chooses. */
export interface NewRemark {
  /** Unsent remarks are kept in `lineDrafts` under this id. */
  id: string;
  /** What a remark is called, such as "Comment". */
  noun: string;
  action: string;
  /** `sideText` is the whole text of the lines' side, as the user sees it. */
  save(text: string, lines: Lines, sideText: string): unknown;
}

type ShownDraft = LineDraft & { outdated?: boolean };

interface LineRemarks {
  /** The texts to show. They lag behind the given ones while a remark is being written. */
  shown: Record<Side, string>;
  isCurrent: boolean;
  drafts: LineDraft[];
  /** The handlers for the element around the line numbers. */
  handlers: HTMLAttributes<HTMLElement>;
  /** Renders the remarks and drafts whose last line passes `isHere`. */
  renderEnding(isHere: (end: Pick<Lines, "side" | "last">) => boolean): ReactNode;
}

export function useLineRemarks(before: string, after: string, remarks: Remark[], newRemark: NewRemark): LineRemarks {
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

  const renderEnding: LineRemarks["renderEnding"] = (isHere) => (
    <>
      {remarks.filter(isHere).map(({ id, content }) => (
        <div key={id} className="remark">
          {content}
        </div>
      ))}
      {drafts.filter(isHere).map(renderDraft)}
    </>
  );
  return { shown, isCurrent, drafts, handlers, renderEnding };
}
