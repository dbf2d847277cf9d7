// Words what an agent is told when it takes over another session's work. It is written from our own record when the
// prompt is sent, so it needs nothing of the old agent and has the changes as they are then.
import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { tempDir } from "../platform/paths.ts";
import type { Block } from "../protocol/blocks.ts";
import { describeFile, describeGap, fenced } from "../protocol/wording.ts";
import { earlierTurns, latestFirstOfAll } from "../sessions/recap.ts";
import { predecessorsOf } from "../sessions/recovery/handoff.ts";
import { GO_ON } from "../sessions/recovery/retry.ts";
import type { Session } from "../sessions/session.ts";
import type { Sessions } from "../sessions/sessions.ts";
import { compare } from "./compare.ts";
import { sessionPairs } from "./session-diff.ts";
import { rootOf } from "./session-roots.ts";
import type { Tracker } from "./tracker.ts";

const MAX_CONVERSATION_CHARACTERS = 100_000;
const MAX_PATCH_CHARACTERS = 60_000;
const MAX_REQUEST_CHARACTERS = 20_000;
const MAX_LISTED_FILES = 200;
/** The to-dos and the plan are looked for in this many of the latest blocks. */
const SEARCHED_BLOCKS = 5000;

/** Resolves with the brief for the session's running turn, or with undefined if its model has had one already. */
export async function handoverBrief(
  sessions: Sessions,
  tracker: Tracker,
  session: Session,
): Promise<string | undefined> {
  const earlier = predecessorsOf(sessions, session);
  if (earlier.length === 0 || (hasBeenBriefed(session) && !session.record.needsRecap)) return undefined;
  for (const each of earlier) await tracker.catchUp(each);
  const conversation = earlierTurns(latestFirstOfAll(earlier), MAX_CONVERSATION_CHARACTERS);
  const sections = [
    `You are taking over this work from another agent (${earlier.at(-1)?.record.agent}), in the same directory. What follows is background for the user's message.`,
    ...describeTask(earlier),
    conversation && `# The conversation so far\n\n${conversation}`,
    await describeChanges(tracker, session, earlier),
  ];
  return `<handover>\n${sections.filter(Boolean).join("\n\n")}\n</handover>`;
}

/**
 * A turn that failed before its first step may have been dropped by the agent, and its only text may be the error.
 * A slash command takes no brief along.
 */
function hasBeenBriefed({ history }: Session): boolean {
  for (let turn = 1; turn < history.turns; turn++) {
    const prompt = history.promptOf(turn);
    if (!prompt || prompt.promptKind || prompt.imported || prompt.text.startsWith("/")) continue;
    const shows = (block: Block) => block.kind === "tool" || (block.kind === "end" && block.outcome === "completed");
    if (history.blocks(turn, turn).some(shows)) return true;
  }
  return false;
}

function shortened(text: string): string {
  if (text.length <= MAX_REQUEST_CHARACTERS) return text;
  return `${text.slice(0, MAX_REQUEST_CHARACTERS).toWellFormed()}\n(The rest is left out.)`;
}

/** These parts are given apart from the conversation, so that its budget never cuts them off. */
function describeTask(earlier: Session[]): (string | false | undefined)[] {
  const requests = earlier.flatMap(({ history }) => history.prompts()).filter(({ promptKind }) => !promptKind);
  const [first, last] = [requests[0], requests.findLast(({ text }) => text !== GO_ON)];
  const recent = latestFirstOfAll(earlier).take(SEARCHED_BLOCKS).toArray();
  const plan = recent.filter((block) => block.kind === "plan").find(({ status }) => status === "approved");
  const todos = recent.find((block) => block.kind === "todos")?.items ?? [];
  const open = todos.flatMap(({ text, status }) =>
    status === "completed" ? [] : `- ${text}${status === "in_progress" ? " (begun)" : ""}`,
  );
  return [
    first && `# The task, as the user first gave it\n\n${shortened(first.text)}`,
    last && last !== first && `# The user's latest request\n\n${shortened(last.text)}`,
    plan && `# The plan that the user approved\n\n${shortened(plan.text)}`,
    open.length > 0 && `# Open to-dos\n\n${shortened(open.join("\n"))}`,
  ];
}

async function describeChanges(tracker: Tracker, session: Session, earlier: Session[]): Promise<string> {
  const { pairs, groups, uncaptured } = await sessionPairs(tracker.log, session);
  const { files, patch } = await compare(pairs, true);
  const rows = [
    ...[...files, ...groups.map(({ row }) => row)].map(describeFile),
    ...uncaptured.map((gap) => `not recorded: ${describeGap(gap)}`),
  ];
  const listed = [...rows.slice(0, MAX_LISTED_FILES), ...(rows.length > MAX_LISTED_FILES ? ["…"] : [])];
  const ranElsewhere = earlier.some(({ history }) => history.prompts().some(({ imported }) => imported));
  return [
    "# The changes so far",
    rows.length === 0
      ? "No change to a file is recorded."
      : `These have been made already. Paths are relative to ${await rootOf(session)}.\n\n${listed.join("\n")}`,
    ranElsewhere && "Some turns ran where their changes were not recorded, so look at the files too.",
    ...describePatch(session, patch),
  ]
    .filter(Boolean)
    .join("\n\n");
}

/** Each file's diff is given whole or not at all. If any is left out, the agent can read the whole patch from a file. */
function describePatch({ id }: Session, patch: Buffer): string[] {
  if (patch.length === 0) return [];
  const diffs = `${patch}`.split(/^(?=diff --git )/m);
  let shown = "";
  let isComplete = true;
  for (const diff of diffs) {
    if (shown.length + diff.length <= MAX_PATCH_CHARACTERS && !/^GIT binary patch$/m.test(diff)) shown += diff;
    else isComplete = false;
  }
  const parts = shown ? [fenced(shown.replace(/\n$/, ""), "diff")] : [];
  if (isComplete) return parts;
  const file = join(tempDir(id), "handover.patch");
  mkdirSync(tempDir(id), { recursive: true });
  // The session's commands can write to this folder, so whatever has that name is replaced and not written through.
  rmSync(file, { force: true, recursive: true });
  writeFileSync(file, patch, { flag: "wx" });
  return [...parts, `Large and binary files are left out of this. The whole patch is in ${file}.`];
}
