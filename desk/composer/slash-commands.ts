// Carries out the slash commands that the daemon has recognised. Each takes the arguments of its Ex command in Neovim.
import type { CommandName } from "../../src/protocol/commands.ts";
import type { Preset, SessionInfo } from "../../src/protocol/sessions.ts";
import { merge, update } from "../conversation/merge.tsx";
import { showFeedback, showPullRequest } from "../conversation/pull-request.tsx";
import { chooseRewind, rewind, undoRewind } from "../conversation/rewind.tsx";
import { askOnTheSide } from "../conversation/side-question.tsx";
import { chooseBranch } from "../conversation/tree.tsx";
import { call } from "../daemon/connection.ts";
import { newRace } from "../races/new-race.tsx";
import { chooseRace } from "../races/open.ts";
import { abort, choose, choosePreset, fork, rename, replace } from "../sessions/actions.tsx";
import { runCheck } from "../sessions/check.tsx";
import { isolate } from "../sessions/isolate.tsx";
import { showJobs } from "../sessions/jobs.tsx";
import { startSession } from "../sessions/new-session.tsx";
import { handOver, retry, setWaiting } from "../sessions/recovery.tsx";
import { resume } from "../sessions/resume.tsx";
import { showStats } from "../sessions/stats.tsx";
import { confirmDeletion, toggleArchived } from "../sessions/tidy.tsx";
import { showTools } from "../sessions/tools.tsx";
import { showLane } from "../state/lanes.ts";
import { notify } from "../state/notices.ts";
import { projectOf } from "../state/sessions.ts";
import { activate, openTab, workPanels } from "../state/tabs.ts";
import { showHelp } from "./help.tsx";

const LAYOUT = /^(buffer|side|float)$/;

/** The daemon has checked the words already, and each means the same with or without its `name=`. */
const valuesOf = (argument: string): string[] => argument.match(/\S+/g)?.map((word) => word.replace(/^\w+=/, "")) ?? [];

function withoutLayout(values: string[]): string[] {
  if (values.some((value) => LAYOUT.test(value)))
    notify("The desk has one layout, so it cannot use the one you named.");
  return values.filter((value) => !LAYOUT.test(value));
}

const settingIn = (argument: string, name: string): string | undefined =>
  argument
    .split(/\s+/)
    .findLast((word) => word.startsWith(`${name}=`))
    ?.slice(name.length + 1);

/** The new session works where this one does, unless the words name another place or its worktree is gone. */
async function startAnother(session: SessionInfo, argument: string): Promise<void> {
  const [from, branch, named, dir] = ["from", "branch", "host", "dir"].map((name) => settingIn(argument, name));
  const values = withoutLayout(valuesOf(argument.replaceAll(/(?<!\S)(from|branch|host|dir)=\S+/g, "")));
  const withChanges = values.includes("withchanges");
  const worktree =
    values.includes("worktree") || from || branch || withChanges ? { from, branch, withChanges } : undefined;
  const shares = session.worktree && session.roots[0]?.available && !worktree && !values.includes("noworktree");
  const host = named ?? (values.includes("nohost") ? undefined : session.host);
  const hasProject = !values.includes("noproject");
  if (host !== session.host && hasProject && !dir)
    throw new Error(`Name a folder on ${host ?? "this machine"} with dir=PATH.`);
  return startSession({
    host,
    cwd: hasProject ? (dir ?? (shares ? session.cwd : projectOf(session))) : undefined,
    agent: values.findLast((value) => !/^((no)?worktree|withchanges|no(project|host))$/.test(value)) ?? session.agent,
    worktree,
  });
}

/** A command always gets a new shell, because a program in an older one would read it as its input. */
async function openTerminal({ id: session }: SessionInfo, command: string): Promise<void> {
  const known = workPanels.get(session).tabs.findLast(({ terminal }) => terminal);
  if (known && !command) {
    activate(session, known.id);
  } else {
    const { terminal } = await call("terminal.open", { session, size: { columns: 80, rows: 24 } });
    openTab(session, { kind: "terminal", terminal });
    if (command) await call("terminal.write", { terminal, data: `${command}\r` });
  }
}

/** The source is tried first, so that a bad one fails the command and leaves the review's tab as it was. */
async function review({ id: session, host, cwd }: SessionInfo, source: string): Promise<void> {
  await call("review.open", { source: source.split(/\s+/), host, cwd, session });
  openTab(session, { kind: "review", source, path: undefined, root: undefined });
}

export const SLASH_COMMANDS: Record<CommandName, (session: SessionInfo, argument: string) => unknown> = {
  abort,
  agents: () => showLane("sessions", true),
  archive: (session) => toggleArchived([session]),
  delete: (session) => confirmDeletion([session]),
  check: runCheck,
  btw: askOnTheSide,
  clear: replace,
  diff(session, argument) {
    const turn = valuesOf(argument).at(-1);
    return review(session, turn ? `turn ${turn}` : "session");
  },
  fork,
  handoff: (session, argument) => handOver(session, ...(argument.match(/\S+/g) ?? [])),
  help: showHelp,
  isolate: ({ id }, argument) =>
    isolate(id, { branch: settingIn(argument, "branch"), withChanges: argument.split(/\s+/).includes("withchanges") }),
  jobs: ({ id }) => showJobs(id),
  merge: ({ id }) => merge(id),
  mode: (session, argument) => choose(session, "mode", argument),
  model: (session, argument) => choose(session, "model", argument),
  name: rename,
  new: startAnother,
  pr: ({ id }, argument) => (argument ? showFeedback(id) : showPullRequest(id)),
  preset: (session, argument) => choosePreset(session, valuesOf(argument).at(-1) as Preset | undefined),
  race: (_, argument) => newRace(argument),
  races: chooseRace,
  resume(session, argument) {
    withoutLayout(valuesOf(argument));
    return resume(session);
  },
  retry: (session, argument) => (argument ? setWaiting(session, argument === "wait") : retry(session)),
  review: (session, argument) => review(session, argument || "working"),
  rewind({ id }, argument) {
    const values = valuesOf(argument);
    if (values.includes("undo")) return undoRewind(id);
    return values.length > 0 ? rewind(id, Number(values.at(-1))) : chooseRewind(id);
  },
  session: ({ id }) => showStats(id),
  terminal: openTerminal,
  thinking: (session, argument) => choose(session, "thinking", argument),
  tools: showTools,
  tree: ({ id }) => chooseBranch(id),
  update: ({ id }) => update(id),
};
