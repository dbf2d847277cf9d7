import type { ReactNode } from "react";
import type { Line } from "../../src/protocol/history.ts";

const [encoder, decoder] = [new TextEncoder(), new TextDecoder("utf-8", { ignoreBOM: true })];

export function Styled({ line }: { line?: Line }): ReactNode {
  if (!line?.spans) return line?.text;
  const bytes = encoder.encode(line.text);
  const part = (from: number, to?: number) => decoder.decode(bytes.subarray(from, to));
  const pieces: ReactNode[] = [];
  let at = 0;
  for (const [from, to, style] of line.spans) {
    pieces.push(
      part(at, from),
      <span key={from} className={`is-${style}`}>
        {part(from, to)}
      </span>,
    );
    at = to;
  }
  return [...pieces, part(at)];
}

/** Pairs each item with its number, from 1, as a key for lists whose items have no id. */
export function numbered<T>(items: readonly T[]): [number: number, item: T][] {
  return items.map((item, index) => [index + 1, item]);
}
