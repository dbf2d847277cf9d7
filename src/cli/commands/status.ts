import { counted } from "../../protocol/wording.ts";
import { connectIfRunning } from "../client/connect.ts";
import { Exit, type JsonOption, printResult } from "../output.ts";

export default async function status(options: JsonOption): Promise<number> {
  const client = await connectIfRunning();
  if (!client) {
    printResult(options, { pid: null }, "The daemon is not running. It starts when it is needed.");
    return Exit.failed;
  }
  const daemon = await client.call("daemon.status", {}).finally(() => client.close());
  const load = [counted(daemon.agents, "agent"), `${daemon.working} working`, counted(daemon.requests, "request")];
  printResult(
    options,
    daemon,
    `Daemon ${daemon.version} runs as process ${daemon.pid}: ${load.join(", ")}.\nState: ${daemon.state}`,
  );
  return Exit.done;
}
