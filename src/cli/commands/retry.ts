import { formatMoment } from "../../protocol/wording.ts";
import { withDaemon } from "../daemon.ts";
import { abortOnInterrupt, followTurn, lastTurnOf } from "../follow.ts";
import { Exit, hasTerminal, type JsonOption, printResult } from "../output.ts";

interface RetryOptions extends JsonOption {
  wait?: boolean;
  cancel?: boolean;
  detach?: boolean;
}

export default function retry(ref: string, options: RetryOptions): Promise<number> {
  const { wait = false, cancel, detach, json } = options;
  return withDaemon(async (client) => {
    const { id } = await client.call("sessions.find", { session: ref });
    if (wait || cancel) {
      const session = await client.call("sessions.waitForReset", { session: id, wait });
      printResult(
        options,
        session,
        session.recovery?.until
          ? `It goes on by itself ${formatMoment(session.recovery.until)}.`
          : "The session is not waiting.",
      );
      return Exit.done;
    }
    const session = await client.call("sessions.retry", { session: id });
    if (detach) {
      printResult(options, session, id);
      return Exit.done;
    }
    abortOnInterrupt(client, id);
    const fromTurn = lastTurnOf(session);
    return followTurn(client, id, { json, fromTurn, throughTurn: fromTurn, interactive: hasTerminal() && !json });
  });
}
