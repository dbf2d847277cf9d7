// Words the phrases that Neovim's history, the desk and the command line share.

import type {
  Block,
  ChangedFile,
  CheckBlock,
  CheckRun,
  EndBlock,
  PlanBlock,
  Todo,
  ToolBlock,
  ToolStatus,
  TurnEnd,
} from "./blocks.ts";
import type { Gap, WorktreeStatus } from "./changes.ts";
import type { Recording, Recovery, SandboxState, SessionCheck, SessionInfo } from "./sessions.ts";

export const STATUS_MARKS: Record<ToolStatus, string> = {
  running: "•",
  waiting: "?",
  ok: "✓",
  failed: "✗",
  rejected: "✗",
  cancelled: "-",
};

export function toolVerb({ action, name }: Pick<ToolBlock, "action" | "name">): string {
  return action === "execute" ? "run" : name;
}

export function formatDuration(ms: number): string {
  const seconds = Math.round(ms / 1000);
  if (seconds < 60) return `${seconds}s`;
  const minutes = Math.floor(seconds / 60);
  return minutes < 60 ? `${minutes}m ${seconds % 60}s` : `${Math.floor(minutes / 60)}h ${minutes % 60}m`;
}

/** Describes how a turn ended, or returns undefined if it simply completed. */
export function describeEnd({ outcome, cause }: Pick<EndBlock, "outcome" | "cause">): string | undefined {
  if (outcome === "completed") return undefined;
  if (outcome === "rejected") return "Rejected, so the turn ended";
  const label = { aborted: "Aborted", failed: "Failed", interrupted: "Interrupted" }[outcome];
  return cause ? `${label}: ${cause}` : label;
}

/** Whether a session is working or waits on a request, so that its work has not ended. */
export const isBusy = ({ status }: Pick<SessionInfo, "status">): boolean =>
  status === "working" || status === "attention";

/** Says why a session's last piece of work failed, or returns undefined if it did not, or the session has gone on. */
export function failureOf({ status, lastTurn, check, turns, recovery, handedTo }: SessionInfo): string | undefined {
  if (isBusy({ status }) || status === "stopped") return undefined;
  if (handedTo && !recovery) return undefined;
  // A row has room only for the start of this, which therefore says when the work can go on.
  if (recovery && recovery.state !== "failed")
    return `${recovery.summary.replace(/^./, (first) => first.toUpperCase())}. ${lastTurn?.cause}`;
  if (lastTurn?.outcome === "failed" || lastTurn?.outcome === "interrupted") return describeEnd(lastTurn);
  if (check?.turn === turns && !check.passed && check.status !== "aborted")
    return `The ${check.summary}: ${check.cause}`;
  return undefined;
}

/** Says whether a settled session's work finished or failed, with its `answer` or else the cause. */
export function newsOfEnd(info: SessionInfo, answer: string): { event: "finished" | "failed"; detail: string } {
  const failure = failureOf(info)?.replace(/^Failed: /, "");
  return failure ? { event: "failed", detail: failure } : { event: "finished", detail: answer };
}

export function formatAge(ms: number): string {
  const minutes = Math.floor(ms / 60_000);
  if (minutes < 1) return "just now";
  if (minutes < 60) return `${minutes}m ago`;
  return minutes < 24 * 60 ? `${Math.floor(minutes / 60)}h ago` : `${Math.floor(minutes / (24 * 60))}d ago`;
}

/** Words a moment in the local time zone, as `at 15:40`, or if it is not within 20 hours as `on Jan 5 at 15:40`. */
export function formatMoment(at: number, now: number = Date.now()): string {
  const date = new Date(at);
  const time = `at ${date.toTimeString().slice(0, 5)}`;
  if (Math.abs(at - now) < 20 * 3_600_000) return time;
  return `on ${date.toLocaleDateString("en-US", { month: "short", day: "numeric" })} ${time}`;
}

/** Words how a session stands after `lastTurn` failed, with times in the local zone. */
export function withSummary(recovery: Omit<Recovery, "summary">, { outcome, resetsAt }: TurnEnd): Recovery {
  const summaries = {
    failed: outcome,
    limited: resetsAt ? `usage limit, resets ${formatMoment(resetsAt)}` : "usage limit",
    waiting: recovery.until ? `waiting, goes on ${formatMoment(recovery.until)}` : "waiting",
    "needs-client": "needs a client to go on",
  };
  return { ...recovery, summary: summaries[recovery.state] };
}

