// Guesses whether what is typed for the running program is a secret that must stay out of sight.
import type { Modes } from "./pty.ts";
import type { Shell } from "./shell.ts";

const ASKS_SECRET = /pass(word|phrase|code)|\b(pin|secret|token|key|hidden)\b(?!\S*[$#%>]\s*$)/i;
const PROMPT_END = /[>$#%❯»λ→)\]]\s*$|^\.{3,}:?\s*$/;
/** Matches fish's `read --silent`, which uses the line editor and so looks like any other prompt. */
const FISH_SILENT_READ = /\bread\b[^|;\n]*\s(-[a-zA-Z]*s|--silent)/;

/** Whether the program hides its input. Line editors turn echo off too, and are told apart by prompt and paste mode. */
export function hidesInput({ echo, canonical }: Modes, { terminal, dialect }: Shell, command: string): boolean {
  if (echo || terminal.isFullScreen) return false;
  const { baseY, cursorY, cursorX } = terminal.screen.buffer.normal;
  const prompt = terminal.screen.buffer.normal.getLine(baseY + cursorY)?.translateToString(false, 0, cursorX) ?? "";
  if (canonical || ASKS_SECRET.test(prompt)) return true;
  if (dialect.name === "fish" && FISH_SILENT_READ.test(command)) return true;
  return !terminal.screen.modes.bracketedPasteMode && !PROMPT_END.test(prompt);
}
