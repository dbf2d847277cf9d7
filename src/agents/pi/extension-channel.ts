// Runs inside pi, as the extension's end of the gate channel.

import { existsSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { type ExtensionAPI, type ExtensionContext, getPackageDir } from "@earendil-works/pi-coding-agent";
import { withHome } from "../../platform/paths.ts";
import type { Verdict } from "../agent.ts";
import { GATE_TITLE, type GateQuestion } from "./gate-channel.ts";

/** pi turns each of these into a plain space in every path that a tool is given. */
const ODD_SPACES = /[\u00A0\u2000-\u200A\u202F\u205F\u3000]/g;

/** Asks the daemon. It throws unless the call is allowed, which is how pi blocks a call and tells the model why. */
export async function askDaemon<Reply extends Verdict = Verdict>(
  ctx: ExtensionContext,
  question: GateQuestion,
): Promise<Reply> {
  const reply = await ctx.ui.input(GATE_TITLE, JSON.stringify(question), { signal: ctx.signal });
  if (reply === undefined) throw new Error("The turn was aborted while this call waited for the user.");
  const verdict: Reply = JSON.parse(reply);
  if (verdict.endsTurn) ctx.abort();
  if (!verdict.allowed) throw new Error(verdict.message);
  return verdict;
}

/** Resolves a path from a tool's arguments or from pi's settings, by the same rules as pi. */
export function expand(cwd: string, written: string): string {
  const path = written.replaceAll(ODD_SPACES, " ").replace(/^@/, "");
  return resolve(cwd, path.startsWith("file://") ? fileURLToPath(path) : withHome(path));
}

/** The files in which pi has put output that was too long to show. */
export const savedOutputs: string[] = [];

/** Lists the paths that pi itself tells the model to read: its manual, skills and saved output. */
export function resourcesOf(pi: ExtensionAPI): string[] {
  const skills = pi
    .getCommands()
    .filter(({ source }) => source === "skill")
    .map(({ sourceInfo }) => sourceInfo.path);
  return [
    getPackageDir(),
    ...skills.map((file) => (file.endsWith("/SKILL.md") ? dirname(file) : file)),
    ...savedOutputs,
  ];
}

/**
 * Returns a tool's path argument in a form in which pi keeps its odd spaces, which is as a file URL. The name with plain
 * spaces is used only if it exists and the exact one does not.
 */
export function exactPath(cwd: string, written: string): string {
  if (written.search(ODD_SPACES) < 0 || written.startsWith("file://")) return written;
  const exact = resolve(cwd, withHome(written.replace(/^@/, "")));
  return existsSync(exact) || !existsSync(expand(cwd, written)) ? pathToFileURL(exact).href : written;
}