/** Whether ordinary lists show a session, or with `amongArchived` the list of archived ones. One that needs the user is never hidden. */
export function isListed(
  { background, archived = false, status, unread, recovery }: SessionInfo,
  amongArchived = false,
): boolean {
  if (background) return false;
  return amongArchived ? archived : !archived || status === "attention" || unread || recovery?.state === "needs-client";
}

/** Marks a text as concerning another machine. The mark comes first, so that nothing a host sends can push it out of sight. */
export function onHost(host: string | undefined, text: string): string {
  return host ? `[${host}] ${text}` : text;
}

export function formatBytes(bytes: number): string {
  if (bytes < 1024) return counted(bytes, "byte");
  return bytes < 2 ** 20 ? `${(bytes / 1024).toFixed(1)} KB` : `${(bytes / 2 ** 20).toFixed(1)} MB`;
}

export function describeGap({ path, reason }: Gap): string {
  return path ? `${path}: ${reason}` : reason;
}

export function describeRecording({ method, reason }: Recording): string {
  return method === "observed"
    ? "Changes are observed as the agent makes them."
    : `Changes are inferred from snapshots, because ${reason}.`;
}

/** Says how the commands of a session's ACP agent are sandboxed. */
export function describeSandbox({ status, reason }: SandboxState): string {
  if (status === "on") return "Commands run in the sandbox.";
  if (status === "partial") return `Commands run in the sandbox, but ${reason}.`;
  if (status === "off") return "Commands are sandboxed only under the presets auto and read-only.";
  return `Commands cannot be sandboxed, so they need your consent: ${reason}.`;
}

/** Sums up a worktree in phrases such as `will conflict` and `2 behind`, the most urgent first, each with its style. */
export function worktreePhrases({
  state,
  behind,
  sharesFilesWith,
  workOn,
}: WorktreeStatus): [string, "Error" | "Warning" | "Success" | "Dim"][] {
  const phrases: (ReturnType<typeof worktreePhrases>[number] | false)[] = [
    state === "unresolved" && ["conflicts to resolve", "Error"],
    state === "conflict" && ["will conflict", "Warning"],
    state === "merged" && ["merged", "Success"],
    state === "removed" && ["worktree removed", "Dim"],
    sharesFilesWith.length > 0 && [`may conflict with ${sharesFilesWith.slice(0, 2).join(", ")}`, "Warning"],
    workOn !== undefined && [`work on ${workOn.slice(0, 2).join(", ")}`, "Warning"],
    behind > 0 && state !== "merged" && [`${behind} behind`, "Dim"],
    state === "unmerged" && ["to merge", "Dim"],
  ];
  return phrases.filter((phrase) => phrase !== false);
}

export function describeFile({ status, oldPath, path, size, mode, uncertain }: ChangedFile): string {
  const remarks = [size, mode && `mode ${mode}`, uncertain && "uncertain"].filter(Boolean);
  return `${status.padEnd(8)} ${oldPath ? `${oldPath} → ` : ""}${path}  ${remarks.join(", ")}`;
}

/** Sums up a turn in phrases such as `4 files +6 -3` and `1 command failed`, each with the style to show it in. */
export function receiptPhrases(blocks: Block[]): [text: string, style: string][] {
  const {
    files = 0,
    added = 0,
    removed = 0,
    deleted = 0,
    uncaptured = 0,
    checkFiles = [],
  } = blocks.find((block) => block.kind === "end")?.receipt ?? {};
  // A step that follows the turn's end, such as a worktree's set-up, is not the turn's.
  const end = blocks.findIndex((block) => block.kind === "end");
  const tools = blocks.slice(0, end < 0 ? undefined : end).filter((block) => block.kind === "tool");
  const failed = tools.filter(({ status }) => status === "failed");
  const commands = failed.filter(({ action }) => action === "execute").length;
  const rejected = tools.filter(({ status }) => status === "rejected").length;
  const phrases: [count: number, text: string, style: string][] = [
    [files, `${counted(files, "file")} +${added} -${removed}`, "Note"],
    [commands, `${counted(commands, "command")} failed`, "Error"],
    [failed.length - commands, `${counted(failed.length - commands, "step")} failed`, "Error"],
    [deleted, `${deleted} deleted`, "Warning"],
    [rejected, `${rejected} rejected`, "Warning"],
    [uncaptured, `${uncaptured} not captured`, "Warning"],
    [checkFiles.length, CHANGED_TESTS, "Warning"],
  ];
  const check = blocks.findLast((block) => block.kind === "check");
  if (check) phrases.push([1, ...describeCheck(check)]);
  return phrases.filter(([count]) => count > 0).map(([, text, style]) => [text, style]);
}

