// Reads a terminal's rows as text with styles.
import type { IBufferCell, IBufferLine } from "@xterm/headless";
import type { Line, Span } from "../../protocol/history.ts";

const TAB_WIDTH = 8;

/** Returns a palette index or six hex digits. Colours are rounded, as each style costs the editor a highlight group. */
function colour(isRgb: boolean, value: number): string {
  if (!isRgb) return value < 0 ? "" : String(value);
  return ((value & 0xf0f0f0) | ((value & 0xf0f0f0) >> 4)).toString(16).padStart(6, "0");
}

/** Names a cell's style as `Ansi_<foreground>_<background>_<flags>`. */
function styleOf(cell: IBufferCell): string {
  const flags =
    (cell.isBold() ? "b" : "") +
    (cell.isDim() ? "d" : "") +
    (cell.isItalic() ? "i" : "") +
    (cell.isUnderline() ? "u" : "") +
    (cell.isInverse() ? "r" : "") +
    (cell.isStrikethrough() ? "s" : "");
  return `Ansi_${colour(cell.isFgRGB(), cell.getFgColor())}_${colour(cell.isBgRGB(), cell.getBgColor())}_${flags}`;
}

/** Reads one row as styled text. `cell` is only a scratch object, which saves allocations. */
export function readRow(row: IBufferLine, cell: IBufferCell): Line {
  const plain = row.translateToString(true);
  let spans: Span[] | undefined;
  let [text, bytes, skipped] = ["", 0, 0];
  for (let x = 0, read = 0; read < plain.length; x++) {
    row.getCell(x, cell);
    if (cell.getWidth() === 0 && cell.getCode() === 0) continue;
    let characters = cell.getChars();
    read += characters.length || 1;
    // Cells that were never written, up to a tab stop, are what a tab leaves behind.
    if (!characters) {
      skipped++;
      if ((x + 1) % TAB_WIDTH !== 0) continue;
      [characters, skipped] = ["\t", 0];
    }
    const start = bytes + skipped;
    text += skipped > 0 ? " ".repeat(skipped) + characters : characters;
    bytes = start + (cell.getCode() < 128 ? characters.length : Buffer.byteLength(characters));
    skipped = 0;
    if (cell.isAttributeDefault()) continue;
    spans ??= [];
    const [style, last] = [styleOf(cell), spans.at(-1)];
    if (last?.[1] === start && last[2] === style) last[1] = bytes;
    else spans.push([start, bytes, style]);
  }
  return spans ? { text, spans } : { text };
}

export function joined(first: Line, second: Line): Line {
  const text = first.text + second.text;
  if (!second.spans) return { ...first, text };
  const offset = Buffer.byteLength(first.text);
  const moved = second.spans.map(([from, to, style]): Span => [from + offset, to + offset, style]);
  return { text, spans: [...(first.spans ?? []), ...moved] };
}
