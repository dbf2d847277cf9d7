// Renders Markdown as elements. Nothing in it is ever taken for HTML, and no image is fetched.

import { decodeHTMLStrict } from "entities/decode";
import { Lexer, type MarkedToken, type Token, type Tokens } from "marked";
import { createContext, Fragment, memo, type ReactNode, useContext, useMemo, useRef } from "react";
import { isLoopback } from "../../src/protocol/loopback.ts";
import { useCall } from "../daemon/use-call.ts";
import { SessionScope, useHost } from "../state/scope.ts";
import { select, useSessions } from "../state/sessions.ts";
import { openTab } from "../state/tabs.ts";
import { Boundary } from "../ui/boundary.tsx";
import { CopyButton } from "../ui/copy.tsx";
import { numbered, Styled } from "./styled.tsx";

/** This many tokens at the end of a streaming answer may still change as more text arrives. */
const UNSETTLED_TOKENS = 3;
/** A long text is cut into groups of this many tokens, so that the browser can skip those that are out of sight. */
const GROUP_TOKENS = 60;

/** Inline code counts as a path only with a folder or a line number, since `a.b` alone is more often code. */
const FILE_REFERENCE = /^[\w./@-]*(\/[\w.@-]+\.[a-z]\w*(:\d+)?|\w\.[a-z]\w*:\d+)$/i;

export const OpenPath = createContext<(path: string, line?: number) => void>(() => {});

function browse(session: string, url: string): void {
  if (session !== useSessions.getState().current) select(session);
  openTab(session, { kind: "browser", url });
}