export const NO_CHECK =
  'There is no check. Give a command, or name one as "check" in the project\'s .agent-workbench.json.';
const CHANGED_TESTS = "tests or check changed";

const CHECK_WORDS: Record<CheckRun["status"], [words: string, style: SessionCheck["style"], step: ToolStatus]> = {
  running: ["check running", "Note", "running"],
  passed: ["check passed", "Success", "ok"],
  failed: ["check failed", "Error", "failed"],
  "timed-out": ["check timed out", "Error", "failed"],
  aborted: ["check aborted", "Warning", "cancelled"],
  interrupted: ["check interrupted", "Warning", "cancelled"],
  error: ["check could not run", "Error", "failed"],
};

/** Sums a check up in a phrase such as `check passed (stale)`, with the style to show it in. */
export function describeCheck({
  status,
  stale,
  checkFiles = [],
}: CheckRun & { checkFiles?: string[] }): [text: string, style: SessionCheck["style"]] {
  const [words, style] = CHECK_WORDS[status];
  const doubts = [stale && "stale", checkFiles.length > 0 && CHANGED_TESTS].filter(Boolean).join(", ");
  return doubts ? [`${words} (${doubts})`, status === "passed" ? "Warning" : style] : [words, style];
}

/** Returns a check in the form of a step, which is how every front end shows its command and output. */
export function stepOfCheck(check: CheckBlock): ToolBlock {
  const {
    id,
    turn,
    seq,
    at,
    run,
    command,
    status,
    cause,
    durationMs,
    attempt,
    attempts,
    output,
    changedMeanwhile = [],
  } = check;
  const remarks = [
    attempt && `attempt ${attempt} of ${attempts}`,
    cause,
    durationMs !== undefined && durationMs >= 1000 && status !== "timed-out" && `took ${formatDuration(durationMs)}`,
    changedMeanwhile.length > 0 && `changed while it ran: ${changedMeanwhile.join(", ")}`,
  ];
  const step = { call: run, name: "check", action: "other" as const, title: command, input: { text: "" }, output };
  const review = remarks.filter(Boolean).join(" · ") || undefined;
  return { ...step, id, turn, seq, at, kind: "tool", status: CHECK_WORDS[status][2], review };
}

export function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}

/** Wraps `text` in a Markdown code block that no fence inside it can end. */
export function fenced(text: string, language = ""): string {
  const fence = (text.match(/`{3,}/g) ?? []).reduce(
    (best, run) => (run.length < best.length ? best : `${run}\``),
    "```",
  );
  return `${fence}${language}\n${text}\n${fence}`;
}

/** Counts the lines that a unified patch adds and removes. */
export function countsOf(patch: string): { added: number; removed: number } {
  const hunks = patch.slice(Math.max(0, patch.search(/^@@ /m)));
  const count = (lineStart: RegExp) => hunks.match(lineStart)?.length ?? 0;
  return { added: count(/\n\+/g), removed: count(/\n-/g) };
}

export const PLAN_WORDS: Record<PlanBlock["status"], string> = {
  waiting: "waiting for you",
  approved: "approved",
  rejected: "not approved",
  cancelled: "not answered",
};

export const TODO_MARKS: Record<Todo["status"], string> = { completed: "✓", in_progress: "●", pending: "○" };

/** Returns the calls that a subagent made, if `tool` is the call that started one. */
export function callsUnder(tool: ToolBlock, turn: Block[]): ToolBlock[] {
  return turn.filter((block): block is ToolBlock => block.kind === "tool" && block.parent === tool.call);
}

/** Says how far a subagent is: how many calls it has made, and which one is under way. */
export function describeProgress(calls: ToolBlock[]): string {
  const current =
    calls.find(({ status }) => status === "waiting") ?? calls.findLast(({ status }) => status === "running");
  const state = current?.status === "waiting" ? "waiting for you" : "now";
  const step = current ? `, ${state}: ${toolVerb(current)} ${current.title.split("\n")[0]?.slice(0, 60)}` : "";
  return `${counted(calls.length, "call")}${step}`;
}

/** Returns a plan's first line without its Markdown heading marks, to stand for the plan. */
export function planHeading(text: string): string {
  return text.replace(/^[#\s]+/, "").split("\n", 1)[0] ?? "";
}
