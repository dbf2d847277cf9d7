import type { SessionCommit } from "../../protocol/commit.ts";
import { withDaemon } from "../daemon.ts";
import { canEdit, editMessage } from "../edit-message.ts";
import { Exit, type JsonOption, printResult, remark } from "../output.ts";

interface Options extends JsonOption {
  message?: string;
  edit: boolean;
  uncertain?: boolean;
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
    if (edit && !canEdit()) {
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
    const place = { root: first.root, host: first.host, name: "COMMIT_EDITMSG", outcome: "committed" };
    const message = edit
      ? await editMessage(draft, "An empty message cancels the commit.", first.summary, place)
      : draft;
    let result: SessionCommit | undefined;
    try {
      result = await client.call("commit.session", { session, uncertain, message });
      return report(result, options);
    } finally {
      if (!result?.commit) remark(`Your message was:\n\n${message}\n`);
    }
  });
}
