import { describeFile, describeGap } from "../../protocol/wording.ts";
import { withDaemon } from "../daemon.ts";
import { Exit, type JsonOption, print, printJson, printPatch, remark } from "../output.ts";
import { pathFor } from "../session-paths.ts";

export default function diff(
  session: string,
  {
    turn,
    own,
    stat,
    root,
    against,
    json,
  }: JsonOption & { turn?: number; own?: boolean; stat?: boolean; root?: string; against?: string },
): Promise<number> {
  const source = against
    ? { kind: "between" as const, from: against, to: session }
    : { kind: "session" as const, session, turn, own };
  return withDaemon(async (client) => {
    if (json) {
      printJson(await client.call("review.files", { source }));
      return Exit.done;
    }
    const folder = root && (await pathFor(client, await client.call("sessions.find", { session }), root));
    const review = stat
      ? { ...(await client.call("review.files", { source })), base64: "" }
      : await client.call("review.patch", { source, root: folder });
    const patch = Buffer.from(review.base64, "base64");
    if (stat) for (const file of review.files) print(describeFile(file));
    // A file or pipe gets the exact bytes, which `git apply` needs.
    else if (process.stdout.isTTY) printPatch(patch.toString());
    else process.stdout.write(patch);

    if (review.files.length === 0) remark("No changes.");
    for (const { path, uncertain } of review.files) if (uncertain && !stat) remark(`Uncertain who changed it: ${path}`);
    for (const gap of review.uncaptured) remark(`Not in this diff: ${describeGap(gap)}`);
    return Exit.done;
  });
}