/** In what a remote session says, `localhost` is its host, so such a link opens in the Browser tab. */
function Link({ href, children }: { href: string; children: ReactNode }): ReactNode {
  const open = useContext(OpenPath);
  const [session, host] = [useContext(SessionScope), useHost()];
  const address = /^https?:/i.test(href) && URL.parse(href);
  if (host && address && isLoopback(address))
    return (
      <button type="button" className="link" title={`${href} on ${host}`} onClick={() => browse(session, address.href)}>
        {children}
      </button>
    );
  // A browser would take `http:/path` for an address of the desk itself, so the link gets the parsed one.
  if (address || /^mailto:/i.test(href))
    return (
      <a href={address ? address.href : href} title={href} target="_blank" rel="noreferrer">
        {children}
      </a>
    );
  const [, path, line] = /^([^:#]+)(?:(?::|#L)(\d+).*|#.*)?$/.exec(href) ?? [];
  if (!path) return children;
  const follow = () => open(path.replaceAll("%20", " "), Number(line) || undefined);
  return (
    <button type="button" className="link" title={href} onClick={follow}>
      {children}
    </button>
  );
}

function CodeBlock({ code: { text, lang = "" }, done }: { code: Tokens.Code; done: boolean }): ReactNode {
  const [language = ""] = lang.split(/\s/);
  const { data } = useCall("code.highlight", done && language !== "" && { text, language });
  const lines =
    data &&
    numbered(data).map(([number, line]) => (
      <Fragment key={number}>
        <Styled line={line} />
        {"\n"}
      </Fragment>
    ));
  return (
    <div className="code-block">
      <CopyButton label="Copy the code" text={text} />
      <pre>{lines ?? text}</pre>
    </div>
  );
}

function Table({ table: { header, rows } }: { table: Tokens.Table }): ReactNode {
  const cells = (row: Tokens.TableCell[], Cell: "th" | "td") =>
    numbered(row).map(([key, { align, tokens, text }]) => (
      <Cell
        key={key}
        className={/\S(\s+\S+){5}/.test(text) ? "prose" : undefined}
        style={{ textAlign: align ?? "left" }}
      >
        {all(tokens)}
      </Cell>
    ));
  return (
    <table>
      <thead>
        <tr>{cells(header, "th")}</tr>
      </thead>
      <tbody>
        {numbered(rows).map(([key, row]) => (
          <tr key={key}>{cells(row, "td")}</tr>
        ))}
      </tbody>
    </table>
  );
}

function element(token: MarkedToken, done: boolean): ReactNode {
  const inner = "tokens" in token && token.tokens && all(token.tokens, done);
  switch (token.type) {
    case "paragraph":
      return <p>{inner}</p>;
    case "heading": {
      const Heading = `h${Math.min(token.depth + 1, 6)}` as "h2";
      return <Heading>{inner}</Heading>;
    }
    case "blockquote":
      return <blockquote>{inner}</blockquote>;
    case "list":
      return token.ordered ? (
        <ol start={Number(token.start)}>{all(token.items, done)}</ol>
      ) : (
        <ul>{all(token.items, done)}</ul>
      );
    case "list_item":
      return <li className={token.task ? "task" : undefined}>{inner}</li>;
    case "checkbox":
      return token.checked ? "☑ " : "☐ ";
    case "code":
      return <CodeBlock code={token} done={done} />;
    case "table":
      return <Table table={token} />;
    case "hr":
      return <hr />;
    case "br":
      return <br />;
    case "strong":
      return <strong>{inner}</strong>;
    case "em":
      return <em>{inner}</em>;
    case "del":
      return <del>{inner}</del>;
    case "codespan":
      return FILE_REFERENCE.test(token.text) ? (
        <Link href={token.text}>
          <code>{token.text}</code>
        </Link>
      ) : (
        <code>{token.text}</code>
      );
    case "link":
      return <Link href={token.href}>{inner}</Link>;
    case "image":
      return <Link href={token.href}>[Image: {token.text || token.href}]</Link>;
    case "html":
      return token.block ? <p className="verbatim">{token.raw}</p> : token.raw;
    case "escape":
      return token.text;
    case "text":
      return inner || decodeHTMLStrict(token.text);
    default:
      return null;
  }
}

const Piece = memo(
  ({ token, done }: { token: Token; done: boolean }) => element(token as MarkedToken, done),
  (a, b) => a.done === b.done && (a.token === b.token || (a.token.raw === b.token.raw && !b.token.raw.includes("]"))),
);

function all(tokens: Token[], done = true): ReactNode[] {
  return numbered(tokens).map(([key, token]) => <Piece key={key} token={token} done={done || key < tokens.length} />);
}

/** While an answer streams, only its end is parsed again. */
function Parsed({ text, done }: { text: string; done: boolean }): ReactNode {
  const settled = useRef({ text: "", tokens: [] as Token[] });
  const tokens = useMemo(() => {
    const source = text.replaceAll("\r\n", "\n");
    // A finished text with link definitions is parsed whole, because a link may be defined far from its use.
    if ((done && /^ {0,3}\[.+\]:/m.test(source)) || !source.startsWith(settled.current.text)) return Lexer.lex(source);
    const { text: head, tokens: known } = settled.current;
    const fresh = Lexer.lex(source.slice(head.length));
    const settling = fresh.slice(0, -UNSETTLED_TOKENS);
    settled.current = { text: head + settling.map(({ raw }) => raw).join(""), tokens: [...known, ...settling] };
    return [...known, ...fresh];
  }, [text, done]);
  const pieces = all(tokens, done);
  const starts = Array.from({ length: Math.ceil(pieces.length / GROUP_TOKENS) }, (_, index) => index * GROUP_TOKENS);
  return (
    <div className="markdown">
      {starts.map((start) => (
        <div key={start} className="token-group">
          {pieces.slice(start, start + GROUP_TOKENS)}
        </div>
      ))}
    </div>
  );
}

export function Markdown({ text, done = true }: { text: string; done?: boolean }): ReactNode {
  return (
    <Boundary fallback={<p className="verbatim">{text}</p>}>
      <Parsed text={text} done={done} />
    </Boundary>
  );
}

/** Renders one block of a text that the caller has parsed. */
export function MarkdownToken({ token }: { token: MarkedToken }): ReactNode {
  return (
    <Boundary fallback={<p className="verbatim">{token.raw}</p>}>
      <div className="markdown">{element(token, true)}</div>
    </Boundary>
  );
}
