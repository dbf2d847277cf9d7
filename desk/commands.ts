// The commands of the palette and the menus, and the keys that run them.

import type { SessionInfo } from "../src/protocol/sessions.ts";
import { isBusy, isListed, onHost } from "../src/protocol/wording.ts";
import { showHelp } from "./composer/help.tsx";
import { merge, removeWorktree, update } from "./conversation/merge.tsx";
import { showFeedback, showPullRequest } from "./conversation/pull-request.tsx";
import { undoRewind } from "./conversation/rewind.tsx";
import { makeSideAnswerPrompt, sideAnswerOf } from "./conversation/side-question.tsx";
import { toggleStrip } from "./conversation/strips.ts";
import { chooseBranch } from "./conversation/tree.tsx";
import { requestClose } from "./panel/close-tab.tsx";
import { TAB_KINDS } from "./panel/kinds.ts";
import { newRace } from "./races/new-race.tsx";
import { chooseRace } from "./races/open.ts";
import { abort, choose, fork, rename, stop } from "./sessions/actions.tsx";
import { toggleNotifications } from "./sessions/attention.ts";
import { runCheck } from "./sessions/check.tsx";
import { showGrants } from "./sessions/grants.tsx";
import { isolate } from "./sessions/isolate.tsx";
import { showJobs } from "./sessions/jobs.tsx";
import { newSession } from "./sessions/new-session.tsx";
import { handOver, retry } from "./sessions/recovery.tsx";
import { resume } from "./sessions/resume.tsx";
import { editRoots } from "./sessions/roots.tsx";
import { showSpending } from "./sessions/spending.tsx";
import { confirmDeletion, showArchived, toggleArchived } from "./sessions/tidy.tsx";
import { showTools } from "./sessions/tools.tsx";
import { showLane, useLane } from "./state/lanes.ts";
import { notify } from "./state/notices.ts";
import { allProjects, nameOf, nextInNeed, projectName, select, showInbox, useSessions } from "./state/sessions.ts";
import { Stored } from "./state/stored.ts";
import { openTab, showConversation, type TabKind, toggleExpanded, togglePanel, workPanels } from "./state/tabs.ts";
import { type Choice, pick } from "./ui/picker.tsx";

const MAX_LISTED_SESSIONS = 100;

export const theme = new Stored("theme", "light dark");

export function chooseTheme(): void {
  const themes = { System: theme.initial, Light: "light", Dark: "dark" };
  pick(
    "Theme",
    Object.entries(themes).map(([label, scheme]) => ({ label, run: () => theme.set(scheme) })),
  );
}

/** Shows a session, and focuses the card of its request `id`. */
export function goToRequest({ session, id }: { session: string; id?: string }): void {
  if (session !== useSessions.getState().current || useLane.getState() === "sessions") select(session);
  showConversation(session);
  requestAnimationFrame(() => document.querySelector<HTMLElement>(`[data-request="${id}"]`)?.focus());
}

/** Each call goes one request further, through all sessions. */
function goToNextInNeed(): void {
  const next = nextInNeed(document.activeElement?.closest<HTMLElement>("[data-request]")?.dataset.request);
  if (next) goToRequest(next);
  else notify("Nothing needs you.");
}

export function sessionCommands(session: SessionInfo): Choice[] {
  const { id, capabilities } = session;
  const all: [boolean, Choice][] = [
    [true, { label: "Rename the session", run: () => rename(session) }],
    [
      sideAnswerOf(id) !== undefined,
      { label: "Use the side question's answer as a prompt", hint: "Alt U", run: () => makeSideAnswerPrompt(id) },
    ],
    [session.recovery !== undefined, { label: "Retry the last turn", hint: "Alt R", run: () => retry(session) }],
    [session.title !== "", { label: "Hand over to another agent", run: () => handOver(session) }],
    [capabilities.rewindConversation, { label: "Fork the session", run: () => fork(session) }],
    [session.worktree !== undefined && !session.host, { label: "Merge the worktree", run: () => merge(id) }],
    [session.host !== undefined, { label: "Merge into a clone on this machine", run: () => merge(id) }],
    [session.worktree !== undefined, { label: "Update the worktree", run: () => update(id) }],
    [session.worktree !== undefined, { label: "Remove the worktree", run: () => removeWorktree(id) }],
    [capabilities.prompts, { label: "Run the check", run: () => runCheck(session) }],
    [capabilities.prompts && !session.worktree, { label: "Move into a new worktree", run: () => isolate(id) }],
    [capabilities.prompts, { label: "Open a pull request", run: () => showPullRequest(id) }],
    [capabilities.prompts, { label: "Fetch the pull request's checks and comments", run: () => showFeedback(id) }],
    [capabilities.prompts, { label: "Project roots", run: () => editRoots(id) }],
    [capabilities.prompts, { label: "Choose the model", run: () => choose(session, "model") }],
    [capabilities.prompts, { label: "Choose the thinking level", run: () => choose(session, "thinking") }],
    [session.mode !== undefined, { label: "Choose the mode", run: () => choose(session, "mode") }],
    [capabilities.prompts, { label: "List the MCP servers, skills and commands", run: () => showTools(session) }],
    [capabilities.prompts, { label: "Background jobs and ports", run: () => showJobs(id) }],
    [capabilities.prompts, { label: "Grants and allowed hosts", run: () => showGrants(session) }],
    [capabilities.tree, { label: "Go on from any turn", run: () => chooseBranch(id) }],
    [true, { label: "Show or hide the timeline", run: () => toggleStrip("timeline") }],
    [true, { label: "Show or hide tokens and cost", run: () => toggleStrip("usage") }],
    [capabilities.prompts, { label: "Undo the last rewind or revert", run: () => undoRewind(id) }],
    [capabilities.prompts && isBusy(session), { label: "Abort the turn", run: () => abort(session) }],
    [capabilities.prompts, { label: "Stop the session", run: () => stop(session) }],
    [
      true,
      {
        label: session.archived ? "Bring the session back from the archive" : "Archive the session",
        run: () => toggleArchived([session]),
      },
    ],
    [true, { label: "Delete the session", run: () => confirmDeletion([session]) }],
  ];
  return all.filter(([applies]) => applies).map(([, choice]) => choice);
}

