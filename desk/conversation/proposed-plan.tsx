// Shows a proposed plan as Markdown, on whose paragraphs and list items the user can leave notes.
import { decodeHTMLStrict } from "entities/decode";
import { Lexer, type MarkedToken, type Token } from "marked";
import { Fragment, type ReactNode, useMemo } from "react";
import { hasInvisible, withMarks } from "../code/invisible.ts";
import { useLineRemarks } from "../code/line-remarks.tsx";
import { MarkdownToken } from "../code/markdown.tsx";
import { LineNumber } from "../code/selection.tsx";
import { useLineNotes } from "./line-notes.tsx";
import type { ProposalProps } from "./proposal-diff.tsx";

/** A part of the plan that is rendered as a whole, with the lines of the source that it comes from. */
interface Passage {
  source: string;
  /** This is absent if rendering would hide some of the source, which is then shown as it was written. */
  token?: MarkedToken;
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

/** Returns the text that a reader sees of a rendered token. A code block's language shows as its colours. */
function shownText(token: MarkedToken): string {
  const all = (tokens: Token[]) => (tokens as MarkedToken[]).map(shownText).join("");
  if (token.type === "def") return "";
  if (token.type === "list") return all(token.items);
  if (token.type === "table") return all([token.header, ...token.rows].flat().flatMap(({ tokens }) => tokens));
  if (token.type === "code") return `${/^\w{0,12}/.exec(token.lang ?? "")?.[0]}\n${token.text}`;
  if ("tokens" in token && token.tokens) return all(token.tokens);
  return token.type === "text" ? decodeHTMLStrict(token.text) : token.raw;
}

const lettersOf = (text: string): string => text.replaceAll(/^[ \t>]*\d+[.)] |[^\p{L}\p{N}]/gmu, "");

function rendersWhole(token: MarkedToken, source: string): boolean {
  const hasTarget = token.type !== "code" && /\][(:]/.test(source);
  return !hasTarget && !hasInvisible(source) && lettersOf(source) === lettersOf(shownText(token));
}

/** Every character of the plan is in a passage, even what the parser drops, such as a link that is defined twice. */
function passagesOf(markdown: string): Passage[] {
  const text = markdown.replaceAll("\r\n", "\n");
  const lineAt = (offset: number) => text.slice(0, offset).split("\n").length;
  const passages: Passage[] = [];
  let end = 0;
  function addUpTo(to: number, token?: MarkedToken): void {
    const source = text.slice(end, to).replace(/^[ \t\n]*\n/, "");
    if (/[^ \t\n]/.test(source))
      passages.push({
        source,
        token: token && rendersWhole(token, source) ? token : undefined,
        first: lineAt(to - source.length),
        last: lineAt(to - source.length + source.trimEnd().length),
      });
    end = to;
  }
  for (const token of (Lexer.lex(text) as MarkedToken[]).flatMap(splitList)) {
    const raw = token.raw.replace(/(?<![ \t\n])[ \t\n]+$/, "");
    const start = text.indexOf(raw, end);
    if (!raw || start < 0) continue;
    addUpTo(start);
    addUpTo(start + raw.length, token);
  }
  addUpTo(text.length);
  return passages;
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
        {passages.map(({ source, token, first, last }, index) => (
          <Fragment key={first}>
            <div className={`row${drafts.some((each) => each.first <= last && each.last >= first) ? " chosen" : ""}`}>
              <LineNumber side="after" line={first} last={last} isEntry={index === 0} />
              {token ? <MarkdownToken token={token} /> : <div className="markdown verbatim">{withMarks(source)}</div>}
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
