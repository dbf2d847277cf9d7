// Answers pi's extension UI requests: the questions of our own gate, and the dialogs of the user's extensions.
import * as z from "zod";
import { messageOf } from "../../protocol/errors.ts";
import type { AgentHost, Briefing, ToolCall, Verdict } from "../agent.ts";
import { GATE_TITLE, type GateQuestion } from "./gate-channel.ts";
import { describeCall } from "./messages.ts";

export const Dialog = z.object({
  id: z.string(),
  method: z.string(),
  title: z.string().default(""),
  message: z.string().optional(),
  placeholder: z.string().optional(),
  prefill: z.string().optional(),
  options: z.array(z.string()).optional(),
  statusKey: z.string().default(""),
  statusText: z.string().optional(),
  widgetKey: z.string().default(""),
  widgetLines: z.array(z.string()).optional(),
  widgetPlacement: z.string().optional(),
  text: z.string().default(""),
  timeout: z.number().optional(),
  notifyType: z.enum(["info", "warning", "error"]).default("info").catch("info"),
});

/** Every field has a fallback, because a model in strict mode sends null for what it leaves out. */
const SandboxRequest = z.object({
  network: z.boolean().catch(false),
  writable: z.array(z.string()).catch([]),
  credentials: z.array(z.string()).catch([]),
  unsandboxed: z.boolean().catch(false),
});

export interface DialogHost extends Omit<AgentHost, "briefing"> {
  /** `tools` are the names of all the tools that pi has at this moment. */
  briefing(tools: string[]): Briefing;
  /** Hands pi the messages that the user has sent into the running turn. */
  steer(): Promise<void>;
}

/** Handles one UI request. Resolves with the fields of the response, or undefined if pi expects none. */
export async function answerDialog(dialog: z.infer<typeof Dialog>, host: DialogHost): Promise<object | undefined> {
  const { method: form, title, options, timeout } = dialog;
  if (title === GATE_TITLE) return { value: JSON.stringify(await askGate(dialog.placeholder ?? "", host)) };
  if (form === "notify") host.emit({ type: "notice", level: dialog.notifyType, text: dialog.message ?? "" });
  if (form === "setStatus") host.display({ kind: "status", key: dialog.statusKey, text: dialog.statusText });
  if (form === "set_editor_text") host.display({ kind: "prompt", text: dialog.text });
  if (form === "setWidget") {
    const below = dialog.widgetPlacement === "belowEditor";
    host.display({ kind: "widget", key: dialog.widgetKey, lines: dialog.widgetLines, below });
  }
  if (form !== "select" && form !== "confirm" && form !== "input" && form !== "editor") return undefined;

  const detail = dialog.message ?? dialog.prefill ?? dialog.placeholder ?? "";
  const value = await host.question(
    { form, title, detail, options },
    timeout ? AbortSignal.timeout(timeout) : undefined,
  );
  if (value === undefined) return { cancelled: true };
  return form === "confirm" ? { confirmed: true } : { value };
}

async function askGate(json: string, host: DialogHost): Promise<Verdict> {
  try {
    const question: GateQuestion = JSON.parse(json);
    if (question.ask === "briefing") return { allowed: true, message: "", ...host.briefing(question.tools) };
    if (question.ask === "steering") return await host.steer().then(() => ({ allowed: true, message: "" }));
    if (question.ask === "networkNews") return { allowed: true, message: host.networkNews() };
    if (question.ask === "permit") return await host.permit(callOf(question));
    if (question.ask === "tool") return await host.tool(question);
    if (question.ask === "unsaved") return { allowed: true, message: "", unsaved: await host.unsaved(question.path) };
    const { call, path, text, base64, unsaved } = question;
    return await host.edit({
      call,
      path,
      text,
      unsaved,
      base: base64 === undefined ? undefined : Buffer.from(base64, "base64"),
    });
  } catch (error) {
    return { allowed: false, message: messageOf(error) };
  }
}

function callOf({ call, name, input, isOwn, paths, resources }: Extract<GateQuestion, { ask: "permit" }>): ToolCall {
  const described = describeCall(call, name, input);
  if (described.action === "execute")
    return { ...described, resources, sandboxRequest: isOwn ? SandboxRequest.parse(input) : undefined };
  return isOwn && paths ? { ...described, paths, resources } : { ...described, action: "other" };
}
