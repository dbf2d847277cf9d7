import { stopDaemon } from "../client/connect.ts";
import { Exit, type JsonOption, printResult } from "../output.ts";

export default async function killServer(options: JsonOption): Promise<number> {
  const pid = await stopDaemon();
  printResult(options, { pid: pid ?? null }, pid ? `Ended the daemon (process ${pid}).` : "The daemon is not running.");
  return Exit.done;
}
