// Starts a session that takes over another's work, and keeps the two linked. `changes/handover-brief.ts` words what
// the new agent is told.
import { oneOf } from "../../protocol/controls.ts";
import { messageOf, Refusal } from "../../protocol/errors.ts";
import type { Launch } from "../../protocol/sessions.ts";
import { PLAN_MODE } from "../../protocol/tools.ts";
import { whyMissing } from "../agent-methods.ts";
import { requirePrimary } from "../roots.ts";
import type { Session } from "../session.ts";
import type { Sessions } from "../sessions.ts";

/** Returns the sessions whose work this one took over and that still exist, the earliest first. */
export function predecessorsOf(sessions: Sessions, { record }: Session): Session[] {
  return (record.predecessors ?? []).flatMap((id) => sessions.get(id) ?? []);
}

/** Tells each session of a hand-over about the other. */
export function linkSessions(sessions: Sessions): void {
  const successors = sessions.all().filter(({ record }) => record.predecessors);
  for (const next of successors.sort((a, b) => a.record.createdAt - b.record.createdAt)) link(sessions, next);
}

function link(sessions: Sessions, next: Session): void {
  const old = predecessorsOf(sessions, next).at(-1);
  const at = next.record.createdAt;
  next.setFollowUp({ handedFrom: old && { id: old.id, agent: old.record.agent, at } });
  old?.setFollowUp({ handedTo: { id: next.id, agent: next.record.agent, at } });
}

/** Mends the links that led to a session which has been deleted. */
export function unlink(sessions: Sessions, deleted: Session): void {
  const { handedFrom, handedTo } = deleted.info();
  if (handedFrom) sessions.get(handedFrom.id)?.setFollowUp({ handedTo: undefined });
  const next = handedTo && sessions.get(handedTo.id);
  if (next?.record.turns === 0)
    next.addNotice("warning", "The session that this one took over from was deleted, so its work is not passed on.");
  if (deleted.record.predecessors || sessions.all().some(({ record }) => record.predecessors?.includes(deleted.id)))
    linkSessions(sessions);
}

/** Resolves with the new session. If that cannot have the agent or model, this throws and leaves `old` as it was. */
export async function handOver(
  sessions: Sessions,
  old: Session,
  { agent = old.record.agent, model, launch }: { agent?: string; model?: string; launch: Launch },
): Promise<Session> {
  requirePrimary(old.record);
  sessions.check(old.record.cwd, agent);
  const missing = whyMissing(agent, launch);
  if (missing) throw new Refusal(missing);
  await old.importEverything();
  await old.load(launch);
  const { cwd, secondary, root, rootless, worktree, preset, title, name, mode, turns, predecessors = [] } = old.record;
  if (turns === 0 && predecessors.length === 0)
    throw new Refusal("This session has had no turn, so there is nothing to hand over. Start a new session instead.");

  // Until it takes over, the new session has no title or worktree, so a failure leaves nothing in any list.
  const folders = { secondary, root, rootless, worktree: undefined };
  const next = sessions.create(cwd, agent, { ...folders, preset, mode: mode === PLAN_MODE ? mode : undefined });
  if (model) await chooseModel(sessions, next, model, launch);
  if (old.capabilities.prompts) {
    if (old.record.turnStartedAt !== undefined) await old.abort();
    old.restartAgent();
  }
  next.takeOver({ title, name, worktree, predecessors: [...predecessors, old.id] });
  link(sessions, next);
  sessions.emit("handedOver", old, next);
  // The user has dealt with whatever ended the old session's turn.
  old.markShown()();
  const labelOf = ({ id, record }: Session) => `${record.agent} (session ${id.slice(0, 13)})`;
  if (old.capabilities.prompts) old.addNotice("info", `Handed over to ${labelOf(next)}.`);
  const what = "the task, the conversation, the open to-dos and the changes so far";
  next.addNotice("info", `Took over from ${labelOf(old)}. Your first prompt brings ${agent} ${what}.`);
  return next;
}

/** Only a running agent knows its models. If it first needs an answer from the user, the choice is made after that. */
async function chooseModel(sessions: Sessions, next: Session, model: string, launch: Launch): Promise<void> {
  const choosing = next.withAgent(launch, async (agent) =>
    agent.configure({ model: oneOf((await agent.choices()).models, model, "model") }),
  );
  const asked = Promise.withResolvers<void>();
  const onChanged = (session: Session) => session === next && next.info().status === "attention" && asked.resolve();
  sessions.on("changed", onChanged);
  try {
    await Promise.race([choosing, asked.promise]);
    choosing.catch((error) => next.addNotice("error", `The model was not set: ${messageOf(error)}`));
  } catch (error) {
    await next.stop();
    throw error;
  } finally {
    sessions.off("changed", onChanged);
  }
}
