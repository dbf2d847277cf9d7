// The daemon's entry: wires the features to the store and the socket.

import type { Gate } from "../agents/agent.ts";
import { serveChanges } from "../changes/change-methods.ts";
import { serveReviews } from "../changes/review/review-methods.ts";
import { Reviews } from "../changes/review/reviews.ts";
import { serveSessionDiffs } from "../changes/review/session-diff-methods.ts";
import { serveRewind } from "../changes/rewind/rewind-methods.ts";
import { Rewinder } from "../changes/rewind/rewinder.ts";
import { Tracker } from "../changes/tracker.ts";
import { changeWatcher } from "../changes/watcher.ts";
import { serveWorktrees } from "../changes/worktrees/worktree-methods.ts";
import { serveConsent } from "../consent/consent-methods.ts";
import { Decisions } from "../consent/decisions.ts";
import { createGate } from "../consent/gate.ts";
import { createGateContext } from "../consent/gate-context.ts";
import { Grants } from "../consent/grants.ts";
import { serveProjects } from "../consent/roots/root-methods.ts";
import { serveEditors } from "../editor/editor-methods.ts";
import { Editors } from "../editor/editors.ts";
import { awbCommand, currentBuild, pinRuntimeFiles } from "../platform/install.ts";
import { toLine } from "../platform/json-lines.ts";
import { log } from "../platform/log.ts";
import { storeFile } from "../platform/paths.ts";
import { servePrompts } from "../prompts/prompt-methods.ts";
import type { StartReport } from "../protocol/daemon.ts";
import { messageOf, Refusal } from "../protocol/errors.ts";
import { serveAgents } from "../sessions/agent-methods.ts";
import { serveRequests } from "../sessions/request-methods.ts";
import { Requests } from "../sessions/requests.ts";
import { serveSearch } from "../sessions/search/search-methods.ts";
import type { Session } from "../sessions/session.ts";
import { serveSessions, sessionAnnouncer } from "../sessions/session-methods.ts";
import { Sessions } from "../sessions/sessions.ts";
import { serveTranscripts } from "../sessions/transcript-methods.ts";
import { serveWatches, Watches } from "../sessions/watch/watches.ts";
import { openStore } from "../store/recovery.ts";
import { serveShells } from "../terminals/shell/worksheet-methods.ts";
import { serveBenches } from "../terminals/tmux/bench-methods.ts";
import { serveGuests } from "../tools/guests.ts";
import { runTool } from "../tools/run.ts";
import { serveArtifacts } from "../views/artifact-methods.ts";
import { serveFiles } from "../views/files/file-methods.ts";
import { serveHistory } from "../views/history/history-methods.ts";
import { serveOverview } from "../views/overview-methods.ts";
import { serveTimelines } from "../views/timeline/timeline-methods.ts";
import { serveDaemon } from "./daemon-methods.ts";
import { serveDesk } from "./http/desk-methods.ts";
import { shrinkWhenIdle } from "./idle-memory.ts";
import { acquireDaemonLock, freshSocketPath, removeDiscoveryFile, writeDiscoveryFile } from "./lock.ts";
import { pruneRegularly } from "./pruning.ts";
import { Server } from "./server.ts";
import { StateWatch } from "./state-watch.ts";

