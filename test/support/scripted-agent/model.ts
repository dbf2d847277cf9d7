// The scripted agent's client for the scripted model, which runs in the test's process.
import { once } from "node:events";
import { request } from "node:http";
import { createInterface } from "node:readline";
import { text as readAll } from "node:stream/consumers";
import { type Message, toolStarted } from "../../../src/agents/pi/messages.ts";
import type { ChatMessage } from "../../../src/cli/demo/scripted-model.ts";
import { messageOf } from "../../../src/protocol/errors.ts";
import type { SessionEvent } from "../../../src/protocol/events.ts";

/** Streams one step to `emit`, and resolves with it as pi's message. A failure or an abort is its `stopReason`. */
export async function askModel(
  baseUrl: string,
  messages: ChatMessage[],
  signal: AbortSignal,
  emit: (event: SessionEvent) => void,
): Promise<Message> {
  let [thinking, text] = ["", ""];
  const calls: Message["content"] = [];
  const ended = (fields: Partial<Message>): Message => ({
    role: "assistant",
    content: [
      ...(thinking ? [{ type: "thinking", thinking }] : []),
      ...(text ? [{ type: "text", text }] : []),
      ...calls,
    ],
    ...fields,
  });
  try {
    const sent = request(`${baseUrl}/chat/completions`, { method: "POST", signal });
    // An abort after the response has begun is reported by the response as well.
    sent.on("error", () => {});
    // The model takes a request with no tools for one that asks for a title.
    const [response] = await once(sent.end(JSON.stringify({ messages, tools: [{}] })), "response");
    if (response.statusCode !== 200) throw new Error(`${response.statusCode} ${await readAll(response)}`);
    for await (const line of createInterface({ input: response })) {
      if (!line.startsWith("data: {")) continue;
      const { choices, usage } = JSON.parse(line.slice("data: ".length));
      const { reasoning_content: thought = "", content = "", tool_calls: called = [] } = choices[0].delta;
      thinking += thought;
      text += content;
      if (thought || content) emit({ type: "text", kind: thought ? "thinking" : "answer", text: thought || content });
      for (const { id, function: tool } of called) {
        calls.push({ type: "toolCall", id, name: tool.name, arguments: JSON.parse(tool.arguments) });
        emit(toolStarted(id, tool.name, undefined));
      }
      if (!usage) continue;
      return ended({
        stopReason: calls.length > 0 ? "toolUse" : "stop",
        usage: { input: usage.prompt_tokens, output: usage.completion_tokens, cacheRead: 0, cacheWrite: 0, cost: 0 },
      });
    }
    throw new Error("terminated");
  } catch (error) {
    return ended(signal.aborted ? { stopReason: "aborted" } : { stopReason: "error", errorMessage: messageOf(error) });
  }
}
