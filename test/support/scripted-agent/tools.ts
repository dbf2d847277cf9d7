// The scripted agent's tools. They take pi's arguments and ask the gate as pi's extension does.
import { readFileSync } from "node:fs";
import { resolve } from "node:path";
import type { AgentHost, SandboxRequest, Verdict } from "../../../src/agents/agent.ts";
import { describeCall } from "../../../src/agents/pi/messages.ts";
import { messageOf } from "../../../src/protocol/errors.ts";
import { actionOfOwnTool } from "../../../src/protocol/tools.ts";
import { hintFor } from "../../../src/sandbox/hints.ts";
import type { Ran, Shell } from "./shell.ts";

const PROGRESS_CHARACTERS = 2000;

export interface ToolContext {
  host: AgentHost;
  cwd: string;
  shell: Shell;
  turn: AbortController;
}

interface Input extends Partial<SandboxRequest> {
  path: string;
  content: string;
  edits: { oldText: string; newText: string }[];
  command: string;
}

interface Result {
  text: string;
  patch?: string;
  isError?: boolean;
}

type Tool = (context: ToolContext, call: string, input: Input) => Promise<Result>;

export function withExitCode({ output, exitCode }: Ran): string {
  return exitCode ? `${output}\nCommand exited with code ${exitCode}` : output;
}

const withRemark = (text: string, { message }: Verdict) => (message ? `${text}\n${message}` : text);

/** Rejects unless the call is allowed. */
async function pass({ turn }: ToolContext, asking: Promise<Verdict>): Promise<Verdict> {
  const verdict = await new Promise<Verdict>((resolve, reject) => {
    const aborted = () => reject(new Error("The turn was aborted while this call waited for the user."));
    turn.signal.addEventListener("abort", aborted);
    asking.then(resolve, reject).finally(() => turn.signal.removeEventListener("abort", aborted));
  });
  if (verdict.endsTurn) turn.abort();
  if (!verdict.allowed) throw new Error(verdict.message);
  return verdict;
}

const read: Tool = async (context, call, input) => {
  const path = resolve(context.cwd, input.path);
  const verdict = await pass(context, context.host.permit({ ...describeCall(call, "read", input), paths: [path] }));
  return { text: withRemark(verdict.unsaved ?? readFileSync(path, "utf8"), verdict) };
};

const write: Tool = async (context, call, { path, content }) => {
  const verdict = await pass(context, context.host.edit({ call, path: resolve(context.cwd, path), text: content }));
  return { text: verdict.message };
};

const edit: Tool = async (context, call, input) => {
  const path = resolve(context.cwd, input.path);
  const fits = (text: string) => input.edits.every(({ oldText }) => text.includes(oldText));
  const buffer = await context.host.unsaved(path);
  const unsaved = buffer !== undefined && fits(buffer);
  const base = unsaved ? Buffer.from(buffer) : readFileSync(path);
  if (!fits(String(base))) throw new Error(`Could not find the text in ${input.path}.`);
  const text = input.edits.reduce((whole, { oldText, newText }) => whole.replace(oldText, () => newText), String(base));
  const { message, patch } = await pass(context, context.host.edit({ call, path, text, base, unsaved }));
  return { text: message, patch };
};

const bash: Tool = async (context, call, input) => {
  const { host, shell, turn } = context;
  const { command, network = false, writable = [], credentials, unsandboxed = false } = input;
  const sandboxRequest = { network, writable, credentials, unsandboxed };
  const verdict = await pass(context, host.permit({ ...describeCall(call, "bash", input), sandboxRequest }));
  const onOutput = (text: string) =>
    host.emit({ type: "tool_updated", call, output: { text: text.slice(-PROGRESS_CHARACTERS) } });
  const ran = await shell.run(verdict.wrapper ?? [], command, { signal: turn.signal, onOutput });
  const hint = verdict.limits && hintFor({ output: ran.output, failed: ran.exitCode !== 0 }, verdict.limits);
  if (hint) host.emit({ type: "notice", level: "warning", text: hint.forUser });
  const text = (withExitCode(ran) || "(no output)") + (hint ? `\n${hint.forModel}` : "");
  return { text: withRemark(text, verdict), isError: ran.exitCode !== 0 };
};

const TOOLS = new Map(Object.entries({ read, write, edit, bash }));

/** Never rejects: a failure is a result for the model. */
export async function runTool(context: ToolContext, call: string, name: string, input: unknown): Promise<Result> {
  try {
    const tool = TOOLS.get(name);
    if (tool) return await tool(context, call, input as Input);
    if (!actionOfOwnTool(name)) throw new Error(`The scripted agent has no tool "${name}". Use the real pi.`);
    const { message, patch } = await pass(context, context.host.tool({ call, name, input }));
    return { text: message, patch };
  } catch (error) {
    return { text: messageOf(error), isError: true };
  }
}
