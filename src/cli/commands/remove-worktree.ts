import { Refusal } from "../../protocol/errors.ts";
import { headline } from "../../transcript/lines.ts";
import { withDaemon } from "../daemon.ts";
import { Exit, hasTerminal, type JsonOption, printResult } from "../output.ts";
import { confirmed } from "../plan.ts";

export default function removeWorktree(session: string, options: JsonOption & { force?: boolean }): Promise<number> {
  return withDaemon(async (client) => {
    const remove = (force?: boolean) => client.call("worktree.remove", { session, force });
    let result = await remove(options.force);
    if (!result.removed) {
      const cause = `The worktree has unmerged work: ${headline(result.unmerged.join(", "), 300)}.`;
      const agreed = hasTerminal() && !options.json && (await confirmed(`${cause} Delete it for good?`));
      if (!agreed) throw new Refusal(`${cause} Merge or save it first, or add --force to lose it.`);
      result = await remove(true);
    }
    printResult(options, result, `Removed ${result.path}.`);
    return Exit.done;
  });
}
