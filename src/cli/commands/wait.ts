import { hostUnreachable } from "../../protocol/errors.ts";
import { isBusy } from "../../protocol/wording.ts";
import { withDaemon } from "../daemon.ts";
import { followTurn, lastTurnOf } from "../follow.ts";
import type { JsonOption } from "../output.ts";

export default function wait(session: string, { json }: JsonOption): Promise<number> {
  return withDaemon(async (client) => {
    const info = await client.call("sessions.get", { session });
    if (info.unreachable && !isBusy(info)) throw hostUnreachable(info.host, info.unreachable);
    return followTurn(client, info.id, {
      json,
      fromTurn: info.turns || Number.POSITIVE_INFINITY,
      throughTurn: lastTurnOf(info),
    });
  });
}
