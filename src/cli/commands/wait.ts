import { withDaemon } from "../daemon.ts";
import { followTurn, lastTurnOf } from "../follow.ts";
import type { JsonOption } from "../output.ts";

export default function wait(session: string, { json }: JsonOption): Promise<number> {
  return withDaemon(async (client) => {
    const info = await client.call("sessions.get", { session });
    return followTurn(client, info.id, {
      json,
      fromTurn: info.turns || Number.POSITIVE_INFINITY,
      throughTurn: lastTurnOf(info),
    });
  });
}
