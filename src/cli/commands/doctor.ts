import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { whyItCannotBeSandboxed, whyItCannotStart } from "../../agents/acp/probe.ts";
import { describeModels, describePi } from "../../agents/pi/setup.ts";
import { readConfig } from "../../platform/config.ts";
import { namesIn, orNothing } from "../../platform/disk.ts";
import { findProgram } from "../../platform/find-program.ts";
import { pathWithTools } from "../../platform/install.ts";
import { configFile, logFile, snapshotsDir, stateDir, worktreesDir } from "../../platform/paths.ts";
import { usableVersion } from "../../platform/program-version.ts";
import { messageOf, Refusal } from "../../protocol/errors.ts";
import type { Launch } from "../../protocol/sessions.ts";
import { describeRecording, formatBytes } from "../../protocol/wording.ts";
import { findSandbox } from "../../sandbox/sandbox.ts";
import { ownLaunch } from "../client/connect.ts";
import { withDaemon } from "../daemon.ts";
import { findingsTable } from "../findings.ts";
import { findNeovim } from "../neovim.ts";
import { Exit, type JsonOption, printResult } from "../output.ts";

const MINIMUM_GIT = "2.30.0";

/** Measures a folder in bytes. `du`'s errors are ignored, since it still prints a total when a file vanishes. */
function diskUse(folder: string): Promise<number> {
  return new Promise((resolve) =>
    execFile("du", ["-sk", folder], (_, total) => resolve((Number.parseInt(total, 10) || 0) * 1024)),
  );
}

/** Says in whole sentences when the commands of the installed ACP agents are sandboxed. */
async function sandboxOfAgents(launch: Launch): Promise<string[]> {
  const agents = await withDaemon((client) => client.call("agents.list", { launch }));
  const reasons = agents
    .filter(({ name, missing }) => !missing && name !== "pi")
    .map(({ name }) => ({ name, reason: whyItCannotBeSandboxed(name, launch, process.cwd()) }));
  const held = reasons.filter(({ reason }) => !reason).map(({ name }) => name);
  const presets = readConfig().sandbox.agents ? "every preset" : "auto and read-only";
  return [
    ...(held.length > 0 ? [`It holds the commands of ${held.join(", ")} under ${presets}`] : []),
    ...reasons.flatMap(({ name, reason }) => (reason ? `Those of ${name} ask instead, because ${reason}` : [])),
  ];
}

/** The checks, by name. Each resolves with what it found, or throws the cause and the remedy. */
const CHECKS: Record<string, (launch: Launch) => Promise<string>> = {
  node: async () => `${process.versions.node} (${process.execPath})`,
  neovim: () => findNeovim().then(({ version, path }) => `${version} (${path})`),
  async git() {
    const path = findProgram("git", pathWithTools());
    const version = path && (await usableVersion(path, MINIMUM_GIT));
    if (!version) throw new Refusal(`git ${MINIMUM_GIT} or later is not on PATH. Install it.`);
    return `${version} (${path})`;
  },
  async config() {
    readConfig();
    return existsSync(configFile()) ? configFile() : `none at ${configFile()}, so the defaults apply`;
  },
  pi: describePi,
  model: describeModels,
  async agents(launch) {
    const agents = await withDaemon((client) => client.call("agents.list", { launch }));
    const installed = agents.filter(({ name, missing }) => !missing && name !== "pi");
    const causes = (await Promise.all(installed.map(({ name }) => whyItCannotStart(name, launch)))).filter(Boolean);
    if (causes.length > 0) throw new Refusal(`An installed agent cannot start: ${causes.join("; ")}`);
    return agents.map(({ name, missing }) => (missing ? `${name} (not installed)` : name)).join(", ");
  },
  async sandbox(launch) {
    const found = await findSandbox();
    if (!("missing" in found)) return [found.name, ...(await sandboxOfAgents(launch))].join(". ");
    const words = `not sandboxed: ${found.missing}. Commands run with your full rights, and the auto preset asks`;
    if (readConfig().sandbox.enabled) throw new Refusal(words);
    return words;
  },
  async changes() {
    const { uncovered, ...recording } = await withDaemon((client) => client.call("daemon.recording", {}));
    const gaps = uncovered.map(({ root, problems }) => `Snapshots do not cover ${root}: ${problems.join("; ")}.`);
    const remedy = `Ignore what need not be kept, or raise the caps under "snapshots" in ${configFile()}.`;
    if (recording.reason && gaps.length > 0)
      throw new Refusal([describeRecording(recording), ...gaps, remedy].join(" "));
    return [describeRecording(recording), ...gaps].join(" ");
  },
  async disk() {
    const [state = 0, snapshots = 0, worktrees = 0] = await Promise.all(
      [stateDir(), snapshotsDir(), worktreesDir()].map(diskUse),
    );
    const kept = `changes are kept for ${readConfig().snapshots.keep_days} days`;
    const damaged = namesIn(stateDir()).filter((name) => name.startsWith("damaged-"));
    const aside = damaged.length > 0 ? `; kept aside in ${stateDir()}: ${damaged.join(", ")}` : "";
    return `store ${formatBytes(Math.max(0, state - snapshots))}, snapshots ${formatBytes(snapshots)}, worktrees ${formatBytes(worktrees)}; ${kept}${aside}`;
  },
  async daemon() {
    const { pid } = await withDaemon((client) => client.call("daemon.status", {}));
    return `process ${pid}, log in ${logFile()}`;
  },
};

/** Returns a check for each host. The check of the config reports a file that cannot be read. */
function hostChecks(connects: boolean): typeof CHECKS {
  const check = (host: string) => async () => {
    const info = await withDaemon(async (client) =>
      connects
        ? client.call("hosts.connect", { host })
        : (await client.call("hosts.list", {})).find(({ name }) => name === host),
    );
    if (info?.problem) throw new Refusal(info.problem);
    return info?.version ? `awb ${info.version} (${info.through})` : "has not answered yet";
  };
  return Object.fromEntries(
    Object.keys(orNothing(readConfig)?.hosts ?? {}).map((name) => [`host ${name}`, check(name)]),
  );
}

export default async function doctor(options: JsonOption & { pi?: string; connect: boolean }): Promise<number> {
  const launch = { ...ownLaunch(), pi: { command: options.pi } };
  const checks = await Promise.all(
    Object.entries({ ...CHECKS, ...hostChecks(options.connect) }).map(([name, check]) =>
      check(launch).then(
        (detail) => ({ name, ok: true, detail }),
        (error) => ({ name, ok: false, detail: messageOf(error) }),
      ),
    ),
  );
  const ok = checks.every((check) => check.ok);
  printResult(options, { ok, checks }, findingsTable(checks));
  return ok ? Exit.done : Exit.failed;
}
