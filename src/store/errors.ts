// Turns SQLite's errors into messages that tell the user what to do.
import { appendFileSync } from "node:fs";
import { messageOf, Refusal } from "../protocol/errors.ts";

const [READONLY, IOERR, CORRUPT, FULL, NOTADB] = [8, 10, 11, 13, 26];

/** The path of the marker file that makes the next start check the store for damage. */
export const damageMarkerOf = (file: string): string => `${file}.doubted`;

const codeOf = (error: unknown) => Number((error as { errcode?: number }).errcode) & 0xff;

export const isDamage = (error: unknown): boolean => [CORRUPT, NOTADB].includes(codeOf(error));

export function explainError(error: unknown, file: string): unknown {
  const code = codeOf(error);
  if (code === FULL) return new Refusal(`The disk that holds ${file} is full. Free some space, and go on.`);
  if (code === IOERR || code === READONLY)
    return new Refusal(`Cannot use ${file}: ${messageOf(error)}. Check that its disk has room and can be written.`);
  if (!isDamage(error)) return error;
  appendFileSync(damageMarkerOf(file), "");
  return new Refusal(
    `${file} is damaged. Run \`awb kill-server\`: the next start keeps it aside and saves what it can.`,
  );
}
