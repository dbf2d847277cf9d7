// Reads and writes one JSON value a line, as our socket and pi's RPC both do.

const LINE_FEED = 0x0a;

interface LineSink {
  line(text: string): void;
  /** Called when a line passes the size limit. That line is dropped. */
  overflow(): void;
}

/** Returns a function to feed chunks to. It splits on LF alone; `readline` also splits on U+2028, which JSON allows. */
export function splitLines(maxBytes: number, sink: LineSink): (chunk: Buffer) => void {
  let pieces: Buffer[] = [];
  let size = 0;

  function collect(piece: Buffer): void {
    if (size > maxBytes) return;
    size += piece.length;
    pieces.push(piece);
    if (size <= maxBytes) return;
    pieces = [];
    sink.overflow();
  }

  return (chunk) => {
    let start = 0;
    for (let end = chunk.indexOf(LINE_FEED); end >= 0; end = chunk.indexOf(LINE_FEED, start)) {
      collect(chunk.subarray(start, end));
      const line = Buffer.concat(pieces).toString();
      pieces = [];
      size = 0;
      start = end + 1;
      if (line) sink.line(line);
    }
    collect(chunk.subarray(start));
  };
}

export function toLine(value: unknown): string {
  const json = JSON.stringify(value);
  // Half a surrogate pair would make Neovim's decoder reject the whole message.
  if (!/\\ud[89a-f]/.test(json)) return `${json}\n`;
  return `${JSON.stringify(value, (_, item) => (typeof item === "string" ? item.toWellFormed() : item))}\n`;
}
