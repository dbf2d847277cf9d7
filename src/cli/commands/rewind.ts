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
    const call = (apply: boolean, shown?: string[]) =>
      turn
        ? client.call("rewind.to", { session, turn, apply, shown, ...parts })
        : client.call("rewind.undo", { session, here, apply, shown });
    const preview = options.yes ? undefined : await call(false);
    const exit = preview && (await exitUnlessAgreed(options, preview));
    if (exit !== undefined) return exit;
    const plan = await call(true, preview?.summary);
    const isWhole = plan.conflicts.length === 0;
    printPlan(options, plan, isWhole ? "done" : "done, but for the conflicts");
    return isWhole ? Exit.done : Exit.failed;
  });
}
