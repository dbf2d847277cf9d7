// Answers questions about pi that need no session, for `awb doctor` and `awb login`.
import { homedir } from "node:os";
import * as z from "zod";
import { usableVersion } from "../../platform/program-version.ts";
import { Refusal } from "../../protocol/errors.ts";
import type { Launch } from "../../protocol/sessions.ts";
import { spawnDirectly } from "../process.ts";
import { findPi, MINIMUM_PI, NO_MODEL } from "./program.ts";
import { PiRpc } from "./rpc.ts";

const Models = z.object({ models: z.array(z.object({ provider: z.string(), id: z.string() })) });

export async function describePi(launch: Launch): Promise<string> {
  const { command, prefix, origin } = await findPi(launch);
  const version = await usableVersion(command, MINIMUM_PI, launch.env, prefix);
  if (!version)
    throw new Refusal(`${command} does not run, or is older than pi ${MINIMUM_PI}. Update it, or configure none.`);
  return `${version} (${origin}: ${prefix[0] ?? command})`;
}

/** Starts pi, with no session, to ask which models the user can use. */
export async function availableModels(launch: Launch): Promise<{ provider: string; id: string }[]> {
  const { command, prefix, args } = await findPi(launch);
  const options = { cwd: homedir(), env: launch.env };
  const rpc = new PiRpc(
    spawnDirectly([command, ...prefix, "--mode", "rpc", "--no-session", ...args], options),
    () => {},
  );
  return Models.parse(await rpc.command("get_available_models").finally(() => rpc.close())).models;
}

export async function describeModels(launch: Launch): Promise<string> {
  const models = await availableModels(launch);
  if (models.length === 0) throw new Refusal(NO_MODEL);
  return `${models.length} available, from ${[...new Set(models.map(({ provider }) => provider))].join(", ")}`;
}

export async function signInProviders(): Promise<{ value: string; label: string; hint: string }[]> {
  const { ModelRuntime } = await import("@earendil-works/pi-coding-agent");
  return (await ModelRuntime.create())
    .getProviders()
    .filter(({ auth }) => auth.oauth || auth.apiKey?.login)
    .map(({ id, name, auth }) => ({ value: id, label: name, hint: auth.oauth ? "account" : "API key" }))
    .sort((a, b) => a.hint.localeCompare(b.hint) || a.label.localeCompare(b.label));
}
