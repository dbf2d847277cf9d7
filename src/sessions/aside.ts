// Asks a session's agent something on the side. It answers in a background session, so nothing enters the conversation.
import { log } from "../platform/log.ts";
import type { TurnEnd } from "../protocol/blocks.ts";
import { Refusal } from "../protocol/errors.ts";
import type { Launch } from "../protocol/sessions.ts";
import type { Prompt, SessionRecord } from "./record.ts";
import type { Session } from "./session.ts";
import type { Sessions } from "./sessions.ts";

/**
 * Creates a session that is not listed, and whose agent may only read. It has the folders, agent and model of the
 * session `like`. A directory in its place, or a session that takes no prompts, gets `agent`.
 */
export function createInBackground(
  sessions: Sessions,
  background: NonNullable<SessionRecord["background"]>,
  like: Session | string,
  agent = "pi",
): Session {
  const limits = { background, preset: "read-only" as const };
  if (typeof like === "string") return sessions.create(like, agent, limits);
  const { cwd, secondary, provider, model, thinking } = like.record;
  if (!like.capabilities.prompts) return sessions.create(cwd, agent, { ...limits, secondary });
  return sessions.create(cwd, like.record.agent, { ...limits, secondary, provider, model, thinking });
}

/** Sends a new session its first prompt, and resolves with how the turn ended. */
export async function runFirstTurn(
  sessions: Sessions,
  session: Session,
  fields: Pick<Prompt, "text" | "context" | "labels">,
  launch: Launch,
): Promise<TurnEnd> {
  const { promise, resolve } = Promise.withResolvers<TurnEnd>();
  const onEnded = (ended: Session, end: TurnEnd) => ended === session && resolve(end);
  sessions.on("turnEnded", onEnded);
  try {
    session.prompt({ id: "first", kind: "message", attachments: [], allow: [], steer: false, ...fields }, launch);
    return await promise;
  } finally {
    sessions.off("turnEnded", onEnded);
  }
}

/** Returns the last thing that the agent said in the session's latest turn. */
export function lastAnswerOf({ history }: Session): string {
  const answers = history.blocks(history.turns).flatMap((block) => (block.kind === "answer" ? block.text : []));
  return answers.at(-1)?.trim() ?? "";
}

/**
 * Resolves with the agent's answer to `text`, also while the session itself is working. The agent may read the project,
 * but knows of the conversation only what the blob `context` holds. `signal` stops it. The cost counts for `like`.
 */
export async function askAside(
  sessions: Sessions,
  like: Session | string,
  text: string,
  { launch, signal, context }: { launch: Launch; signal?: AbortSignal; context?: string },
): Promise<string> {
  signal?.throwIfAborted();
  const aside = createInBackground(sessions, "aside", like);
  // An agent that is aborted still reports what it has spent, which one that is stopped does not.
  const abort = () => aside.abort();
  const onDeleted = (deleted: Session) => deleted === like && abort();
  signal?.addEventListener("abort", abort);
  sessions.on("deleted", onDeleted);
  try {
    const { outcome, cause } = await runFirstTurn(sessions, aside, { text, context, labels: [] }, launch);
    signal?.throwIfAborted();
    const answer = outcome === "completed" && lastAnswerOf(aside);
    if (answer) return answer;
    throw new Refusal(`${aside.record.agent} gave no answer${cause ? `: ${cause}` : "."}`);
  } finally {
    signal?.removeEventListener("abort", abort);
    sessions.off("deleted", onDeleted);
    const { usage } = aside.record;
    if (usage && typeof like !== "string") sessions.get(like.id)?.addUsage(usage);
    // The answer does not wait for this, because an agent may take seconds to delete its copy of the conversation.
    aside.stop().catch((error) => log(`could not stop session ${aside.id}`, error));
  }
}
