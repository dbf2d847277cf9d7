import { resolve } from "node:path";
import { Refusal } from "../../protocol/errors.ts";
import type { Client } from "../client/client.ts";
import { withDaemon } from "../daemon.ts";
import { Exit, type JsonOption, remark, shortId } from "../output.ts";
import { exitUnlessAgreed, printPlan, remarkOnConflicts } from "../plan.ts";

interface MergeOptions extends JsonOption {
  commits?: boolean;
  into?: string;
  onHost?: boolean;
  markers?: boolean;
  yes?: boolean;
}

const REFUSED = "conflicts, so nothing was changed";
const UNCOMMITTED = "done, as uncommitted changes";

async function mergeIntoClone(client: Client, session: string, options: MergeOptions): Promise<number> {
  const { markers } = options;
  const params = { session, into: resolve(options.into ?? "."), markers, apply: true };
  let plan = await client.call("clone.merge", params);
  if (plan.needsPreview) {
    const exit = options.yes ? undefined : await exitUnlessAgreed(options, plan);
    if (exit !== undefined) return exit;
    plan = await client.call("clone.merge", { ...params, digest: plan.digest });
  }
  const { applied, conflicts, canMark } = plan;
  printPlan(options, plan, applied ? (conflicts.length > 0 ? "done, with conflict markers" : UNCOMMITTED) : REFUSED);
  if (canMark) remark(`awb: run \`awb merge ${shortId(session)} --markers\` to resolve the conflicts in this clone.`);
  else if (!applied) remarkOnConflicts(plan);
  return conflicts.length === 0 ? Exit.done : Exit.failed;
}

export default function merge(ref: string, options: MergeOptions): Promise<number> {
  const { commits, into, onHost, markers } = options;
  return withDaemon(async (client) => {
    const { id: session, host } = await client.call("sessions.get", { session: ref });
    if (!host && (into || onHost || markers))
      throw new Refusal("--into, --on-host and --markers are for a session on another machine, and this one is here.");
    if (host && !onHost) {
      if (!commits) return mergeIntoClone(client, session, options);
      throw new Refusal(
        `Commits cannot be brought from ${host}. Merge without --commits, fetch the branch with git, or add --on-host.`,
      );
    }
    const plan = await client.call("worktree.merge", { session, commits, apply: true });
    const done = commits && plan.commits ? "done, with its commits" : UNCOMMITTED;
    printPlan(options, plan, plan.applied ? done : REFUSED);
    remarkOnConflicts(plan);
    return plan.applied ? Exit.done : Exit.failed;
  });
}
