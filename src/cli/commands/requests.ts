import { setTimeout as sleep } from "node:timers/promises";
import { messageOf } from "../../protocol/errors.ts";
import { HOST_ANSWER_MS } from "../../protocol/limits.ts";
import type { QuestionField, Request } from "../../protocol/requests.ts";
import { onHost } from "../../protocol/wording.ts";
import type { Client } from "../client/client.ts";
import { withDaemon } from "../daemon.ts";
import { hostNotices, remarkOnHosts } from "../host-notices.ts";
import { Exit, type JsonOption, oneLine, print, printIndented, printJson, printReasons, shortId } from "../output.ts";

const INDENT = "    ";

export default function requests({ json }: JsonOption): Promise<number> {
  return withDaemon(async (client) => {
    const notices = await hostNotices(client);
    const pending = await client.call("requests.list", {});
    if (json) printJson(pending);
    else if (pending.length === 0) print("No request is pending.");
    else {
      const bodies = pending.map((request) => ({ request, body: bodyOf(client, request) }));
      for (const { request, body } of bodies) describe(request, await body);
    }
    remarkOnHosts(notices);
    return Exit.done;
  });
}

/** Returns the request's diff or text, or says why the diff cannot be had. It waits only a moment for a host. */
async function bodyOf(client: Client, { id, kind, detail, host, unreachable }: Request): Promise<string> {
  if (kind !== "edit") return detail;
  if (unreachable) return "";
  const patch = client.call("requests.proposal", { request: id }).then(
    (proposal) => proposal.patch,
    (error) => `The diff is not shown. ${messageOf(error)}`,
  );
  const late = `The diff is not shown, because ${host} did not answer in time.`;
  return host ? Promise.race([patch, sleep(HOST_ANSWER_MS, late, { ref: false })]) : patch;
}

/** Only the first line is not indented, so no text in a request can pass for the start of another. */
function describe(request: Request, body: string): void {
  const { id, session, host, unreachable, title, options = [], questions, problem, offers } = request;
  print(`${shortId(id)}  ${onHost(host, oneLine(title))}  (session ${shortId(session)})`, "bold");
  if (unreachable) printIndented(INDENT, `This cannot be answered until ${host} is reached again.`, "yellow");
  if (problem) printIndented(INDENT, problem, "yellow");
  if (body && !request.questions) printIndented(INDENT, body.trimEnd());
  for (const row of questions?.flatMap(questionRows) ?? options.map((option) => `- ${option}`))
    printIndented(INDENT, row);
  printReasons(request, INDENT);
  if (offers?.session) printIndented(INDENT, `--for-session allows ${offers.session}`, "dim");
  if (offers?.project) printIndented(INDENT, `--always allows ${offers.project}`, "dim");
}

function questionRows({ text, options, multiple, freeText }: QuestionField, index: number): string[] {
  const ways = [multiple && "several may be chosen", freeText && options.length > 0 && "or use your own words"].filter(
    Boolean,
  );
  const choices = options.map(({ label, description }) => `   - ${label}${description ? `: ${description}` : ""}`);
  return [`${index + 1}. ${text}${ways.length > 0 ? ` (${ways.join("; ")})` : ""}`, ...choices];
}
