// Runs one of our tools for an agent.
import type { OwnToolCall, Verdict } from "../agents/agent.ts";
import { type GateContext, ONLY_READS, TURN_OVER } from "../consent/gate-context.ts";
import { describeIssue } from "../platform/config.ts";
import { messageOf } from "../protocol/errors.ts";
import { isToolName, TOOLS, type ToolName } from "../protocol/tools.ts";
import { blameTool } from "./blame-tool.ts";
import { bufferTools } from "./buffer-tools.ts";
import { Call, type Features, type Handlers, Outcome } from "./call.ts";
import { planTool } from "./plan-tool.ts";
import { reviewTools } from "./review-tools.ts";
import { viewTools } from "./view-tools.ts";

const MAX_OUTPUT_CHARACTERS = 60_000;
const HANDLERS: Handlers<ToolName> = { ...viewTools, ...bufferTools, ...reviewTools, ...blameTool, ...planTool };

/** The tools that leave the editor and the review as they are. No other is run for a question on the side. */
const ONLY_LOOKING: ToolName[] = [
  "workspace_state",
  "nvim_get_context",
  "nvim_list_open_buffers",
  "nvim_read_buffer",
  "nvim_get_diagnostics",
  "nvim_get_review_diff",
  "blame_line",
];

export async function runTool(
  context: GateContext,
  features: Features,
  { call: id, name, input }: OwnToolCall,
): Promise<Verdict> {
  if (!isToolName(name)) return { allowed: false, message: `There is no tool ${name}.` };
  if (!context.isActive()) return TURN_OVER;
  if (context.session.record.background === "aside" && !ONLY_LOOKING.includes(name)) return ONLY_READS;
  // Null arguments are dropped, because a model in strict mode sends null for what it leaves out.
  const given = Object.entries(input ?? {}).filter(([, value]) => value !== null);
  const parsed = TOOLS[name].input.safeParse(Object.fromEntries(given));
  if (!parsed.success) return { allowed: false, message: describeIssue(parsed.error) };

  const call = new Call(id, context, features);
  try {
    const output = await HANDLERS[name](parsed.data as never, call);
    if (output instanceof Outcome) return output.verdict;
    const text = typeof output === "string" ? output : JSON.stringify(output, null, 1);
    const cut =
      text.length > MAX_OUTPUT_CHARACTERS ? [`[Cut at ${MAX_OUTPUT_CHARACTERS} characters. Ask for less.]`] : [];
    return { allowed: true, message: [text.slice(0, MAX_OUTPUT_CHARACTERS), ...cut, ...call.remarks].join("\n") };
  } catch (error) {
    return error instanceof Outcome ? error.verdict : { allowed: false, message: messageOf(error) };
  }
}
