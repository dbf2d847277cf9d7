// Shows a session's messages, tokens, cost and context.
import { describeRecording } from "../../src/protocol/wording.ts";
import { call } from "../daemon/connection.ts";
import { nameOf } from "../state/sessions.ts";
import { showDialog } from "../ui/dialog.tsx";
import { Facts } from "../ui/facts.tsx";

const compact = new Intl.NumberFormat("en", { notation: "compact" }).format;

export async function showStats(id: string): Promise<void> {
  const { session, prompts, answers, tools, usage } = await call("sessions.stats", { session: id });
  const { contextTokens: used, contextWindow: size, recording } = session;
  const share = used && size ? ` of ${compact(size)}, ${Math.floor((100 * used) / size)}%` : "";
  const rows: [string, string][] = [
    ["Messages", `${prompts} from you, ${answers} from the agent`],
    ["Steps", `${tools}`],
    ["Tokens", `${compact(usage.input)} in, ${compact(usage.output)} out`],
    ["Cache", `${compact(usage.cacheRead)} read, ${compact(usage.cacheWrite)} written`],
    ["Cost", usage.cost === 0 && usage.output > 0 ? "unknown" : `$${usage.cost.toFixed(4)}`],
    ["Context", used === undefined ? "Not known until the next answer" : compact(used) + share],
    ["Session", session.id],
  ];
  if (session.host) rows.push(["Host", session.host]);
  if (recording) rows.push(["Recording", describeRecording(recording)]);
  showDialog(nameOf(session), <Facts rows={rows} />);
}
