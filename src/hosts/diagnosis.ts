// Turns the way in which a host's command ended into a cause and a remedy.
import { stripVTControlCharacters } from "node:util";
import type { HostEntry } from "../platform/config.ts";
import { NO_AWB } from "./command.ts";

const MAX_QUOTED_CHARACTERS = 400;

/** Makes text from a host, or from ssh, one short line that cannot control a terminal. */
export function plainLine(text: string, limit: number = MAX_QUOTED_CHARACTERS): string {
  const line = stripVTControlCharacters(text.slice(0, 20 * limit))
    .replaceAll(/[\p{C}\s]+/gu, " ")
    .trim();
  return line.length > limit ? `${line.slice(0, limit).toWellFormed()}…` : line;
}

const LOGIN_FAILED = /Permission denied \(|Too many authentication failures/;
const UNKNOWN_KEY = /Host key verification failed/;

/** Whether ssh reached the host and could not log in, which only the user can mend. */
export function isRefusedLogin(stderr: string): boolean {
  return LOGIN_FAILED.test(stderr) || UNKNOWN_KEY.test(stderr);
}

/** Explains why the command ended before `awb` had answered. `stderr` is the end of what it printed there. */
export function diagnose(name: string, entry: HostEntry, code: number | null, stderr: string): string {
  const lines = stderr.trim().split("\n");
  const said = plainLine(lines.find((line) => LOGIN_FAILED.test(line)) ?? lines.slice(-2).join(" ")).replace(/\.$/, "");
  if (/REMOTE HOST IDENTIFICATION HAS CHANGED/.test(stderr))
    return `Its host key has changed. Run \`ssh ${entry.ssh ?? "DESTINATION"}\` to see what ssh says about that.`;
  if (UNKNOWN_KEY.test(stderr))
    return `Its host key is not known yet. Run \`ssh ${entry.ssh ?? "DESTINATION"}\` once, and check the key that it shows.`;
  if (LOGIN_FAILED.test(stderr))
    return `The login failed, and we never ask for a password or passphrase (${said}). Load your key with \`ssh-add\`, install it there with \`ssh-copy-id\`, or open a shared connection first.`;
  if (stderr.includes(NO_AWB))
    return entry.awb
      ? `There is no program ${entry.awb} there. Correct hosts.${name}.awb in the config.`
      : `awb is not on the PATH there, even in a login shell. Install Agent Workbench there, or give its place with \`awb host add ${name} ${entry.ssh} --awb PATH\`.`;
  if (/^awb: unknown option/m.test(stderr))
    return "The awb there is too old to be a host, as it has no `awb stdio`. Upgrade it.";
  if (/\bnode\W*(command )?(not found|No such file)/.test(stderr))
    return "Node is not on the PATH there. Install Node 22.19 or later.";
  if (/^awb: Node .* is needed/m.test(stderr)) return `Its Node is too old (${said}). Upgrade it.`;
  if (entry.ssh && code === 255) return `ssh could not connect${said && ` (${said})`}.`;
  const ending = code === null ? "was killed" : `ended with code ${code}`;
  return `${entry.command?.[0] ?? "The command there"} ${ending} before awb answered${said && ` (${said})`}.`;
}
