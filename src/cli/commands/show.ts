import { blocksToMarkdown } from "../../transcript/markdown-export.ts";
import { withDaemon } from "../daemon.ts";
import { Exit, type JsonOption, print, printJson } from "../output.ts";

export default async function show(ref: string, { json }: JsonOption): Promise<number> {
  const { session, blocks } = await withDaemon(async (client) => {
    const { id, unloaded } = await client.call("sessions.find", { session: ref });
    if (unloaded) await client.call("sessions.load", { session: id });
    return client.call("sessions.blocks", { session: id });
  });
  if (json) printJson({ ...session, blocks });
  else print(`# ${session.name ?? session.title}\n\n${blocksToMarkdown(blocks)}`);
  return Exit.done;
}
