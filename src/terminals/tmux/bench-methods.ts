// Tells each bench's editor which session its agent is in.
import { existsSync, readFileSync } from "node:fs";
import { claudeFolder, findTranscript, recordUnder } from "../../agents/claude-code/locations.ts";
import { log } from "../../platform/log.ts";
import { startToken } from "../../platform/process-identity.ts";
import type { Peer, Router } from "../../protocol/methods.ts";
import type { Launch } from "../../protocol/sessions.ts";
import type { Session } from "../../sessions/session.ts";
import type { Sessions } from "../../sessions/sessions.ts";
import type { Watches } from "../../sessions/watch/watches.ts";
import { type Bench, loadBench, piRecordOf } from "./registry.ts";

const POLL_MS = 300;
const ACTIVITIES: Record<string, string> = {
  busy: "working in its terminal",
  waiting: "waiting for you in its terminal",
};

interface AgentStatus {
  session?: Session;
  activity?: string;
  /** True when the agent is in a session that it has not saved yet. */
  isBlank?: boolean;
}

export function serveBenches(
  router: Router,
  sessions: Sessions,
  watches: Watches,
): { editorOf(bench: string): Peer | undefined } {
  const editors = new Map<string, Peer>();

  async function claudeIn({ pane, claude }: Bench): Promise<AgentStatus> {
    const record = pane && startToken(pane.pid) === pane.start ? recordUnder(claude, pane.pid) : undefined;
    const file = record && findTranscript(claude, record.sessionId);
    return file && !watches.wasDeleted(file)
      ? { session: await watches.watch(file), activity: ACTIVITIES[record.status ?? ""] }
      : { isBlank: record !== undefined };
  }

  function piIn({ id, workspace }: Bench, launch: Launch): AgentStatus {
    const file = existsSync(piRecordOf(id)) ? readFileSync(piRecordOf(id), "utf8") : "";
    const known = () => sessions.all().find(({ record }) => record.pointer?.ref === file);
    if (existsSync(file) && !known()) sessions.discover(workspace, launch);
    return { session: known(), isBlank: file !== "" && !known() };
  }

  async function statusOf(id: string, launch: Launch): Promise<AgentStatus> {
    const bench = loadBench(id);
    if (bench?.watched) return { session: sessions.get(bench.watched), isBlank: !sessions.get(bench.watched) };
    if (bench?.follows === "claude") return claudeIn(bench);
    return bench?.follows === "pi" ? piIn(bench, launch) : {};
  }

  router.handle("bench.session", async ({ bench, launch }) => (await statusOf(bench, launch)).session?.info() ?? null);

  router.handle("bench.find", async ({ session, launch }) => {
    const file = findTranscript(claudeFolder(launch.env), session);
    if (!file) sessions.discover(undefined, launch);
    return (file ? await watches.watch(file) : sessions.find(session)).info();
  });

  router.handle("bench.follow", ({ bench, launch }, peer) => {
    let current: Session | undefined;
    let isOver = false;
    async function poll(): Promise<void> {
      const {
        isBlank,
        session = isBlank ? undefined : current,
        activity,
      } = await statusOf(bench, launch).catch((error): AgentStatus => {
        log(`bench ${bench}`, error);
        return {};
      });
      if (isOver) return;
      if (session !== current) {
        current?.setTerminalActivity(undefined);
        peer.notify("bench.changed", { bench, session: session?.info() });
      }
      current = session;
      current?.setTerminalActivity(activity);
      setTimeout(poll, POLL_MS);
    }
    peer.hold("bench", {
      close() {
        isOver = true;
        current?.setTerminalActivity(undefined);
        if (editors.get(bench) === peer) editors.delete(bench);
      },
    });
    editors.set(bench, peer);
    void poll();
    return null;
  });

  return { editorOf: (bench) => editors.get(bench) };
}
