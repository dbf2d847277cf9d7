// Shows a proposed plan as Markdown, on whose paragraphs and list items the user can leave notes.
import { Lexer, type MarkedToken } from "marked";
import { Fragment, type ReactNode, useMemo } from "react";
import { useLineRemarks } from "../code/line-remarks.tsx";
import { MarkdownToken } from "../code/markdown.tsx";
import { LineNumber } from "../code/selection.tsx";
import { useLineNotes } from "./line-notes.tsx";
import type { ProposalProps } from "./proposal-diff.tsx";

/** A part of the plan that is rendered as a whole, with the lines of the source that it comes from. */
interface Passage {
  token: MarkedToken;
  first: number;
  last: number;
}

function splitList(token: MarkedToken): MarkedToken[] {
  if (token.type !== "list") return [token];
  return token.items.map((item, index) => ({
    ...token,
    raw: item.raw,
    items: [item],
    start: Number(token.start) + index,
  }));
}

function passagesOf(markdown: string): Passage[] {
  const text = markdown.replaceAll("\r\n", "\n");
  const lineAt = (offset: number) => text.slice(0, offset).split("\n").length;
  let end = 0;
  return (Lexer.lex(text) as MarkedToken[]).flatMap(splitList).flatMap((token) => {
    const source = token.raw.trim();
    const start = Math.max(end, text.indexOf(source, end));
    end = start + source.length;
    return source && token.type !== "def" ? { token, first: lineAt(start), last: lineAt(end) } : [];
  });
}

export function ProposedPlan({ request, proposal, change }: ProposalProps): ReactNode {
  const { remarks, newRemark } = useLineNotes(request, proposal);
  const { shown, drafts, handlers, renderEnding } = useLineRemarks("", proposal.after, remarks, newRemark);
  const passages = useMemo(() => passagesOf(shown.after), [shown.after]);
  const indexOf = (line: number) =>
    Math.max(
      0,
      passages.findLastIndex(({ first }) => first <= line),
    );
  return (
    <>
      <div className="proposal proposed-plan" {...handlers}>
        {passages.map(({ token, first, last }, index) => (
          <Fragment key={first}>
            <div className={`row${drafts.some((each) => each.first <= last && each.last >= first) ? " chosen" : ""}`}>
              <LineNumber side="after" line={first} last={last} isEntry={index === 0} />
              <MarkdownToken token={token} />
            </div>
            {renderEnding((remark) => indexOf(remark.last) === index)}
          </Fragment>
        ))}
      </div>
      <small>
        Choose a line's number to leave a note.{" "}
        <button type="button" className="link" onClick={change}>
          Change the plan
        </button>
      </small>
    </>
  );
}
