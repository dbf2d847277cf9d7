// Colours fenced code. The daemon does this because Neovim ships parsers for few languages, and loading a syntax file
// stalls it.
import { createContext, Script } from "node:vm";
import { common, createLowlight } from "lowlight";
import type { Line } from "../protocol/history.ts";
import { type Piece, styled } from "./lines.ts";

const MAX_HIGHLIGHTED_CHARACTERS = 50_000;
/** Some grammars take seconds on long runs of words, so highlighting is given up after this long. */
const DEADLINE_MS = 400;
/** Code up to this length is always quick, so it is highlighted without the cost of a deadline. */
const SAFE_CHARACTERS = 2000;

const STYLE_OF_SCOPE: Record<string, string> = {
  "hljs-keyword": "Keyword",
  "hljs-selector-tag": "Keyword",
  "hljs-string": "String",
  "hljs-regexp": "String",
  "hljs-comment": "Comment",
  "hljs-number": "Constant",
  "hljs-literal": "Constant",
  "hljs-symbol": "Constant",
  "hljs-title": "Function",
  "hljs-section": "Function",
  "hljs-name": "Function",
  "hljs-type": "Type",
  "hljs-built_in": "Type",
  "hljs-attr": "Property",
  "hljs-attribute": "Property",
  "hljs-variable": "Property",
  "hljs-meta": "Meta",
  "hljs-addition": "Added",
  "hljs-deletion": "Removed",
};

type Lowlight = ReturnType<typeof createLowlight>;
type SyntaxNode = ReturnType<Lowlight["highlight"]>["children"][number];

let lowlight: Lowlight | undefined;

/** Only a script that runs in a context of `node:vm` can be given a timeout. */
let deadlineContext: object | undefined;

function parse(parser: Lowlight, language: string, code: string): SyntaxNode[] | undefined {
  const run = () => parser.highlight(language, code).children;
  if (code.length <= SAFE_CHARACTERS) return run();
  try {
    deadlineContext ??= createContext();
    return new Script("run()").runInContext(Object.assign(deadlineContext, { run }), { timeout: DEADLINE_MS });
  } catch {
    // The highlighter may have been stopped while it compiled a grammar, so the next call makes a new one.
    lowlight = undefined;
    return undefined;
  }
}

/** Returns a coloured line for each row, or nothing if the language is unknown or the code is too long. */
export function highlightCode(
  language: string,
  rows: string[],
  limit: number = MAX_HIGHLIGHTED_CHARACTERS,
): Line[] | undefined {
  const code = rows.join("\n");
  if (!language || rows.length === 0 || code.length > limit) return undefined;
  lowlight ??= createLowlight(common);
  const nodes = lowlight.registered(language) && parse(lowlight, language, code);
  if (!nodes) return undefined;

  const lines: Piece[][] = [[]];
  function visit(node: SyntaxNode, inherited?: string): void {
    if (node.type === "element") {
      const [scope = ""] = node.properties.className as string[];
      for (const child of node.children) visit(child, STYLE_OF_SCOPE[scope] ?? inherited);
    } else if (node.type === "text") {
      for (const [index, text] of node.value.split("\n").entries()) {
        if (index > 0) lines.push([]);
        lines.at(-1)?.push(inherited ? [text, inherited] : text);
      }
    }
  }
  for (const node of nodes) visit(node);
  return lines.map((pieces) => styled(pieces, { fill: "CodeBlock" }));
}
