import { withDaemon } from "../daemon.ts";
import { Exit, type JsonOption, remark } from "../output.ts";
import { exitUnlessAgreed, printPlan } from "../plan.ts";

interface RewindOptions extends JsonOption {
  turn?: number;
  undo?: boolean;
  here?: boolean;
  yes?: boolean;
  files?: boolean;
  conversation?: boolean;
}

export default async function rewind(session: string, options: RewindOptions): Promise<number> {
  const { turn, undo, here } = options;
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
    const exit = options.yes ? undefined : await exitUnlessAgreed(options, await call(false));
    if (exit !== undefined) return exit;
    const plan = await call(true);
    const isWhole = plan.conflicts.length === 0;
    printPlan(options, plan, isWhole ? "done" : "done, but for the conflicts");
    return isWhole ? Exit.done : Exit.failed;
  });
}
