// Quotes arguments for a POSIX shell.
/** Quotes words as one line that a POSIX shell splits back into exactly these words. */
export function shellQuoted(words: string[]): string {
  return words.map((word) => (/^[\w./:@%+,-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`)).join(" ");
}
