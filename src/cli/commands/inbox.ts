import type { OverviewRow } from "../../protocol/overview.ts";
import { onHost } from "../../protocol/wording.ts";
import { headline } from "../../transcript/lines.ts";
import type { Client } from "../client/client.ts";
import { withDaemon } from "../daemon.ts";
import { hostNotices, remarkOnHosts } from "../host-notices.ts";
import { Exit, hasTerminal, type JsonOption, print, printResult, shortId, table } from "../output.ts";

function cellsOf({ id, host, group, name, title, step, failure, notes }: OverviewRow): string[] {
  const state = [step ?? failure, ...notes.map(([text]) => text)].filter(Boolean).join(", ");
  return [shortId(id), group, onHost(host, headline(name ?? title, 30)), headline(state, 80)];
}

/** Asks about one request after another, including those that open meanwhile, until none is left or the user leaves. */
async function answerAll(client: Client): Promise<void> {
  const { answerAtTerminal } = await import("../ask.ts");
  const asked = new Set<string>();
  await client.call("daemon.watch", {});
  for (;;) {
    const elsewhere = new AbortController();
    const request = (await client.call("requests.list", {})).find(
      ({ id, unreachable }) => !unreachable && !asked.has(id),
    );
    if (!request) return;
    client.on("request.closed", ({ id }) => id === request.id && elsewhere.abort());
    void client.closed.then(() => elsewhere.abort());
    await client.call("presence.set", { focused: true, shown: [request.session] });
    print(`\n${onHost(request.host, headline(request.sessionTitle ?? "", 60))} (${shortId(request.session)})`, "bold");
    const outcome = await answerAtTerminal(client, request, elsewhere.signal, asked.size > 0);
    if (outcome === "cancelled") return;
    asked.add(request.id);
  }
}

export default function inbox(options: JsonOption): Promise<number> {
  return withDaemon(async (client) => {
    const notices = await hostNotices(client);
    const all = await client.call("sessions.overview", { discover: false });
    const rows = all.filter(({ group }) => group !== "Read" && group !== "On disk");
    const text =
      rows.length > 0 ? table([["ID", "GROUP", "TITLE", "STATE"], ...rows.map(cellsOf)]) : "Nothing needs you.";
    printResult(options, rows, text);
    remarkOnHosts(notices);
    if (hasTerminal() && !options.json) await answerAll(client);
    return Exit.done;
  });
}
