import { withDaemon } from "../daemon.ts";
import { followTurn } from "../follow.ts";
import type { JsonOption } from "../output.ts";

export default function wait(session: string, { json }: JsonOption): Promise<number> {
  return withDaemon(async (client) => {
    const { id, turns, queue } = await client.call("sessions.get", { session });
    return followTurn(client, id, {
      json,
      fromTurn: turns || Number.POSITIVE_INFINITY,
      throughTurn: turns + queue.length,
    });
  });
}
