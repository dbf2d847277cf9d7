import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { git } from "../../platform/git.ts";
import type { SessionCommit } from "../../protocol/commit.ts";
import { Refusal } from "../../protocol/errors.ts";
import { withDaemon } from "../daemon.ts";
import { Exit, hasTerminal, type JsonOption, printResult, remark } from "../output.ts";

const CUT = "# Everything from this line on is ignored. An empty message cancels the commit.";

interface Options extends JsonOption {
  message?: string;
  edit: boolean;
  uncertain?: boolean;
}

/** Opens a draft in the editor that git would use, and resolves with the message that the user leaves. */
async function edited(draft: string, { root, summary }: SessionCommit): Promise<string> {
  const editor = `${await git(["var", "GIT_EDITOR"], { cwd: root, env: process.env })}`.trim();
  const folder = mkdtempSync(join(tmpdir(), "awb-commit-"));
  const file = join(folder, "COMMIT_EDITMSG");
  try {
    writeFileSync(file, [draft, "", CUT, ...summary.map((row) => `# ${row}`), ""].join("\n"));
    const [code] = await once(spawn("sh", ["-c", `${editor} "$@"`, editor, file], { stdio: "inherit" }), "exit");
    if (code !== 0) throw new Refusal("The editor failed, so nothing was committed.");
    const message = readFileSync(file, "utf8").split(CUT)[0]?.trim();
    if (!message) throw new Refusal("The message is empty, so nothing was committed.");
    return message;
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

function report(result: SessionCommit, options: Options): number {
  const { commit, summary, output } = result;
  if (output) remark(output);
  const heading = commit ? `Committed ${commit.slice(0, 7)}` : "Nothing was committed.";
  printResult(options, result, [heading, ...summary].join("\n"));
  return commit ? Exit.done : Exit.failed;
}

export default function commit(session: string, options: Options): Promise<number> {
  const { message: given, edit, uncertain } = options;
  return withDaemon(async (client) => {
    const first = await client.call("commit.session", { session, uncertain, message: given });
    if (given || first.conflicts.length > 0) return report(first, options);
    const hasEditor = hasTerminal() || ["GIT_EDITOR", "VISUAL", "EDITOR"].some((name) => process.env[name]);
    if (edit && !hasEditor) {
      remark(
        "awb: there is no terminal to edit a message in. Give --message, or --no-edit to take the draft as it is.",
      );
      return Exit.usage;
    }
    remark("Drafting a message…");
    const draft = await client.call("commit.draft", { session, uncertain }).catch((error) => {
      if (!edit) throw error;
      remark(`awb: ${error.message}`);
      return "";
    });
    const message = edit ? await edited(draft, first) : draft;
    let result: SessionCommit | undefined;
    try {
      result = await client.call("commit.session", { session, uncertain, message });
      return report(result, options);
    } finally {
      if (!result?.commit) remark(`Your message was:\n\n${message}\n`);
    }
  });
}
