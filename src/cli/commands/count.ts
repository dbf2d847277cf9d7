import { connectIfRunning } from "../client/connect.ts";
import { Exit, type JsonOption, printResult } from "../output.ts";

export default async function count(options: JsonOption): Promise<number> {
  const client = await connectIfRunning();
  const counts = await client?.call("overview.count", {}).finally(() => client.close());
  printResult(options, counts ?? { waiting: 0, failed: 0, working: 0, unread: 0, text: "" }, counts?.text ?? "");
  return Exit.done;
}
