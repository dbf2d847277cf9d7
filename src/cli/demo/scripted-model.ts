// Runs a model server on loopback that plays a script, so that real agents run with no account. The demo, the tests and
// the benchmarks all use it.
import { once } from "node:events";
import { mkdirSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { DIALECTS, type Step } from "./model-dialects.ts";

export type { Step };

export interface ChatMessage {
  role: string;
  content: string | { type?: string; text?: string; content?: ChatMessage["content"] }[] | null;
}

export interface ScriptedModel {
  url: string;
  /** Writes a pi settings folder that knows this model alone. */
  configurePi(agentDir: string, modelName?: string): void;
  close(): void;
}

export function textOf({ content }: ChatMessage): string {
  if (typeof content === "string") return content;
  return (content ?? []).map((part) => part.text ?? textOf({ role: "tool", content: part.content ?? null })).join("\n");
}

/** Starts the server. `script` gives each reply; `hasTools` is false for the agent's own requests, as for a title. */
export async function startScriptedModel(
  script: (messages: ChatMessage[], hasTools: boolean) => Step,
): Promise<ScriptedModel> {
  let calls = 0;
  const server = createServer(async (request, response) => {
    try {
      const dialect = DIALECTS.get(request.url?.split("?")[0]);
      if (!dialect) {
        response.writeHead(404).end();
        return;
      }
      const { messages, tools = [] } = (await json(request)) as { messages: ChatMessage[]; tools?: unknown[] };
      const step = script(messages, tools.length > 0);
      if (step.status) {
        response.writeHead(step.status).end(JSON.stringify({ error: { message: "scripted failure" } }));
        return;
      }
      response.writeHead(200, { "content-type": "text/event-stream" });
      for await (const frame of dialect(step, () => `call_${calls++}`)) {
        if (response.destroyed) return;
        response.write(frame);
      }
      response.end();
    } catch (error) {
      response.destroy(error as Error);
    }
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;

  return {
    url,
    configurePi(agentDir, modelName = "scripted") {
      const models = [{ id: modelName, reasoning: true, input: ["text", "image"], contextWindow: 100_000_000 }];
      const scripted = { baseUrl: `${url}/v1`, api: "openai-completions", apiKey: "none", models };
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
