import { withDaemon } from "../daemon.ts";
import { Exit, type JsonOption, printResult } from "../output.ts";

interface ApproveOptions extends JsonOption {
  note?: string;
  forSession?: boolean;
  always?: boolean;
  pattern?: string;
  reply?: string;
}

export default async function approve(request: string, options: ApproveOptions): Promise<number> {
  const { note, reply, forSession, always, pattern } = options;
  const scope = forSession ? "session" : always || pattern !== undefined ? "project" : "once";
  const answered = await withDaemon((client) =>
    client.call("requests.answer", { request, allow: true, scope, note, reply, pattern }),
  );
  const lasting = scope === "once" ? "" : `\nAllowed for this ${scope}: ${pattern ?? answered.offers?.[scope]}`;
  printResult(options, answered, `Approved: ${answered.title}${lasting}`);
  return Exit.done;
}
