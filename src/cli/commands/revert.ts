import { withDaemon } from "../daemon.ts";
import { Exit, type JsonOption } from "../output.ts";
import { printPlan } from "../plan.ts";
import { pathFor } from "../session-paths.ts";

export default async function revert(session: string, given: string[], options: JsonOption): Promise<number> {
  const plan = await withDaemon(async (client) => {
    const info = await client.call("sessions.find", { session });
    const paths = await Promise.all(given.map((path) => pathFor(client, info, path)));
    return client.call("rewind.paths", { session, paths, apply: true });
  });
  printPlan(options, plan, plan.applied ? "done" : "conflicts, so nothing was changed");
  return plan.applied ? Exit.done : Exit.failed;
}
