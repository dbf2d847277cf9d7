// Finds out whether an installed ACP agent can start at all, and whether it can be sandboxed, for `awb doctor`.
import { messageOf } from "../../protocol/errors.ts";
import type { Launch } from "../../protocol/sessions.ts";
import { spawnDirectly } from "../process.ts";
import { adapterOf, findAcpAgent } from "./catalog.ts";
import { openLink } from "./link.ts";
import { installShell, StandIns } from "./shell/stand-ins.ts";

const LIMIT_SECONDS = 30;

/** Returns why the agent's commands cannot be sandboxed in `cwd`, if that is known without starting it. */
export function whyItCannotBeSandboxed(name: string, launch: Launch, cwd: string): string | undefined {
  const entry = findAcpAgent(name, launch);
  const [adapter, standIns] = [adapterOf(name, entry), new StandIns()];
  const place = { folder: standIns.folder, cwd, env: { ...launch.env, ...entry.env } };
  const installed = installShell(name, adapter, place);
  standIns.close();
  return typeof installed === "string" ? installed : adapter.shell?.obstacle?.(place, undefined);
}

/** Resolves with why the agent does not answer a greeting, if it does not. It runs outside any project, so it loads none's settings. */
export async function whyItCannotStart(name: string, launch: Launch): Promise<string | undefined> {
  const entry = findAcpAgent(name, launch);
  const started = spawnDirectly([entry.program, ...(entry.args ?? [])], {
    cwd: "/",
    env: { ...launch.env, ...entry.env },
  });
  const link = await openLink({ name, login: entry.login, adapter: adapterOf(name, entry) }, started, {
    update() {},
    notification() {},
    permission: async () => ({ outcome: { outcome: "cancelled" } }),
    elicitation: async () => ({ action: "cancel" }),
  });
  const silence = Promise.withResolvers<string>();
  const timer = setTimeout(
    silence.resolve,
    LIMIT_SECONDS * 1000,
    `${name} did not answer within ${LIMIT_SECONDS} seconds`,
  );
  const greeting = link.request("initialize", { protocolVersion: 1 }).then(() => undefined, messageOf);
  const cause = await Promise.race([greeting, silence.promise]);
  clearTimeout(timer);
  await link.child.close();
  return cause;
}
