// Shows a file's lines with marks for uncommitted changes and perhaps their blame, and lets the user ask the agent about some of them.
import { MessageSquareQuote } from "lucide-react";
import { memo, type ReactNode, useEffect, useMemo, useRef } from "react";
import type { BlamedLines } from "../../../src/protocol/changes.ts";
import type { Difference, FileContent } from "../../../src/protocol/files.ts";
import type { Line } from "../../../src/protocol/history.ts";
import { fenced } from "../../../src/protocol/wording.ts";
import { describeLines, holds, LineNumber, useLineChoice } from "../../code/selection.tsx";
import { numbered, Styled } from "../../code/styled.tsx";
import { addToDraft } from "../../state/drafts.ts";
import { baseName, select } from "../../state/sessions.ts";

function marksOf(changes: Difference[]): Map<number, string> {
  const marks = new Map<number, string>();
  for (const { before, after } of changes) {
    if (after.count === 0) marks.set(Math.max(1, after.start - 1), "deleted");
    for (let line = after.start; line < after.start + after.count; line++)
      marks.set(line, before.count ? "modified" : "added");
  }
  return marks;
}

/** Names the turn that wrote a line, and opens it. The label is drawn by the style sheet, so that it is never copied. */
function Author({ range, number }: { range: BlamedLines; number: number }): ReactNode {
  const { session, turn, agent, prompt, at = 0, uncertain, rewound, start } = range;
  if (!session || !turn) return <span className="author" />;
  const label = `${agent} turn ${turn}${uncertain ? "?" : ""} · ${prompt}`;
  const doubts = `${uncertain ? ", uncertain" : ""}${rewound ? ", since rewound" : ""}`;
  return (
    <button
      type="button"
      className="author"
      aria-label={label}
      data-label={number === start ? label : ""}
      tabIndex={number === start ? 0 : -1}
      title={`Turn ${turn} of session ${session.slice(0, 8)}, ${new Date(at).toLocaleString()}${doubts}\n${prompt}`}
      onClick={() => select(session, rewound ? undefined : { turn })}
    />
  );
}

interface RowProps {
  number: number;
  line: Line;
  mark?: string;
  blame?: BlamedLines;
  isChosen: boolean;
}

const Row = memo(({ number, line, mark, blame, isChosen }: RowProps) => (
  <div className={isChosen ? "chosen" : ""} data-row={number} data-mark={mark}>
    {blame && <Author range={blame} number={number} />}
    <LineNumber side="after" line={number} isEntry={number === 1} />
    <code>
      <Styled line={line} />
    </code>
  </div>
));

const rowOf = (node?: Node | null) =>
  Number((node instanceof Element ? node : node?.parentElement)?.closest<HTMLElement>("[data-row]")?.dataset.row);

interface Props {
  session: string;
  file: FileContent;
  blame?: BlamedLines[];
  line?: number;
  onLine(line: number): void;
}

export function Code({ session, file: { path, lines, changes }, blame, line, onLine }: Props): ReactNode {
  const [chosen, choose, handlers] = useLineChoice();
  const marks = useMemo(() => marksOf(changes), [changes]);
  const authors = useMemo(() => blame?.flatMap((range) => Array(range.end - range.start + 1).fill(range)), [blame]);
  const element = useRef<HTMLDivElement>(null);

  useEffect(
    () => element.current?.querySelector(`[data-row="${line}"]`)?.scrollIntoView({ block: "center" }) && undefined,
    [line],
  );
  useEffect(() => onLine(chosen?.first ?? line ?? 1), [onLine, chosen, line]);
  useEffect(() => {
    function takeSelection(): void {
      const selection = getSelection();
      if (!selection || selection.isCollapsed || !element.current?.contains(selection.anchorNode)) return;
      const { startContainer, endContainer, endOffset } = selection.getRangeAt(0);
      const [first, end] = [rowOf(startContainer), rowOf(endContainer)];
      if (first && end) choose({ side: "after", first, last: Math.max(first, endOffset === 0 ? end - 1 : end) });
    }
    document.addEventListener("selectionchange", takeSelection);
    return () => document.removeEventListener("selectionchange", takeSelection);
  }, [choose]);

  function ask(first: number, last: number): void {
    const snippet = lines
      .slice(first - 1, last)
      .map(({ text }) => text)
      .join("\n");
    const language = /\.(\w+)$/.exec(baseName(path))?.[1];
    addToDraft(session, `${path}:${first === last ? first : `${first}-${last}`}\n${fenced(snippet, language)}\n`);
    choose(undefined);
  }

  return (
    <>
      <div className="scroll source" ref={element} {...handlers}>
        {numbered(lines).map(([number, each]) => (
          <Row
            key={number}
            number={number}
            line={each}
            mark={marks.get(number)}
            blame={authors?.[number - 1]}
            isChosen={holds(chosen, "after", number) || (!chosen && number === line)}
          />
        ))}
        {lines.length === 0 && <p className="dim">The file is empty.</p>}
      </div>
      {chosen && (
        <button type="button" className="primary floating" onClick={() => ask(chosen.first, chosen.last)}>
          <MessageSquareQuote />
          Ask about {describeLines(chosen)}
        </button>
      )}
    </>
  );
}
