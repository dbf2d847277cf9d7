// Confines a command, with whatever this system offers.
import { execFile } from "node:child_process";
import { mkdirSync, mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import which from "which";
import { readConfig } from "../platform/config.ts";
import { removeFolder } from "../platform/disk.ts";
import { pathWithTools } from "../platform/install.ts";
import { scratchDir } from "../platform/paths.ts";
import { messageOf } from "../protocol/errors.ts";
import { bubblewrapCommand, overlay } from "./bubblewrap.ts";
import type { Confinement } from "./confinement.ts";
import { seatbeltCommand } from "./seatbelt.ts";

const PROBE_TIMEOUT_MS = 10_000;
/** These variables are removed, because they lead to programs outside the sandbox. */
const DROPPED_VARIABLES = ["NVIM", "NVIM_LISTEN_ADDRESS", "TMUX", "TMUX_PANE", "DBUS_SESSION_BUS_ADDRESS"];

export interface Sandbox {
  name: string;
  /** Whether commands see their temporary folder as /tmp. */
  ownsTmp: boolean;
  /** Whether this sandbox can show a folder as it is while it keeps the changes to it elsewhere. */
  canLayer(folder: string): Promise<boolean>;
  /** The path of bubblewrap, if that is the sandbox. Only it can give a session a private network. */
  bubblewrap?: string;
  /** Returns the arguments to put before a command to run it in this sandbox. */
  wrap(confinement: Confinement): string[];
}

const KIND =
  process.platform === "darwin"
    ? { name: "the macOS sandbox", program: "/usr/bin/sandbox-exec", ownsTmp: false, commandFor: seatbeltCommand }
    : { name: "bubblewrap", program: "bwrap", ownsTmp: true, commandFor: bubblewrapCommand };

let proven: Sandbox | undefined;
let runningSearch: Promise<Sandbox | { missing: string }> | undefined;

/** Resolves with a sandbox that has been seen to work, or with the reason why there is none. */
export async function findSandbox(): Promise<Sandbox | { missing: string }> {
  if (!readConfig().sandbox.enabled) return { missing: "sandbox.enabled is false in the config" };
  if (proven) return proven;
  runningSearch ??= searchForSandbox().finally(() => {
    runningSearch = undefined;
  });
  return runningSearch;
}

async function searchForSandbox(): Promise<Sandbox | { missing: string }> {
  let missing = `${KIND.name} is not installed; scripts/setup installs it`;
  // The daemon's own PATH is searched, because the session's may lead into the project.
  for (const program of which.sync(KIND.program, { path: pathWithTools(), all: true, nothrow: true }) ?? []) {
    const candidate = sandboxOf(program);
    const failure = await probe(candidate);
    if (!failure) {
      proven = candidate;
      return candidate;
    }
    missing = `${KIND.name} does not work here (${failure})`;
  }
  return { missing };
}

function sandboxOf(program: string): Sandbox {
  const { name, ownsTmp, commandFor } = KIND;
  const layered = new Map<string, Promise<boolean>>();
  return {
    name,
    ownsTmp,
    canLayer(folder) {
      if (!layered.has(folder)) layered.set(folder, probeOverlay(program, folder));
      return layered.get(folder) as Promise<boolean>;
    },
    bubblewrap: KIND.program === "bwrap" ? program : undefined,
    wrap: (confinement) => [
      ...(confinement.privateNetwork ?? []),
      "/usr/bin/env",
      ...DROPPED_VARIABLES.flatMap((variable) => ["-u", variable]),
      ...envArguments(confinement.env),
      `TMPDIR=${ownsTmp ? "/tmp" : confinement.temp}`,
      ...commandFor(program, confinement),
    ],
  };
}

function envArguments(changes: Confinement["env"] = {}): string[] {
  const entries = Object.entries(changes);
  return [
    ...entries.flatMap(([variable, value]) => (value === undefined ? ["-u", variable] : [])),
    ...entries.flatMap(([variable, value]) => (value === undefined ? [] : `${variable}=${value}`)),
  ];
}

/** An overlay depends on bubblewrap's version, the kernel and both file systems, so only a trial can tell. */
async function probeOverlay(program: string, folder: string): Promise<boolean> {
  const trial = mkdtempSync(join(scratchDir(), "overlay-"));
  const own = join(trial, "own");
  mkdirSync(own);
  // It is mounted twice, as it will be while a background job runs. Some kernels refuse that.
  const args = ["--unshare-user", "--ro-bind", "/", "/", ...overlay(folder, own), ...overlay(folder, own)];
  return promisify(execFile)(program, [...args, "/bin/sh", "-c", ":"], { timeout: PROBE_TIMEOUT_MS })
    .then(
      () => true,
      () => false,
    )
    .finally(() => removeFolder(trial));
}

/** Runs a trivial command in the sandbox, and resolves with the cause if it fails. */
async function probe(sandbox: Sandbox): Promise<string | undefined> {
  const temp = realpathSync(mkdtempSync(join(tmpdir(), "awb-probe-")));
  try {
    const nothing = { writable: [], readOnly: [], hidden: [], visible: [], sockets: [], network: false };
    const [program = "", ...args] = sandbox.wrap({ ...nothing, cwd: "/", temp, store: temp });
    await promisify(execFile)(program, [...args, "/bin/sh", "-c", ":"], { timeout: PROBE_TIMEOUT_MS });
    return undefined;
  } catch (error) {
    return ((error as { stderr?: string }).stderr?.trim() || messageOf(error)).split("\n")[0];
  } finally {
    rmSync(temp, { recursive: true, force: true });
  }
}
