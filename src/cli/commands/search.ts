import { onHost } from "../../protocol/wording.ts";
import { withDaemon } from "../daemon.ts";
import { Exit, type JsonOption, printResult, remark, shortId, table } from "../output.ts";

export default async function search(words: string[], options: JsonOption & { limit: number }): Promise<number> {
  const { stderr } = process;
  const show = (progress: string) => stderr.isTTY && stderr.write(`\r\x1b[K${progress}`);
  let missing = "";
  const matches = await withDaemon((client) => {
    client.on("search.progress", ({ what, done, total }) => show(`Indexing ${what}: ${done} of ${total}`));
    client.on("search.incomplete", ({ text }) => (missing = text));
    return client.call("search.query", { text: words.join(" "), limit: options.limit });
  }).finally(() => show(""));
  const rows = matches.map(({ session, host, turn, agent, snippet }) => [
    shortId(session),
    `turn ${turn}`,
    onHost(host, agent),
    snippet,
  ]);
  printResult(options, matches, table(rows) || "Nothing found.");
  if (matches.length === options.limit && !options.json)
    remark(`awb: these are the first ${options.limit}. --limit shows more.`);
  if (missing) remark(`awb: ${missing}`);
  return Exit.done;
}
