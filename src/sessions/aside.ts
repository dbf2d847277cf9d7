// Asks a session's agent something on the side. It answers in a background session, so nothing enters the conversation.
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
 * Resolves with the agent's answer to `question`, also while the session itself is working. The agent may read the
 * project, but knows nothing of the conversation. `signal` stops it.
 */
export async function askAside(
  sessions: Sessions,
  like: Session | string,
  question: string,
  { launch, signal }: { launch: Launch; signal?: AbortSignal },
): Promise<string> {
  signal?.throwIfAborted();
  const aside = createInBackground(sessions, "aside", like);
  const stop = () => aside.stop();
  signal?.addEventListener("abort", stop);
  try {
    const { outcome, cause } = await runFirstTurn(sessions, aside, { text: question, labels: [] }, launch);
    const answer = outcome === "completed" && lastAnswerOf(aside);
    if (answer) return answer;
    throw new Refusal(`${aside.record.agent} gave no answer${cause ? `: ${cause}` : "."}`);
  } finally {
    signal?.removeEventListener("abort", stop);
    await stop();
  }
}
