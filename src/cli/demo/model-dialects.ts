// Turns a scripted reply into the event stream of a model provider's API.
import { setTimeout as sleep } from "node:timers/promises";

/** The model's reply to one request. */
export interface Step {
  thinking?: string;
  text?: string;
  /** The stream waits for this promise after `text`, and goes on with what it resolves to. */
  rest?: Promise<string>;
  /** In OpenAI's Responses API, a tool may have a `namespace`, and `args` may be the text of a free-form tool. */
  tools?: { name: string; args: object | string; namespace?: string }[];
  /** Characters in each piece, and the pause before each. */
  chunk?: number;
  delayMs?: number;
  /** Fails the request with this HTTP status instead. */
  status?: number;
  /** The fields of the error that goes with `status`, and the response's headers. */
  error?: object;
  headers?: Record<string, string>;
}

export type Dialect = (step: Step, nextId: () => string) => AsyncGenerator<string>;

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

const event = (type: string, fields?: object) => `event: ${type}\ndata: ${JSON.stringify({ type, ...fields })}\n\n`;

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

const responses: Dialect = async function* (step, nextId) {
  const id = `resp_${nextId()}`;
  yield event("response.created", { response: { id } });
  if (step.text) {
    const item = { type: "message", role: "assistant", id: `msg_${nextId()}`, content: [] };
    let text = "";
    yield event("response.output_item.added", { item });
    for await (const delta of answer(step)) {
      text += delta;
      yield event("response.output_text.delta", { item_id: item.id, delta });
    }
    yield event("response.output_item.done", { item: { ...item, content: [{ type: "output_text", text }] } });
  }
  for (const { name, args, namespace } of step.tools ?? []) {
    const call =
      typeof args === "string"
        ? { type: "custom_tool_call", input: args }
        : { type: "function_call", arguments: JSON.stringify(args) };
    yield event("response.output_item.done", { item: { call_id: nextId(), name, namespace, ...call } });
  }
  const usage = { input_tokens: 100, output_tokens: 20, total_tokens: 120 };
  yield event("response.completed", { response: { id, usage } });
};

const gemini: Dialect = async function* (step) {
  function chunk(parts: object[], finishReason?: string): string {
    const usageMetadata = finishReason && { promptTokenCount: 100, candidatesTokenCount: 20, totalTokenCount: 120 };
    const candidates = [{ index: 0, content: { role: "model", parts }, finishReason }];
    return `data: ${JSON.stringify({ candidates, usageMetadata })}\n\n`;
  }
  for await (const text of answer(step)) yield chunk([{ text }]);
  const calls = (step.tools ?? []).map(({ name, args }) => ({ functionCall: { name, args } }));
  yield chunk(calls, "STOP");
};

/** Returns the dialect of the API that has this path. */
export function dialectOf(path: string): Dialect | undefined {
  if (path.endsWith(":streamGenerateContent")) return gemini;
  return { "/v1/chat/completions": openAi, "/v1/messages": anthropic, "/v1/responses": responses }[path];
}
