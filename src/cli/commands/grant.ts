import { withDaemon } from "../daemon.ts";
import { Exit, type JsonOption, printResult } from "../output.ts";

export default async function grant(
  pattern: string | undefined,
  options: JsonOption & { session?: string; host?: string; credential?: string },
): Promise<number> {
  const params = {
    pattern,
    host: options.host,
    credential: options.credential,
    cwd: process.cwd(),
    session: options.session,
  };
  const made = await withDaemon((client) => client.call("grants.add", params));
  printResult(
    options,
    made,
    `Allowed ${made.allows} in ${made.roots.join(" + ")}. \`awb revoke ${made.id}\` takes it back.`,
  );
  return Exit.done;
}
