// Asks installed programs for their versions.
import { execFile } from "node:child_process";
import { promisify } from "node:util";
import coerce from "semver/functions/coerce.js";
import gte from "semver/functions/gte.js";

/** A program that is only slow, as on a machine full of working agents, must not be reported as broken. */
const PROBE_TIMEOUT_MS = 60_000;

/** Returns the version that `program --version` prints, if it runs and is at least `minimum`. */
export async function usableVersion(
  program: string,
  minimum: string,
  env: NodeJS.ProcessEnv = process.env,
  prefix: string[] = [],
): Promise<string | undefined> {
  const probe = promisify(execFile)(program, [...prefix, "--version"], { env, timeout: PROBE_TIMEOUT_MS });
  const version = coerce(await probe.then(({ stdout }) => stdout).catch(() => ""));
  return version && gte(version, minimum) ? version.version : undefined;
}
