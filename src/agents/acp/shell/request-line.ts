// Reads what a command asks for beyond the usual sandbox. An ACP agent's shell tool has no arguments for that, so the
// model writes it in a comment on the command's first line.
import * as z from "zod";
import { describeIssue } from "../../../platform/config.ts";
import { orNothing } from "../../../platform/disk.ts";
import { Refusal } from "../../../protocol/errors.ts";
import type { SandboxRequest } from "../../agent.ts";

/** The user is not shown this line, so only what a shell skips may precede it. After any other space, a shell would run it. */
export const REQUEST_LINE: RegExp = /^[ \t\n]*# *sandbox:(.*)\r?\n/;

export const HOW_TO_ASK = `To ask for more, run the command again with a first line such as
# sandbox: {"writable": ["~/.cache/tool"], "credentials": ["ssh-agent"], "network": true, "unsandboxed": true}
Give only the keys that it needs; "unsandboxed" is a last resort. The user decides.`;

const Asked = z.strictObject({
  network: z.boolean().default(false),
  writable: z.array(z.string()).default([]),
  credentials: z.array(z.string()).default([]),
  unsandboxed: z.boolean().default(false),
});

/** Splits a command into what it asks for and the rest. If the line is not valid, the error tells the model how to mend it. */
export function readRequestLine(text: string): { request: SandboxRequest; command: string } {
  const [line = "", json = "{}"] = REQUEST_LINE.exec(text) ?? [];
  const parsed = Asked.safeParse(orNothing(() => JSON.parse(json)) ?? json);
  if (parsed.success) return { request: parsed.data, command: text.slice(line.length) };
  throw new Refusal(`The line "# sandbox:" needs a JSON object (${describeIssue(parsed.error)}). ${HOW_TO_ASK}`);
}
