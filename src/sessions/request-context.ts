// Works out what a person needs to place a request: whose it is, where it stands in a batch, and what led to it.
import type { Block, ToolBlock } from "../protocol/blocks.ts";
import type { Request } from "../protocol/requests.ts";
import type { RequestContext } from "./requests.ts";
import type { Session } from "./session.ts";

const MAX_LAST_WORDS = 300;

/** The block ids of each session's latest batch. The history cannot tell later which finished calls belonged to it. */
const batches = new WeakMap<Session, number[]>();

/** Call this as the request opens, right after its tool call was marked as waiting. */
export function contextOfRequest(session: Session, { kind, buffer }: Pick<Request, "kind" | "buffer">): RequestContext {
  const sessionTitle = session.record.name || session.record.title || undefined;
  // Neither of these comes from a step of the agent's.
  if (kind === "trust" || buffer === "merge") return { sessionTitle };
  const blocks = session.history.blocks(session.history.turns);
  const batch = kind === "question" || kind === "host" ? undefined : placeInBatch(session, blocks);
  return { sessionTitle, batch, lastWords: lastWordsOf(blocks) };
}

/** A batch is the calls of one action that were unfinished when the first of them asked, and those that joined since. */
function placeInBatch(session: Session, blocks: Block[]): Request["batch"] {
  const unfinished = blocks.filter(
    (block): block is ToolBlock => block.kind === "tool" && (block.status === "running" || block.status === "waiting"),
  );
  const [asking] = unfinished.filter(({ status }) => status === "waiting").sort((a, b) => b.seq - a.seq);
  if (!asking) return undefined;
  const known = batches.get(session) ?? [];
  const alike = unfinished.filter(({ action, subagent }) => action === asking.action && subagent === asking.subagent);
  const ids = [...new Set([...(known.includes(asking.id) ? known : []), ...alike.map(({ id }) => id)])];
  batches.set(session, ids);
  return ids.length > 1 ? { index: ids.indexOf(asking.id) + 1, total: ids.length } : undefined;
}

function lastWordsOf(blocks: Block[]): string | undefined {
  const answers = blocks.flatMap((block) => (block.kind === "answer" && block.text.trim() ? block.text.trim() : []));
  const paragraph = answers
    .at(-1)
    ?.split(/\n\s*\n/)
    .at(-1);
  if (!paragraph) return undefined;
  const characters = [...paragraph.replaceAll(/[\s\p{Cc}]+/gu, " ").trim()];
  // The end is kept, because that is where an agent says what it is about to do.
  return characters.length > MAX_LAST_WORDS ? `…${characters.slice(1 - MAX_LAST_WORDS).join("")}` : characters.join("");
}