/** Resolves with what the user should be warned of. */
async function serve(): Promise<string | undefined> {
  const { db, warning } = openStore(storeFile());
  if (warning) log(warning);
  pinRuntimeFiles();
  const server = new Server();
  const requests = new Requests(db);
  const records = { requests, grants: new Grants(db), decisions: new Decisions(db) };
  const announce = sessionAnnouncer(server);
  function changed(session: Session): void {
    announce(session);
    indexLater();
  }
  const tracker = new Tracker(db);
  const editors = new Editors();
  const gateContextOf = (session: Session) => createGateContext(session, records, tracker, editors);
  const rewinder = new Rewinder(tracker);
  const sessions = new Sessions({
    db,
    requests,
    changed,
    followTranscript: (session): Promise<void> => watches.wake(session),
    suggest: (session, text) => server.broadcast("prompt.suggested", { session, text }),
    changes: changeWatcher(tracker),
    gateFor: (session): Gate => ({
      ...createGate(gateContextOf(session), records),
      tool: (call) => runTool(gateContextOf(session), reviews, call),
      toolServer: () => ({
        command: awbCommand,
        args: ["mcp"],
        env: { AWB_TOOLS_SOCKET: discovery.socket, AWB_TOOLS_TOKEN: server.toolToken(session.id) },
      }),
    }),
  });
  const reviews = new Reviews(sessions, rewinder);
  const watches = new Watches(db, sessions);
  const discovery = { pid: process.pid, socket: freshSocketPath(), token: server.token };

  const indexLater = serveSearch(server, sessions, db);
  serveSessions(server, sessions);
  serveAgents(server, sessions);
  serveTranscripts(server, sessions, db);
  serveWatches(server, watches);
  serveTimelines(server, sessions, tracker.log);
  const benches = serveBenches(server, sessions, watches);
  serveRequests(server, requests, (id) => changed(sessions.find(id)));
  serveConsent(server, sessions, records);
  serveProjects(server, sessions, records, tracker.log);
  servePrompts(server, sessions, db, tracker.reads, editors);
  serveOverview(server, sessions, requests, tracker.log);
  serveHistory(server, sessions, db, (peer, session) => editors.showed(peer, session));
  serveChanges(server, sessions, tracker);
  serveEditors(server, editors, requests, tracker);
  serveSessionDiffs(server, sessions, tracker);
  serveReviews(server, sessions, reviews);
  serveGuests(server, sessions, gateContextOf, reviews, (bench) => benches.editorOf(bench));
  serveRewind(server, sessions, rewinder);
  serveWorktrees(server, sessions, rewinder);
  serveFiles(server, sessions, editors);
  serveArtifacts(server, sessions, tracker.log);
  const shells = serveShells(server, sessions);
  const resumeDesk = serveDesk(server, (stream, admit) => server.accept(stream, admit));

  const stateWatch = new StateWatch({
    socket: discovery.socket,
    restoreStore: () => db.restore(),
    listenAgain: () => server.listen(discovery.socket).then(() => writeDiscoveryFile(discovery)),
    stop: () => void stop(false),
  });

  async function stop(replaced: boolean): Promise<void> {
    if (server.closing) return;
    const holdsLock = stateWatch.end();
    server.close();
    server.broadcast("daemon.stopping", { replaced });
    await Promise.all([sessions.interruptAll("the daemon was stopped"), shells.endAll()]);
    await tracker.flushAll();
    // Otherwise these names may be another daemon's by now.
    if (holdsLock) removeDiscoveryFile(discovery);
    db.close();
    log(replaced ? "replaced by a newer build" : "stopped");
    // A moment for the last replies to leave.
    await new Promise(setImmediate);
    process.exit(0);
  }

  serveDaemon(server, { sessions, requests, shells, socket: discovery.socket, stop });
  for (const signal of ["SIGTERM", "SIGINT"]) process.on(signal, () => void stop(false));

  await sessions.interruptAll("the daemon ended unexpectedly");
  await tracker.recover();
  await rewinder.transactions.recover((id) => sessions.find(id));
  pruneRegularly(tracker, () => rewinder.actions.pending().length > 0);
  shrinkWhenIdle();
  await server.listen(discovery.socket);
  await resumeDesk();
  writeDiscoveryFile(discovery);
  stateWatch.start();
  log(`started ${currentBuild().version} as process ${process.pid}`);
  return warning;
}

function report(outcome: StartReport): void {
  process.stdout.write(toLine(outcome));
}

// Whoever started us may leave at any moment, taking the other end of these pipes and the terminal along.
process.stdout.on("error", () => {});
process.stderr.on("error", () => {});
process.on("SIGHUP", () => {});

try {
  let warning: string | undefined;
  if (await acquireDaemonLock()) {
    // One session's fault must not take the others down.
    process.on("uncaughtException", (error) => log("uncaught", error));
    warning = await serve();
  }
  report({ ready: true, warning });
} catch (error) {
  log("could not start", error);
  report({ error: error instanceof Refusal ? error.message : `The daemon could not start: ${messageOf(error)}` });
  process.exit(1);
}
