import { OPENER, startDetached } from "../../platform/desktop.ts";
import { messageOf } from "../../protocol/errors.ts";
import { withDaemon } from "../daemon.ts";
import { Exit, type JsonOption, printResult, remark } from "../output.ts";

export default async function desk(
  options: JsonOption & { open: boolean; port?: number; stop?: boolean },
): Promise<number> {
  if (options.stop) {
    const result = await withDaemon((client) => client.call("desk.stop", {}));
    printResult(
      options,
      result,
      result.stopped ? "The desk is off, and every browser is signed out." : "The desk was off.",
    );
    return Exit.done;
  }
  const served = await withDaemon((client) => client.call("desk.serve", { port: options.port, cwd: process.cwd() }));
  printResult(options, served, served.url);
  if (options.open) {
    await startDetached([process.env.BROWSER || OPENER, served.url], process.env).catch((error) =>
      remark(`awb: ${messageOf(error)} Open the link yourself.`),
    );
  }
  return Exit.done;
}
