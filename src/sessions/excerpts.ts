// Moves long text out of events and into blobs, and back.
import type { Block, Excerpt } from "../protocol/blocks.ts";
import type { SessionEvent } from "../protocol/events.ts";
import type { Database } from "../store/database.ts";

const MAX_INLINE_CHARACTERS = 8000;
const KEPT_CHARACTERS = 1000;

function mapExcerpts<T extends Block | SessionEvent>(holder: T, change: (excerpt: Excerpt) => Excerpt): T {
  const { input, output, diff, original } = holder as Partial<Extract<Block, { kind: "tool" }>>;
  return {
    ...holder,
    ...(input && { input: change(input) }),
    ...(output && { output: change(output) }),
    ...(original && { original: change(original) }),
    ...(diff && { diff: { ...diff, patch: change(diff.patch) } }),
  };
}

export function shorten<E extends SessionEvent>(db: Database, event: E): E {
  return mapExcerpts(event, ({ text }) => {
    if (text.length <= MAX_INLINE_CHARACTERS) return { text };
    const lines = text.trimEnd().split("\n").length;
    return { text: text.slice(-KEPT_CHARACTERS), blob: db.putBlob(Buffer.from(text)), lines };
  });
}

export function wholeText(db: Database, { text, blob }: Excerpt): string {
  return blob ? db.blob(blob).toString() : text;
}

export function inFull<B extends Block>(db: Database, block: B): B {
  return mapExcerpts(block, (excerpt) => ({ text: wholeText(db, excerpt) }));
}
