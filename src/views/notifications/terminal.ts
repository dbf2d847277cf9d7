// Raises a notification in a client's terminal, which may be on the far side of tmux.
import { execFile } from "node:child_process";
import { constants } from "node:fs";
import { writeFile } from "node:fs/promises";
import { promisify } from "node:util";
import type { Banner, Presence } from "../../protocol/notifications.ts";
import type { Launch } from "../../protocol/sessions.ts";

const TMUX_LIMIT_MS = 2000;

/** A terminal that is attached to the tmux session of a client's pane. */
export interface TmuxTerminal {
  tty: string;
  /** Its `TERM`. */
  name: string;
  /** Whether the client's pane is the one that it types into. */
  isInPane: boolean;
}

/**
 * Lists the terminals behind the tmux pane that `env` names, or returns undefined if it names none that can be asked.
 * We ask tmux because, unless it is configured to, it tells a pane nothing of the focus and passes no notification on.
 */
export async function tmuxTerminals(env: Launch["env"]): Promise<TmuxTerminal[] | undefined> {
  const pane = env.TMUX && env.TMUX_PANE;
  if (!pane) return undefined;
  const words = ["list-clients", "-t", pane, "-F", "#{pane_id} #{client_tty} #{client_termname}"];
  const listed = await promisify(execFile)("tmux", words, { env, cwd: "/", timeout: TMUX_LIMIT_MS }).catch(() => {});
  if (!listed) return undefined;
  const rows = [...listed.stdout.matchAll(/^(%\d+) (\/dev\/\S+) (.*)$/gm)];
  return rows.map(([, current, tty = "", name = ""]) => ({ tty, name, isInPane: current === pane }));
}

/** Returns the escape sequence for a banner. A bell follows it, for the terminals that know neither kind. */
export function sequenceOf(
  { title, body }: Banner,
  channel: Presence["channel"],
  term = "",
  env: Launch["env"],
): string {
  const knowsOnly777 = /^(foot|rxvt)/.test(term) || env.VTE_VERSION || env.KONSOLE_VERSION;
  const text = `${title} · ${body.replaceAll("\n", " · ")}`.replaceAll(";", ",");
  const is777 = channel === "osc777" || (channel === "auto" && knowsOnly777);
  // The fixed start keeps a text that begins with a number from being read as another command of OSC 9.
  return `\x1b]${is777 ? "777;notify;Agent Workbench;" : "9;Agent Workbench: "}${text}\x1b\\\x07`;
}

/** Writes to a terminal without waiting for it, and without making it the daemon's own. */
export function writeToTerminal(tty: string, sequence: string): Promise<void> {
  return writeFile(tty, sequence, { flag: constants.O_WRONLY | constants.O_NOCTTY | constants.O_NONBLOCK });
}
