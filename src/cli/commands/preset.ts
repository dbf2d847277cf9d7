import type { Preset } from "../../protocol/sessions.ts";
import { describeSandbox } from "../../protocol/wording.ts";
import { withDaemon } from "../daemon.ts";
import { remarkIfOutdated } from "../host-notices.ts";
import { Exit, type JsonOption, printResult, remark } from "../output.ts";

export default async function preset(session: string, name: Preset | undefined, options: JsonOption): Promise<number> {
  const info = await withDaemon((client) =>
    name ? client.call("consent.preset", { session, preset: name }) : client.call("sessions.get", { session }),
  );
  printResult(options, info, info.preset);
  if (info.sandbox && !options.json) remark(describeSandbox(info.sandbox));
  remarkIfOutdated(info);
  return Exit.done;
}
