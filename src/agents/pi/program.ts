// Chooses which pi to run: the configured one, else an installed one that is new enough, else the bundled one.
import { readFileSync, realpathSync, statSync } from "node:fs";
import { findPackageJSON } from "node:module";
import { dirname, join } from "node:path";
import which from "which";
import { readConfig } from "../../platform/config.ts";
import { nodeSnapshotArguments, runtimeFile } from "../../platform/install.ts";
import { configFile } from "../../platform/paths.ts";
import { usableVersion } from "../../platform/program-version.ts";
import { Refusal } from "../../protocol/errors.ts";
import type { Launch } from "../../protocol/sessions.ts";

export const MINIMUM_PI = "1.10.0";
export const NO_MODEL = "pi has no model configured. Run `awb login` to sign in, or `awb demo` to try it with none.";

export interface PiProgram {
  command: string;
  /** The arguments that come before all others: the script's path, when `command` is Node. */
  prefix: string[];
  /** The user's own arguments for a session. */
  args: string[];
  origin: "configured" | "installed" | "bundled";
}

const usableInstalls = new Set<string>();

export async function findPi({ env, pi }: Launch): Promise<PiProgram> {
  const config = readConfig().agents.pi;
  const args = pi?.args ?? config.args;
  const locate = (name: string) => which.sync(name, { path: env.PATH, nothrow: true });

  const configured = pi?.command ?? config.command;
  if (configured) {
    const command = locate(configured);
    if (command) return { command, prefix: [], args, origin: "configured" };
    const setting = pi?.command ? "cli.bin in your Neovim config" : `agents.pi.command in ${configFile()}`;
    throw new Refusal(`Cannot find the pi command "${configured}". Correct or remove ${setting}.`);
  }

  const manifest = findPackageJSON("@earendil-works/pi-coding-agent", import.meta.url) as string;
  const bundled = realpathSync(join(dirname(manifest), JSON.parse(readFileSync(manifest, "utf8")).bin.pi));
  const installed = locate("pi");
  if (installed && realpathSync(installed) !== bundled) {
    // PATH is part of the cache key, because whether pi runs also depends on the Node that it finds.
    const install = `${realpathSync(installed)} ${statSync(installed).mtimeMs} ${env.PATH}`;
    if (usableInstalls.has(install) || (await usableVersion(installed, MINIMUM_PI, env))) {
      usableInstalls.add(install);
      return { command: installed, prefix: [], args, origin: "installed" };
    }
  }
  return { command: process.execPath, prefix: [bundled], args, origin: "bundled" };
}

/** Returns the words that start pi for a session. The bundled one starts from Node's snapshot, if there is one. */
export function sessionCommand({ command, prefix, origin }: PiProgram): [string, ...string[]] {
  const snapshot = origin === "bundled" ? nodeSnapshotArguments() : [];
  const preload = snapshot.length > 0 ? ["--require", runtimeFile("pi-preload.cjs")] : [];
  return [command, ...snapshot, ...preload, ...prefix];
}
