// Runs a model server on loopback that plays a script, so that real agents run with no account. The demo, the tests and
// the benchmarks all use it.
import { once } from "node:events";
import { mkdirSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { dialectOf, type Step } from "./model-dialects.ts";
import { type ChatMessage, isSideRequest, type ModelRequest, messagesOf, textOf } from "./model-requests.ts";

export { type ChatMessage, type Step, textOf };

/** Gemini asks the model which model to route to and who speaks next. This answers both. */
const GEMINI_DECISION = JSON.stringify({
  reasoning: "",
  model_choice: "flash",
  complexity_reasoning: "",
  complexity_score: 1,
  next_speaker: "user",
});

export interface ScriptedModel {
  url: string;
  /** Writes a pi settings folder that knows this model alone, under its name and any `otherNames`. */
  configurePi(agentDir: string, modelName?: string, otherNames?: string[]): void;
  close(): void;
}

/** `isStep` is false for a request that the agent makes for its own ends, such as a title. */
export async function startScriptedModel(
  script: (messages: ChatMessage[], isStep: boolean, model?: string) => Step,
): Promise<ScriptedModel> {
  let calls = 0;
  const server = createServer(async (request, response) => {
    try {
      const [path = ""] = request.url?.split("?") ?? [];
      const reply = (status: number, body: object, headers?: object) =>
        void response.writeHead(status, { "content-type": "application/json", ...headers }).end(JSON.stringify(body));
      if (path.endsWith(":countTokens")) return reply(200, { totalTokens: 100 });
      if (path.endsWith(":generateContent"))
        return reply(200, { candidates: [{ content: { role: "model", parts: [{ text: GEMINI_DECISION }] } }] });
      const dialect = request.method === "POST" && dialectOf(path);
      if (!dialect) return reply(404, {});
      const asked = (await json(request)) as ModelRequest;
      const step = script(messagesOf(asked), !isSideRequest(asked), asked.model);
      if (step.status)
        return reply(step.status, { error: { message: "scripted failure", ...step.error } }, step.headers);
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
    configurePi(agentDir, modelName = "scripted", otherNames = []) {
      const models = [modelName, ...otherNames].map((id) => ({
        id,
        reasoning: true,
        input: ["text", "image"],
        contextWindow: 100_000_000,
      }));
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
