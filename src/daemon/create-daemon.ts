// Wires every feature to the store and the socket. Each part is built only from the parts above it.
import { dirname } from "node:path";
import type { AgentDriver } from "../agents/agent.ts";
import { Blames, serveBlame } from "../changes/blame-methods.ts";
import { serveChanges } from "../changes/change-methods.ts";
import { serveCommits } from "../changes/commit/commit-methods.ts";
import { handoverBrief } from "../changes/handover-brief.ts";
import { HunkActions } from "../changes/hunks/hunk-actions.ts";
import { Listing } from "../changes/hunks/listing.ts";
import { Unreviewed } from "../changes/hunks/unreviewed.ts";
import { servePullRequests } from "../changes/pull-requests/pull-request-methods.ts";
import { serveReviews } from "../changes/review/review-methods.ts";
import { Reviews } from "../changes/review/reviews.ts";
import { serveSessionDiffs } from "../changes/review/session-diff-methods.ts";
import { serveRewind } from "../changes/rewind/rewind-methods.ts";
import { Rewinder } from "../changes/rewind/rewinder.ts";
import { Tracker } from "../changes/tracker.ts";
import { Isolations } from "../changes/worktrees/isolation.ts";
import { Merges } from "../changes/worktrees/merges.ts";
import { serveWorktreeStarts } from "../changes/worktrees/start-methods.ts";
import { WorktreeStatuses } from "../changes/worktrees/statuses.ts";
import { serveWorktrees } from "../changes/worktrees/worktree-methods.ts";
import { Worktrees } from "../changes/worktrees/worktrees.ts";
import { serveChecks } from "../checks/check-methods.ts";
import { Checks } from "../checks/checks.ts";
import { CheckSandbox } from "../consent/check-sandbox.ts";
import { serveConsent } from "../consent/consent-methods.ts";
import { Decisions } from "../consent/decisions.ts";
import { Gates } from "../consent/gate.ts";
import { Grants } from "../consent/grants.ts";
import { SessionNetworks } from "../consent/network/session-network.ts";
import { NewSettings } from "../consent/new-settings.ts";
import { ProjectCommands } from "../consent/project-commands.ts";
import { serveRoots } from "../consent/roots/root-methods.ts";
import { serveDeletion } from "../deletion/deletion-methods.ts";
import { Eraser } from "../deletion/eraser.ts";
import { serveEditors } from "../editor/editor-methods.ts";
import { Editors } from "../editor/editors.ts";
import { serveHunks } from "../editor/hunk-methods.ts";
import { CloneMerges } from "../hosts/clones/clone-merges.ts";
import { serveClones } from "../hosts/clones/clone-methods.ts";
import { serveExports, standingOf } from "../hosts/clones/export-methods.ts";
import { Feeds } from "../hosts/feeds.ts";
import { Hosts, serveHosts } from "../hosts/hosts.ts";
import { serveHostLists } from "../hosts/list-methods.ts";
import { Mirror } from "../hosts/mirror.ts";
import { servePorts } from "../hosts/ports/port-methods.ts";
import { serveRouting } from "../hosts/routing/routing.ts";
import { currentBuild, pinRuntimeFiles, runtimeFile } from "../platform/install.ts";
import { log } from "../platform/log.ts";
import { storeFile } from "../platform/paths.ts";
import { servePrompts } from "../prompts/prompt-methods.ts";
import { serveRaces } from "../races/race-methods.ts";
import { Races } from "../races/races.ts";
import { serveAgents } from "../sessions/agent-methods.ts";
import { serveArchive } from "../sessions/archive-methods.ts";
import { serveForks } from "../sessions/fork-methods.ts";
import { serveRecovery } from "../sessions/recovery/recovery-methods.ts";
import { Waits } from "../sessions/recovery/waits.ts";
import { serveRequests } from "../sessions/request-methods.ts";
import { Requests } from "../sessions/requests.ts";
import { serveSearch } from "../sessions/search/search-methods.ts";
import { serveSessions } from "../sessions/session-methods.ts";
import { Sessions } from "../sessions/sessions.ts";
import { serveSideQuestions } from "../sessions/side-question-methods.ts";
import { serveTranscripts } from "../sessions/transcript-methods.ts";
import { serveWatches, Watches } from "../sessions/watch/watches.ts";
import { eraseLeftoverState } from "../store/erasure.ts";
import { openStore } from "../store/recovery.ts";
import { serveJobs } from "../terminals/jobs/job-methods.ts";
import { serveShells } from "../terminals/shell/worksheet-methods.ts";
import { serveBenches } from "../terminals/tmux/bench-methods.ts";
import { runTool } from "../tools/run.ts";
import { SelectionEdits, serveSelectionEdits } from "../tools/selection-edits.ts";
import { serveTools } from "../tools/tool-methods.ts";
import { serveArtifacts } from "../views/artifacts/artifact-methods.ts";
import { serveFiles } from "../views/files/file-methods.ts";
import { serveHistory } from "../views/history/history-methods.ts";
import { Endings } from "../views/notifications/endings.ts";
import { serveNotifications } from "../views/notifications/notification-methods.ts";
import { serveFeed } from "../views/overview/feed-methods.ts";
import { serveOverview } from "../views/overview/overview-methods.ts";
import { serveTimelines } from "../views/timeline/timeline-methods.ts";
import { Spendings } from "../views/usage/spending.ts";
import { serveUsage } from "../views/usage/usage-methods.ts";
import { serveDaemon } from "./daemon-methods.ts";
import { serveDesk } from "./http/desk-methods.ts";
import { freshSocketPath, removeDiscoveryFile, writeDiscoveryFile } from "./lock.ts";
import { pruneRegularly } from "./pruning.ts";
import { Server, toolsSocketBeside } from "./server.ts";
import { StateWatch } from "./state-watch.ts";

