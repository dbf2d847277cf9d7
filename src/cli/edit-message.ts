// Lets the user edit a drafted message in the editor that git would use.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { git } from "../platform/git.ts";
import { Refusal } from "../protocol/errors.ts";
import { hasTerminal } from "./output.ts";

const CUT = "# Everything from this line on is ignored.";

export function canEdit(): boolean {
  return hasTerminal() || ["GIT_EDITOR", "VISUAL", "EDITOR"].some((name) => process.env[name]);
}

/**
 * Resolves with the message that the user leaves. `hint` and `summary` are shown below the draft. `name` is the file's,
 * and `outcome` ends the words "so nothing was". The git config of `root` may name the editor, unless that is on a `host`.
 */
export async function editMessage(
  draft: string,
  hint: string,
  summary: string[],
  { root, host, name, outcome }: { root: string; host?: string; name: string; outcome: string },
): Promise<string> {
  const editor = `${await git(["var", "GIT_EDITOR"], { cwd: host ? "/" : root, env: process.env })}`.trim();
  const folder = mkdtempSync(join(tmpdir(), "awb-message-"));
  const file = join(folder, name);
  try {
    writeFileSync(file, [draft, "", `${CUT} ${hint}`, ...summary.map((row) => `# ${row}`), ""].join("\n"));
    const [code] = await once(spawn("sh", ["-c", `${editor} "$@"`, editor, file], { stdio: "inherit" }), "exit");
    if (code !== 0) throw new Refusal(`The editor failed, so nothing was ${outcome}.`);
    const message = readFileSync(file, "utf8").split(CUT)[0]?.trim();
    if (!message) throw new Refusal(`The message is empty, so nothing was ${outcome}.`);
    return message;
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}
