import type { ReactNode } from "react";
import type { Line } from "../../src/protocol/history.ts";
import { withMarks } from "./invisible.ts";

const [encoder, decoder] = [new TextEncoder(), new TextDecoder("utf-8", { ignoreBOM: true })];

/** Invisible characters are marked, and on a line that `isChanged`, so are unusual and trailing spaces. */
export function Styled({ line, isChanged }: { line?: Line; isChanged?: boolean }): ReactNode {
  if (!line) return null;
  const text = line.text.replace(/\r$/, "");
  const body = isChanged ? text.trimEnd() : text;
  const bytes = encoder.encode(body);
  const part = (from: number, to?: number) =>
    withMarks(decoder.decode(bytes.subarray(from, to)), isChanged ? "inner" : "controls");
  const pieces: ReactNode[] = [];
  let at = 0;
  for (const [from, to, style] of line.spans ?? []) {
    pieces.push(
      part(at, from),
      <span key={from} className={`is-${style}`}>
        {part(from, to)}
      </span>,
    );
    at = to;
  }
  return [...pieces, part(at), withMarks(text.slice(body.length))];
}

/** Pairs each item with its number, from 1, as a key for lists whose items have no id. */
export function numbered<T>(items: readonly T[]): [number: number, item: T][] {
  return items.map((item, index) => [index + 1, item]);
}
