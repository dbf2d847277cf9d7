// Connects to the daemon, and starts it when none runs.
import { spawn } from "node:child_process";
import { createConnection } from "node:net";
import { reachDaemon } from "../../platform/discovery.ts";
import { awbCommand, currentBuild } from "../../platform/install.ts";
import { logFile } from "../../platform/paths.ts";
import type { StartReport } from "../../protocol/daemon.ts";
import { Refusal } from "../../protocol/errors.ts";
import type { Launch } from "../../protocol/sessions.ts";
import { Client } from "./client.ts";

const MAX_ATTEMPTS = 5;

export function ownLaunch(): Launch {
  return { env: process.env as Record<string, string> };
}

/** Connects to the daemon if one is running. It never starts or replaces one. */
export async function connectIfRunning(discoveryFile?: string): Promise<Client | undefined> {
  const reached = await reachDaemon(discoveryFile);
  if (!reached) return undefined;
  const client = new Client(reached.socket);
  return client.call("hello", { token: reached.token, hosts: true }).then(
    () => client,
    () => void client.close(),
  );
}

export async function connectTo(socket: string, token: string): Promise<Client> {
  const client = new Client(createConnection(socket));
  await client.call("hello", { token });
  return client;
}

/** Stops the daemon, and resolves with its process id once it is gone, or with undefined if none ran. */
export async function stopDaemon(discoveryFile?: string): Promise<number | undefined> {
  const client = await connectIfRunning(discoveryFile);
  if (!client) return undefined;
  const { pid } = await client.call("daemon.status", {});
  await client.call("daemon.stop", {});
  await client.closed;
  return pid;
}

export async function connect(warn: (text: string) => void): Promise<Client> {
  for (let attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
    const reached = await reachDaemon();
    if (reached) {
      const client = new Client(reached.socket);
      // The greeting fails if that daemon is stopping, or has just been replaced by one with another token.
      const greeting = await client
        .call("hello", { token: reached.token, build: currentBuild(), client: "awb", launch: ownLaunch(), hosts: true })
        .catch(() => {});
      if (greeting?.daemon === "outdated")
        warn("the daemon is older than this command. It is replaced once it is idle.");
      if (!greeting?.keepsLaunch) client.launch = ownLaunch();
      if (greeting && greeting.daemon !== "leaving") return client;
      client.close();
    }
    await startDaemon(warn);
  }
  throw new Refusal(`The daemon started but cannot be reached. See ${logFile()}.`);
}

async function startDaemon(warn: (text: string) => void): Promise<void> {
  const daemon = spawn(awbCommand, ["serve"], { cwd: "/", detached: true, stdio: ["ignore", "pipe", "ignore"] });
  const report = await new Promise<StartReport>((resolve) => {
    daemon.stdout.once("data", (line) => resolve(JSON.parse(String(line))));
    daemon.on("error", ({ message }) => resolve({ error: `Could not run ${awbCommand}: ${message}` }));
    daemon.on("close", () => resolve({ error: "The daemon exited as it started. Run `awb serve` to see why." }));
  });
  daemon.stdout.destroy();
  daemon.unref();
  if ("error" in report) throw new Refusal(report.error);
  if (report.warning) warn(report.warning);
}