export function tabCommands(session: string, prefix = ""): Choice[] {
  return Object.entries(TAB_KINDS).map(([kind, { label }]) => ({
    label: prefix + label,
    run: () => openTab(session, { kind: kind as TabKind }),
  }));
}

function panelCommands(session: string): Choice[] {
  const { tabs, active, mode } = workPanels.get(session);
  const tab = tabs.find(({ id }) => id === active);
  function focusPanel(): void {
    if (mode === "hidden") togglePanel(session);
    showLane("panel", true);
  }
  const refocus = () => showLane(workPanels.get(session).mode === "hidden" ? "conversation" : "panel", true);
  return [
    ...tabCommands(session, "Open a tab: "),
    { label: "Go to the work panel", hint: "Alt 3", run: focusPanel },
    {
      label: "Show or hide the work panel",
      hint: "Alt P",
      run: () => {
        togglePanel(session);
        refocus();
      },
    },
    { label: "Expand or shrink the work panel", hint: "Alt M", run: () => toggleExpanded(session) },
    ...(tab && mode !== "hidden"
      ? [{ label: "Close the tab", hint: "Alt W", run: () => requestClose(session, tab) }]
      : []),
  ];
}

function commands(): Choice[] {
  const { byId, current = "" } = useSessions.getState();
  const session = byId[current];
  return [
    { label: "New session", hint: "Alt N", run: () => newSession() },
    { label: "Go to the inbox", hint: "Alt I", run: showInbox },
    { label: "Start a race", run: () => newRace() },
    { label: "Compare a race", run: () => chooseRace(session) },
    { label: "Go to what needs you", hint: "Alt A", run: goToNextInNeed },
    ...(session ? [...panelCommands(session.id), ...sessionCommands(session)] : []),
    ...(session ? [{ label: "Resume a session", run: () => resume(session) }] : []),
    { label: "Search sessions", hint: "Alt 1", run: () => showLane("sessions", true) },
    { label: "Go to the prompt", hint: "Alt 2", run: () => showLane("conversation", true) },
    { label: "List the slash commands and keys", run: showHelp },
    { label: "Archived sessions", run: showArchived },
    { label: "What it cost: the usage of all sessions", run: showSpending },
    { label: "Choose the theme", run: chooseTheme },
    { label: "Turn desktop notifications on or off", run: toggleNotifications },
  ];
}

export function openPalette(): void {
  const sessions = Object.values(useSessions.getState().byId).filter(
    (each) => (each.title || each.name) && isListed(each),
  );
  const recent = sessions.sort((a, b) => b.updatedAt - a.updatedAt).slice(0, MAX_LISTED_SESSIONS);
  const projects = allProjects();
  const visits = recent.map((each) => ({
    id: each.id,
    label: `Session: ${onHost(each.host, nameOf(each))}`,
    hint: projectName(each, projects),
    run: () => select(each.id),
  }));
  pick("Commands", [...commands(), ...visits]);
}

/** Runs the command of a key. In a terminal it takes only Alt with a digit, because the shell uses the other keys. */
export function handleKey(event: KeyboardEvent): void {
  const key = event.code.replace(/^(Key|Digit)/, "");
  const isForShell = (event.target as Element).closest(".xterm") && !event.metaKey && !/^\d$/.test(key);
  // On a Mac, Option types characters such as @ and #.
  const isTyping = event.altKey && /^[@#|[\]{}\\~]$/.test(event.key);
  if (isTyping || isForShell || event.shiftKey || document.querySelector("dialog[open]")) return;
  const hasControl = event.ctrlKey || event.metaKey;
  const isPalette = hasControl && !event.altKey && event.key === "k";
  const run = isPalette
    ? openPalette
    : event.altKey && !hasControl && commands().find(({ hint }) => hint === `Alt ${key}`)?.run;
  if (!run) return;
  event.preventDefault();
  event.stopPropagation();
  run();
}
