// Finds a session, request or grant by the start of its id.
import { Refusal } from "../protocol/errors.ts";

/** Finds the one item whose id is `prefix` or starts with it. Otherwise it throws, and suggests `listCommand`. */
export function byPrefix<T extends { id: string }>(items: T[], prefix: string, noun: string, listCommand: string): T {
  const matches = items.filter(({ id }) => id.startsWith(prefix));
  const match = matches.length === 1 ? matches[0] : matches.find(({ id }) => id === prefix);
  if (match) return match;
  const cause =
    matches.length === 0 ? `No ${noun} has the id "${prefix}"` : `"${prefix}" fits ${matches.length} ${noun}s`;
  throw new Refusal(`${cause}. Run \`${listCommand}\` to see the ids.`);
}
