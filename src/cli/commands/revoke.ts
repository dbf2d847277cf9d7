import { withDaemon } from "../daemon.ts";
import { Exit, type JsonOption, printResult } from "../output.ts";

export default async function revoke(grant: string, options: JsonOption): Promise<number> {
  const revoked = await withDaemon((client) => client.call("grants.revoke", { grant }));
  printResult(options, revoked, `Revoked: ${revoked.allows}`);
  return Exit.done;
}