export interface DaemonOptions {
  /** Chooses each session's driver in place of the usual table, so that a test can supply an agent that needs no process. */
  driverOf?(agent: string): AgentDriver;
  /** Called once the daemon has stopped and its last replies have left. */
  onStopped(): void;
}

export interface Daemon {
  /** What the user should be told about the store, such as that a damaged one was set aside. */
  warning?: string;
  /** Finishes what the last daemon left undone, then accepts connections. */
  start(): Promise<void>;
  /** Ends every agent and closes the store. `replaced` tells clients that a newer daemon follows. */
  stop(replaced: boolean): Promise<void>;
}

/** Builds the daemon without starting it. The caller must hold the daemon's lock. */
export function createDaemon({ driverOf, onStopped }: DaemonOptions): Daemon {
  const { db, warning } = openStore(storeFile());
  if (warning) log(warning);
  eraseLeftoverState(db);
  pinRuntimeFiles();
  const socket = freshSocketPath();
  const server = new Server(socket);
  const discovery = { pid: process.pid, socket, token: server.token };

  const hosts = new Hosts();
  const requests = new Requests(db);
  const records = { requests, grants: new Grants(db), decisions: new Decisions(db) };
  const sessions = new Sessions(db, requests, driverOf);
  const mirror = new Mirror(db, { sessions, requests });
  const feeds = new Feeds(hosts, mirror);
  const watches = new Watches(db, sessions);
  const tracker = new Tracker(db, sessions);
  const rewinder = new Rewinder(tracker);
  const unreviewed = new Unreviewed(tracker, sessions);
  const hunks = { unreviewed, listing: new Listing(unreviewed), actions: new HunkActions(unreviewed) };
  const reviews = new Reviews(sessions, rewinder, hunks);
  const merges = new Merges(sessions, rewinder, reviews.writes);
  const cloneMerges = new CloneMerges(rewinder, reviews.writes);
  const worktreeStatuses = new WorktreeStatuses(sessions, merges, tracker);
  const blames = new Blames(sessions, tracker);
  const projectCommands = new ProjectCommands(records);
  const worktrees = new Worktrees(db, sessions, requests, projectCommands);
  const isolations = new Isolations(sessions, rewinder, worktrees);
  const editors = new Editors();
  const networks = new SessionNetworks(sessions, records);
  const checks = new Checks({
    sessions,
    tracker,
    editors,
    projectCommands,
    sandbox: new CheckSandbox(records, networks),
  });
  const sendPrompt = servePrompts(server, sessions, db, tracker.reads, editors);
  const races = new Races({ db, sessions, worktrees, merges, checks, projectCommands, sendPrompt });
  const selectionEdits = new SelectionEdits(sessions, tracker, editors);
  const gates = new Gates({
    records,
    tracker,
    editors,
    networks,
    newSettings: new NewSettings(sessions, tracker),
    runTool: (context, call) => runTool(context, { reviews, blames }, call),
    restrict: (context, gate) => selectionEdits.restrict(context, gate),
    toolServerOf: (session) => ({
      command: process.execPath,
      args: [runtimeFile("mcp-relay.cjs")],
      env: { AWB_TOOLS_SOCKET: toolsSocketBeside(socket), AWB_TOOLS_TOKEN: server.toolToken(session) },
    }),
  });
  sessions.load({
    createGate: (session) => gates.create(session),
    makeReceipt: async (session) => checks.markReceipt(session, await tracker.makeReceipt(session)),
    followTranscript: (session) => watches.wake(session),
    describeHandover: (session) => handoverBrief(sessions, tracker, session),
    overlapping: (session) => [...tracker.log.overlapping(session), ...worktreeStatuses.overlapping(session)],
    describe: (session) => ({ check: checks.results.describe(session), ...races.describe(session) }),
    refresh: (some) => checks.staleness.look(some),
  });

  serveSessions(server, sessions);
  serveForks(server, sessions);
  serveSideQuestions(server, sessions, db);
  const waits = new Waits(db, sessions);
  serveRecovery(server, sessions, db, waits);
  serveSearch(server, sessions, db);
  serveAgents(server, sessions);
  serveTranscripts(server, sessions, db);
  serveWatches(server, watches);
  serveTimelines(server, sessions, tracker.log);
  serveRequests(server, requests);
  serveConsent(server, sessions, records);
  serveRoots(server, sessions, records, tracker.log);
  serveHostLists(server, feeds);
  const overview = { sessions, requests, changeLog: tracker.log, worktrees: worktreeStatuses };
  const endings = new Endings(sessions);
  serveOverview(server, overview, feeds);
  serveFeed(server, { ...overview, endings, daemon: feeds.daemon, standingOf: (of) => standingOf(rewinder, of) });
  serveNotifications(server, { sessions, requests, endings, feeds });
  serveHistory(server, sessions, db, (peer, session) => {
    editors.showed(peer, session);
    if (peer.launch) sessions.emit("shown", sessions.find(session), peer.launch);
  });
  serveChanges(server, tracker);
  serveBlame(server, blames);
  serveEditors(server, editors, requests, tracker);
  serveHunks(server, hunks, editors);
  serveSessionDiffs(server, sessions, tracker);
  serveReviews(server, sessions, reviews);
  serveCommits(server, sessions, tracker, reviews.writes);
  serveRewind(server, sessions, rewinder);
  serveWorktrees(server, sessions, merges, worktreeStatuses);
  serveExports(server, sessions, merges, rewinder);
  serveChecks(server, sessions, checks);
  serveRaces(server, races, { sessions, checks, tracker, requests });
  servePullRequests(server, sessions, { tracker, merges, writes: reviews.writes });
  serveJobs(server, sessions, (session) => networks.of(session).jobs);
  serveFiles(server, sessions, editors);
  serveArtifacts(server, sessions, tracker.log);
  const benches = serveBenches(server, sessions, watches);
  server.onToolsClient = serveTools(server, {
    sessions,
    gates,
    editors,
    editorOfBench: (bench) => benches.editorOf(bench),
  });
  serveSelectionEdits(server, sessions, selectionEdits);
  const shells = serveShells(server, sessions);
  const spendings = new Spendings(db, sessions);
  const eraser = new Eraser({ sessions, rewinder, spendings });
  sessions.on("deleted", ({ id }) => server.dropSession(id));
  mirror.on("erased", () => eraser.eraseRemoteTraces());
  serveUsage(server, sessions, spendings, feeds);
  serveArchive(server, sessions);
  serveWorktreeStarts(server, { sessions, worktrees, isolations, erase: (session) => eraser.delete([session]) });
  serveDeletion(server, { sessions, eraser, changeLog: tracker.log, terminalsOf: shells.terminalsOf });
  serveHosts(server, hosts);
  const resumeDesk = serveDesk(server, (stream, admit) => server.accept(stream, admit));

  async function listen(): Promise<void> {
    await server.listen();
    writeDiscoveryFile(discovery);
  }
  const stateWatch = new StateWatch({
    sockets: [socket, toolsSocketBeside(socket)],
    restoreStore: () => db.restore(),
    listenAgain: listen,
  });
  db.onReplaced = () => stateWatch.storeReplaced();

  async function stop(replaced: boolean): Promise<void> {
    if (server.closing) return;
    const holdsLock = stateWatch.end();
    server.close();
    waits.close();
    hosts.close();
    closePorts();
    server.broadcast("daemon.stopping", { replaced });
    await Promise.all([
      tracker.closeSpare(),
      sessions.interruptAll({ failure: "daemon-stopped", cause: "the daemon was stopped" }),
      shells.endAll(),
    ]);
    await tracker.flushAll();
    // Without the lock, the discovery file and the socket may be another daemon's by now.
    if (holdsLock) removeDiscoveryFile(discovery);
    db.close();
    log(replaced ? "replaced by a newer build" : "stopped");
    await new Promise(setImmediate);
    onStopped();
  }
  serveDaemon(server, { sessions, requests, shells, hosts, socket, stop });
  const localRaceIds = () =>
    races.entries.races().flatMap((entries) => entries.flatMap(({ race, session }) => [race, session]));
  serveRouting(server, { hosts, mirror, db, localRaceIds });
  // This comes after the routing, because it keeps some undos of remote sessions from being sent to their hosts.
  serveClones(server, { db, sessions, hosts, mirror, cloneMerges });
  const closePorts = servePorts(server, hosts, mirror, dirname(socket));

  async function start(): Promise<void> {
    tracker.prepareSpare();
    await sessions.interruptAll({ failure: "daemon-crashed", cause: "the daemon ended unexpectedly" });
    await tracker.recover();
    await rewinder.transactions.recover(({ session, clone }) =>
      clone ? cloneMerges.ownerOf({ session, clone }) : sessions.find(session),
    );
    await isolations.recover();
    await worktrees.recover();
    await checks.recover();
    await pruneRegularly(tracker, () => eraser.isErasing || rewinder.actions.pending().length > 0);
    await eraser.start();
    await server.listen();
    hosts.start();
    feeds.forgetOtherHosts();
    await resumeDesk();
    writeDiscoveryFile(discovery);
    stateWatch.start(() => void stop(false));
    log(`started ${currentBuild().version} as process ${process.pid}`);
  }

  return { warning, start, stop };
}
