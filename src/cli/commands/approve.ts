import { withDaemon } from "../daemon.ts";
import { Exit, type JsonOption, printResult } from "../output.ts";

interface ApproveOptions extends JsonOption {
  note?: string;
  forSession?: boolean;
  reply?: string;
}

export default async function approve(request: string, options: ApproveOptions): Promise<number> {
  const { note, reply, forSession } = options;
  const scope = forSession ? "session" : "once";
  const answered = await withDaemon((client) =>
    client.call("requests.answer", { request, allow: true, scope, note, reply }),
  );
  printResult(options, answered, `Approved: ${answered.title}`);
  return Exit.done;
}
