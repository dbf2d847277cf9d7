import { messageOf } from "../../protocol/errors.ts";
import { counted } from "../../protocol/wording.ts";
import { headline } from "../../transcript/lines.ts";
import { withDaemon } from "../daemon.ts";
import { Exit, type JsonOption, printResult, remark, shortId, table } from "../output.ts";

export default function worktrees(options: JsonOption & { all?: boolean; removeMerged?: boolean }): Promise<number> {
  return withDaemon(async (client) => {
    const found = await client.call("worktree.list", { cwd: options.all ? undefined : process.cwd() });
    const merged = found.filter(({ state }) => state === "merged");
    if (!options.removeMerged) {
      const rows = found.map(({ session, branch, summary, title }) => [
        shortId(session),
        branch || "(detached)",
        summary || "no changes",
        headline(title, 60),
      ]);
      const none = "No worktrees. Start one with `awb run --worktree PROMPT`.";
      printResult(options, found, rows.length > 0 ? table([["ID", "BRANCH", "STATE", "TITLE"], ...rows]) : none);
      if (merged.length > 0 && !options.json)
        remark(`awb: --remove-merged removes ${counted(merged.length, "merged worktree")}.`);
      return Exit.done;
    }

    const removed: typeof merged = [];
    for (const worktree of merged) {
      const problem = await client
        .call("worktree.remove", { session: worktree.session })
        .then(
          (result) => !result.removed && `It has unmerged work: ${headline(result.unmerged.join(", "), 200)}.`,
          messageOf,
        );
      if (problem) remark(`awb: kept ${worktree.path}. ${problem}`);
      else removed.push(worktree);
    }
    printResult(options, removed, removed.map(({ path }) => `Removed ${path}.`).join("\n") || "Nothing was removed.");
    return removed.length === merged.length ? Exit.done : Exit.failed;
  });
}
