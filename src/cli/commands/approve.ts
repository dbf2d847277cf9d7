import { readFileSync } from "node:fs";
import { readable } from "../../changes/keep-encoding.ts";
import type { Preset } from "../../protocol/sessions.ts";
import { withDaemon } from "../daemon.ts";
import { Exit, type JsonOption, printResult } from "../output.ts";

interface ApproveOptions extends JsonOption {
  note?: string;
  forSession?: boolean;
  always?: boolean;
  pattern?: string;
  reply?: string[];
  file?: string;
  preset?: Preset;
}

export default async function approve(request: string, options: ApproveOptions): Promise<number> {
  const { note, reply: replies, file, preset, forSession, always, pattern } = options;
  const scope = forSession ? "session" : always || pattern !== undefined ? "project" : "once";
  const text = file && readable(readFileSync(file));
  const answered = await withDaemon(async (client) => {
    const revision = file ? { text, basis: (await client.call("requests.proposal", { request })).basis } : {};
    const replying = { replies, reply: replies?.at(-1) };
    return client.call("requests.answer", {
      request,
      allow: true,
      scope,
      note,
      pattern,
      preset,
      ...replying,
      ...revision,
    });
  });
  const lasting = scope === "once" ? "" : `\nAllowed for this ${scope}: ${pattern ?? answered.offers?.[scope]}`;
  printResult(options, answered, `Approved: ${answered.title}${lasting}`);
  return Exit.done;
}
