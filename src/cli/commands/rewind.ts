import { withDaemon } from "../daemon.ts";
import { Exit, hasTerminal, type JsonOption, remark } from "../output.ts";
import { confirmed, printPlan } from "../plan.ts";

interface RewindOptions extends JsonOption {
  turn?: number;
  undo?: boolean;
  here?: boolean;
  yes?: boolean;
  files?: boolean;
  conversation?: boolean;
}

export default async function rewind(session: string, options: RewindOptions): Promise<number> {
  const { turn, undo, here, yes, json } = options;
  if (!turn && !undo) {
    remark("awb: say where to with --turn N, or use --undo.");
    return Exit.usage;
  }
  const parts = { files: options.files || !options.conversation, conversation: options.conversation || !options.files };
  return withDaemon(async (client) => {
    const call = (apply: boolean) =>
      turn
        ? client.call("rewind.to", { session, turn, apply, ...parts })
        : client.call("rewind.undo", { session, here, apply });
    if (!yes) {
      printPlan(options, await call(false), "a preview");
      const canAsk = hasTerminal() && !json;
      if (!canAsk) remark("awb: nothing was changed. Add --yes to go ahead.");
      if (!canAsk || !(await confirmed("Go ahead?"))) return canAsk ? Exit.failed : Exit.usage;
    }
    const plan = await call(true);
    const isWhole = plan.conflicts.length === 0;
    printPlan(options, plan, isWhole ? "done" : "done, but for the conflicts");
    return isWhole ? Exit.done : Exit.failed;
  });
}
