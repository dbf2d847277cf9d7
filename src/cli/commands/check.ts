import { Refusal } from "../../protocol/errors.ts";
import { withDaemon } from "../daemon.ts";
import { abortOnInterrupt, exitOfCheck, followSession } from "../follow.ts";
import { Exit, hasTerminal, type JsonOption, printResult, shortId } from "../output.ts";

interface CheckOptions extends JsonOption {
  attempts?: number;
  forget?: boolean;
}

export default function check(ref: string, command: string | undefined, options: CheckOptions): Promise<number> {
  const { attempts, json } = options;
  return withDaemon(async (client) => {
    if (options.forget) {
      const session = await client.call("checks.forget", { session: ref });
      printResult(options, session, `Session ${shortId(session.id)} has no check of its own now.`);
      return Exit.done;
    }
    const { session: started, since } = await client.call("checks.run", { session: ref, command, attempts });
    abortOnInterrupt(client, started.id);
    const interactive = hasTerminal() && !json;
    const session = await followSession(client, started.id, { json, since, fromTurn: 0, interactive });
    if (session.status === "attention") return Exit.waiting;
    if (session.check?.turn === session.turns) return exitOfCheck(session.check);
    throw new Refusal("The check did not run, because the turn before it did not complete.");
  });
}
