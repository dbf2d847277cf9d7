// Applies an edit whose old text differs from the file only in the ways in which models miscopy it: curly quotes,
// dashes, odd spaces, and spaces at the ends of lines. Every character that the edit does not change is kept.
import { diffChars } from "diff";

const MAX_DIFFERENCES = 5000;

/** Returns the text with those differences evened out, and for each of its characters the index that it came from. */
function evened(text: string): { plain: string; origins: number[] } {
  const mapped = text
    .replaceAll(/[\u2018-\u201B]/g, "'")
    .replaceAll(/[\u201C-\u201F]/g, '"')
    .replaceAll(/[\u2010-\u2015\u2212]/g, "-")
    .replaceAll(/[\u00A0\u2002-\u200A\u202F\u205F\u3000]/g, " ");
  const origins: number[] = [];
  let [plain, start] = ["", 0];
  const lines = mapped.split("\n");
  for (const [index, line] of lines.entries()) {
    const isLast = index === lines.length - 1;
    const kept = isLast ? line : line.trimEnd();
    for (let column = 0; column < kept.length; column++) origins.push(start + column);
    // A line feed stands for the spaces before it as well.
    if (!isLast) origins.push(start + kept.length);
    plain += isLast ? kept : `${kept}\n`;
    start += line.length + 1;
  }
  return { plain, origins: [...origins, text.length] };
}

/** Returns the exact text to replace and its replacement, or undefined unless `oldText` matches in exactly one place. */
export function matchLoosely(
  text: string,
  oldText: string,
  newText: string,
): { oldText: string; newText: string } | undefined {
  const [file, old] = [evened(text), evened(oldText)];
  const start = file.plain.indexOf(old.plain);
  if (!old.plain || start < 0 || file.plain.includes(old.plain, start + 1)) return undefined;
  const original = (from: number, to: number) => text.slice(file.origins[start + from], file.origins[start + to]);
  const wanted = evened(newText);
  const parts = diffChars(old.plain, wanted.plain, { maxEditLength: MAX_DIFFERENCES });
  if (!parts) return undefined;
  let [result, inOld, inNew] = ["", 0, 0];
  for (const { value, added, removed } of parts) {
    if (added) result += newText.slice(wanted.origins[inNew], wanted.origins[inNew + value.length]);
    else if (!removed) result += original(inOld, inOld + value.length);
    if (!added) inOld += value.length;
    if (!removed) inNew += value.length;
  }
  return { oldText: original(0, old.plain.length), newText: result };
}
