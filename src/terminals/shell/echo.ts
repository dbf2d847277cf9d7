// Whether what is typed for the running program must stay out of sight.
import type { Modes } from "./pty.ts";
import type { Shell } from "./shell.ts";

const ASKS_SECRET = /pass(word|phrase|code)|\b(pin|secret|token|key|hidden)\b(?!\S*[$#%>]\s*$)/i;
const PROMPT_END = /[>$#%❯»λ→)\]]\s*$|^\.{3,}:?\s*$/;
/** fish's line editor draws dots for it, and looks like any other. */
const FISH_SILENT_READ = /\bread\b[^|;\n]*\s(-[a-zA-Z]*s|--silent)/;

/** Line editors turn echo off too, to draw the line themselves. They are known by their prompts and their pasting. */
export function hidesInput({ echo, canonical }: Modes, { terminal, dialect }: Shell, command: string): boolean {
  if (echo || terminal.isFullScreen) return false;
  const { baseY, cursorY, cursorX } = terminal.screen.buffer.normal;
  const prompt = terminal.screen.buffer.normal.getLine(baseY + cursorY)?.translateToString(false, 0, cursorX) ?? "";
  if (canonical || ASKS_SECRET.test(prompt)) return true;
  if (dialect.name === "fish" && FISH_SILENT_READ.test(command)) return true;
  return !terminal.screen.modes.bracketedPasteMode && !PROMPT_END.test(prompt);
}
