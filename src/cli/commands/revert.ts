import { resolve } from "node:path";
import { withDaemon } from "../daemon.ts";
import { Exit, type JsonOption } from "../output.ts";
import { printPlan } from "../plan.ts";

export default async function revert(session: string, given: string[], options: JsonOption): Promise<number> {
  const paths = given.map((path) => resolve(path));
  const plan = await withDaemon((client) => client.call("rewind.paths", { session, paths, apply: true }));
  printPlan(options, plan, plan.applied ? "done" : "conflicts, so nothing was changed");
  return plan.applied ? Exit.done : Exit.failed;
}
