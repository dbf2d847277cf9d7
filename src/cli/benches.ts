// Finds the running benches, and starts one unless an equal one runs already.
import { randomBytes } from "node:crypto";
import { realpathSync } from "node:fs";
import { basename } from "node:path";
import { claudeFolder } from "../agents/claude-code/locations.ts";
import { isFolder } from "../platform/disk.ts";
import { installRoot } from "../platform/install.ts";
import { discoveryFile } from "../platform/paths.ts";
import { startToken } from "../platform/process-identity.ts";
import { Refusal } from "../protocol/errors.ts";
import type { SessionInfo } from "../protocol/sessions.ts";
import { commandOf, findHarness, type NamedHarness } from "../terminals/tmux/harnesses.ts";
import { PROFILE_NAME, prepareProfile } from "../terminals/tmux/profile.ts";
import { type Bench, liveBenches, piRecordOf, saveBench } from "../terminals/tmux/registry.ts";
import { benchIds, HOST_SESSION, openWindow, socketName } from "../terminals/tmux/tmux.ts";
import type { Client } from "./client/client.ts";
import { findNeovim } from "./neovim.ts";
import { type JsonOption, shortId } from "./output.ts";

export interface BenchOptions extends JsonOption {
  workspace?: string;
  modelHarness?: string;
  name?: string;
  session?: string;
  watchOnly?: boolean;
  attach: boolean;
}

export type Running = Bench & { current?: SessionInfo };

export async function running(client: Client): Promise<Running[]> {
  const withSession = async (bench: Bench) => ({
    ...bench,
    current: (await client.call("bench.session", { bench: bench.id })) ?? undefined,
  });
  return Promise.all(liveBenches(await benchIds()).map(withSession));
}

function isOn({ current, resumed }: Running, session: string | undefined): boolean {
  if (!session || !current) return resumed === session;
  return current.id === session;
}

/** Returns a harness that can resume the session. It throws if the session's agent is still running here. */
function harnessFor(session: SessionInfo, asked: NamedHarness, { modelHarness }: BenchOptions): NamedHarness {
  const needed = session.agent.replace(/^claude-code$/, "claude");
  if (session.live)
    throw new Refusal(
      `That session's agent is running. End it with \`awb stop ${shortId(session.id)}\`, or use --watch-only.`,
    );
  if (asked.follows === needed) return asked;
  if (modelHarness) throw new Refusal(`The harness "${modelHarness}" cannot resume a session of ${session.agent}.`);
  return findHarness(needed);
}

export async function open(client: Client, options: BenchOptions): Promise<Running & { created: boolean }> {
  const { session, watchOnly = false } = options;
  const asked = findHarness(options.modelHarness);
  const isFollowed = session && (watchOnly || asked.follows);
  const current = isFollowed ? await client.call("bench.find", { session }) : undefined;
  const folder = options.workspace ?? (current && isFolder(current.cwd) ? current.cwd : ".");
  if (!isFolder(folder)) throw new Refusal(`${folder} is not a directory.`);
  const workspace = realpathSync(folder);
  const harness = current && !watchOnly ? harnessFor(current, asked, options) : asked;
  const askedName = (options.name ?? (basename(workspace) || "root")).replaceAll(/\p{Cc}/gu, " ");
  const others = await running(client);
  const match = others.find(
    (other) =>
      other.workspace === workspace &&
      other.watchOnly === watchOnly &&
      (watchOnly || other.harness === harness.name) &&
      isOn(other, current?.id ?? session) &&
      (session || !options.name || [other.name, other.askedName].includes(askedName)),
  );
  if (match) return { ...match, created: false };

  const words = watchOnly ? undefined : await commandOf(harness, current?.file ?? current?.conversation ?? session);
  const editor = [(await findNeovim()).path];
  const id = randomBytes(6).toString("hex");
  let name = askedName;
  for (let number = 2; others.some((other) => other.name === name); number++) name = `${askedName}-${number}`;
  prepareProfile();
  const env = {
    ...process.env,
    PWD: workspace,
    NVIM_APPNAME: PROFILE_NAME,
    AWB_ROOT: installRoot,
    AWB_BENCH: id,
    AWB_DAEMON_JSON: discoveryFile(),
    AWB_TMUX_SOCKET: socketName(),
    AWB_TMUX_SESSION: HOST_SESSION,
    AWB_PI_RECORD: piRecordOf(id),
  };
  const { window, harnessPid: pid } = await openWindow({ id, name, cwd: workspace, env, editor, harness: words });
  const bench: Bench = {
    ...{ id, name, askedName, workspace, watchOnly, window },
    harness: watchOnly && current ? current.agent : harness.name,
    follows: harness.follows,
    resumed: current?.id ?? session,
    watched: watchOnly ? current?.id : undefined,
    pane: pid ? { pid, start: startToken(pid) } : undefined,
    claude: claudeFolder(process.env),
    createdAt: Date.now(),
  };
  saveBench(bench);
  return { ...bench, current, created: true };
}
