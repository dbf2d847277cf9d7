// A model server on loopback that plays a script, so that real agents run with no account.
// It speaks OpenAI's chat completions. The demo, the tests and the benchmarks all use it.
import { once } from "node:events";
import { mkdirSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";

export interface ChatMessage {
  role: string;
  content: string | { text?: string }[] | null;
}

/** The model's reply to one request. */
export interface Step {
  thinking?: string;
  text?: string;
  /** The stream waits for this after `text`, and goes on with what it resolves to. */
  rest?: Promise<string>;
  tools?: { name: string; args: object }[];
  /** Characters in each piece, and the pause before each. */
  chunk?: number;
  delayMs?: number;
  /** Fails the request with this HTTP status instead. */
  status?: number;
}

export interface ScriptedModel {
  /** Writes a pi settings folder that knows this model alone. */
  configurePi(agentDir: string, modelName?: string): void;
  close(): void;
}

export function textOf({ content }: ChatMessage): string {
  return typeof content === "string" ? content : (content ?? []).map((part) => part.text ?? "").join("\n");
}

export async function startScriptedModel(script: (messages: ChatMessage[]) => Step): Promise<ScriptedModel> {
  let calls = 0;
  const server = createServer(async (request, response) => {
    try {
      const step = script(((await json(request)) as { messages: ChatMessage[] }).messages);
      if (step.status) {
        response.writeHead(step.status).end(JSON.stringify({ error: { message: "scripted failure" } }));
        return;
      }
      response.writeHead(200, { "content-type": "text/event-stream" });
      for await (const frame of frames(step, () => `call_${calls++}`)) {
        if (response.destroyed) return;
        response.write(`data: ${JSON.stringify({ id: "scripted", object: "chat.completion.chunk", ...frame })}\n\n`);
      }
      response.end("data: [DONE]\n\n");
    } catch (error) {
      response.destroy(error as Error);
    }
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const baseUrl = `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`;

  return {
    configurePi(agentDir, modelName = "scripted") {
      const models = [{ id: modelName, reasoning: true, input: ["text", "image"], contextWindow: 100_000_000 }];
      const scripted = { baseUrl, api: "openai-completions", apiKey: "none", models };
      mkdirSync(agentDir, { recursive: true });
      writeFileSync(join(agentDir, "models.json"), JSON.stringify({ providers: { scripted } }));
      writeFileSync(
        join(agentDir, "settings.json"),
        JSON.stringify({ defaultProvider: "scripted", defaultModel: modelName }),
      );
    },
    close() {
      server.closeAllConnections();
      server.close();
    },
  };
}

async function* frames(step: Step, nextCallId: () => string): AsyncGenerator<object> {
  const { chunk = 16, delayMs = 0, tools = [] } = step;
  const delta = (fields: object, finish: string | null = null) => ({
    choices: [{ index: 0, delta: fields, finish_reason: finish }],
  });

  async function* pieces(field: string, text = ""): AsyncGenerator<object> {
    const characters = [...text];
    for (let at = 0; at < characters.length; at += chunk) {
      if (delayMs) await sleep(delayMs);
      yield delta({ [field]: characters.slice(at, at + chunk).join("") });
    }
  }

  yield* pieces("reasoning_content", step.thinking);
  yield* pieces("content", step.text);
  yield* pieces("content", await step.rest);
  for (const [index, { name, args }] of tools.entries()) {
    yield delta({
      tool_calls: [{ index, id: nextCallId(), type: "function", function: { name, arguments: JSON.stringify(args) } }],
    });
  }
  yield {
    ...delta({}, tools.length > 0 ? "tool_calls" : "stop"),
    usage: { prompt_tokens: 100, completion_tokens: 20, total_tokens: 120 },
  };
}
