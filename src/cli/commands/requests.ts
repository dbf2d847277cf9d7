import type { QuestionField, Request } from "../../protocol/requests.ts";
import type { Client } from "../client/client.ts";
import { withDaemon } from "../daemon.ts";
import { Exit, type JsonOption, print, printJson, printReasons, shortId } from "../output.ts";

export default function requests({ json }: JsonOption): Promise<number> {
  return withDaemon(async (client) => {
    const pending = await client.call("requests.list", {});
    if (json) printJson(pending);
    else if (pending.length === 0) print("No request is pending.");
    else for (const request of pending) await describe(client, request);
    return Exit.done;
  });
}

async function describe(client: Client, request: Request): Promise<void> {
  const { id, session, kind, title, detail, options = [], questions, problem, offers } = request;
  const body = kind === "edit" ? (await client.call("requests.proposal", { request: id })).patch : detail;
  print(`${shortId(id)}  ${title}  (session ${shortId(session)})`, "bold");
  if (problem) print(`    ${problem}`, "yellow");
  const rows = [
    ...(body ? body.trimEnd().split("\n") : []),
    ...(questions?.flatMap(questionRows) ?? options.map((option) => `- ${option}`)),
  ];
  for (const row of rows) print(`    ${row}`);
  printReasons(request, "    ");
  if (offers?.session) print(`    --for-session allows ${offers.session}`, "dim");
  if (offers?.project) print(`    --always allows ${offers.project}`, "dim");
}

function questionRows({ text, options, multiple, freeText }: QuestionField, index: number): string[] {
  const ways = [multiple && "several may be chosen", freeText && options.length > 0 && "or use your own words"].filter(
    Boolean,
  );
  const choices = options.map(({ label, description }) => `   - ${label}${description ? `: ${description}` : ""}`);
  return [`${index + 1}. ${text}${ways.length > 0 ? ` (${ways.join("; ")})` : ""}`, ...choices];
}
