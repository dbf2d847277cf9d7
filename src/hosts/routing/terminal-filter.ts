// Keeps a host's terminal output from reaching beyond the screen that shows it.

/** Matches a control string with its end, an escape that begins no plain sequence, and a control of the 8-bit kind. */
// biome-ignore lint/suspicious/noControlCharactersInRegex: These are the characters to be found.
const UNSAFE = /\x1b[\]PX^_][^\x07\x1b\x18\x1a]*\x07?|\x1b\\|\x1b(?![ -~])|[\x80-\x9f]/g;

/**
 * Returns a function that drops the control strings from each next piece of a stream. With those, a program could read or
 * set the clipboard, or tell the editor to change its directory.
 */
export function terminalFilter(): (data: string) => string {
  /** The start of a sequence that the last piece left open. */
  let open = "";
  return (data) => {
    const text = open + data;
    open = "";
    return text.replace(UNSAFE, (match, at) => {
      const isLast = at + match.length === text.length;
      if (isLast && match[0] === "\x1b" && match[1] !== "\\" && !match.endsWith("\x07")) open = match.slice(0, 2);
      return "";
    });
  };
}
