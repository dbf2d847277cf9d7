import { Refusal } from "../../protocol/errors.ts";
import { withDaemon } from "../daemon.ts";
import { Exit, type JsonOption, printResult, shortId, table } from "../output.ts";

interface QueueOptions extends JsonOption {
  send?: boolean;
  drop?: boolean;
  text?: string;
  move?: number;
}

/** Applies the changes that the options ask for, then lists what is left in the queue. */
export default function queue(session: string, item: string | undefined, options: QueueOptions): Promise<number> {
  const { send, drop, text, move } = options;
  if (!item && (drop || text || move))
    throw new Refusal(`Name the prompt to change. \`awb queue ${session}\` lists them.`);
  return withDaemon(async (client) => {
    if (item && text) await client.call("queue.update", { session, item, text });
    if (item && move) await client.call("queue.move", { session, item, to: move - 1 });
    if (item && drop) await client.call("queue.take", { session, item });
    if (send) await client.call("queue.send", { session, item });
    const items = await client.call("queue.list", { session });
    const rows = items.map(({ id, paused, steer, kind, title, attachments }) => [
      shortId(id),
      paused ? "paused" : steer ? "steers" : "waits",
      kind,
      [title, ...attachments.map(({ label }) => label)].join(" + "),
    ]);
    printResult(options, items, rows.length > 0 ? table(rows) : "The queue is empty.");
    return Exit.done;
  });
}
