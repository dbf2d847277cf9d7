// Turns a scripted reply into the event stream of a model provider's API.
import { setTimeout as sleep } from "node:timers/promises";

/** The model's reply to one request. */
export interface Step {
  thinking?: string;
  text?: string;
  /** The stream waits for this promise after `text`, and goes on with what it resolves to. */
  rest?: Promise<string>;
  tools?: { name: string; args: object }[];
  /** How many characters each streamed piece has. `delayMs` is the pause before each. */
  chunk?: number;
  delayMs?: number;
  /** Fails the request with this HTTP status instead. */
  status?: number;
}

type Dialect = (step: Step, nextId: () => string) => AsyncGenerator<string>;

async function* pieces({ chunk = 16, delayMs = 0 }: Step, text = ""): AsyncGenerator<string> {
  const characters = [...text];
  for (let at = 0; at < characters.length; at += chunk) {
    if (delayMs) await sleep(delayMs);
    yield characters.slice(at, at + chunk).join("");
  }
}

async function* answer(step: Step): AsyncGenerator<string> {
  yield* pieces(step, step.text);
  yield* pieces(step, await step.rest);
}

const openAi: Dialect = async function* (step, nextId) {
  function chunk(delta: object, finish: string | null = null, usage?: object): string {
    const choices = [{ index: 0, delta, finish_reason: finish }];
    return `data: ${JSON.stringify({ id: "scripted", object: "chat.completion.chunk", choices, usage })}\n\n`;
  }
  const { tools = [] } = step;
  for await (const piece of pieces(step, step.thinking)) yield chunk({ reasoning_content: piece });
  for await (const piece of answer(step)) yield chunk({ content: piece });
  for (const [index, { name, args }] of tools.entries()) {
    const called = { name, arguments: JSON.stringify(args) };
    yield chunk({ tool_calls: [{ index, id: nextId(), type: "function", function: called }] });
  }
  yield chunk({}, tools.length > 0 ? "tool_calls" : "stop", {
    prompt_tokens: 100,
    completion_tokens: 20,
    total_tokens: 120,
  });
  yield "data: [DONE]\n\n";
};

const anthropic: Dialect = async function* (step, nextId) {
  const event = (type: string, fields?: object) => `event: ${type}\ndata: ${JSON.stringify({ type, ...fields })}\n\n`;
  let blocks = 0;
  async function* block(start: object, parts: AsyncIterable<string> | string[], type: string, field: string) {
    const index = blocks++;
    yield event("content_block_start", { index, content_block: start });
    for await (const part of parts) yield event("content_block_delta", { index, delta: { type, [field]: part } });
    yield event("content_block_stop", { index });
  }
  const { tools = [] } = step;
  const usage = { input_tokens: 100, output_tokens: 20 };
  const message = { id: `msg_${nextId()}`, type: "message", role: "assistant", model: "scripted", content: [], usage };
  yield event("message_start", { message });
  if (step.text) yield* block({ type: "text", text: "" }, answer(step), "text_delta", "text");
  for (const { name, args } of tools) {
    const start = { type: "tool_use", id: `toolu_${nextId()}`, name, input: {} };
    yield* block(start, [JSON.stringify(args)], "input_json_delta", "partial_json");
  }
  yield event("message_delta", { delta: { stop_reason: tools.length > 0 ? "tool_use" : "end_turn" }, usage });
  yield event("message_stop");
};

/** The provider APIs that the scripted model speaks, by request path. */
export const DIALECTS: ReadonlyMap<string | undefined, Dialect> = new Map([
  ["/v1/chat/completions", openAi],
  ["/v1/messages", anthropic],
]);
