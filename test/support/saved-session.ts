// Writes pi session files as pi does.
import { randomUUID } from "node:crypto";
import { join } from "node:path";
import { put } from "./scratch.ts";

export function section(n: number): string {
  return (
    `## Step ${n}\n\nThe **parser** in \`src/parse.ts:${n}\` drops the last field, so the fix is small:\n\n` +
    `\`\`\`ts\nexport function parse${n}(line: string): string[] {\n  return line.split(",");\n}\n\`\`\`\n\n- tests pass\n- no API change\n\n`
  );
}

function turnMessages(n: number, lastWords: string): object[] {
  const cost = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0, total: 0 };
  const usage = { input: 100, output: 20, cacheRead: 0, cacheWrite: 0, totalTokens: 120, cost };
  const assistant = { role: "assistant", api: "openai-completions", provider: "scripted", model: "scripted", usage };
  const call = { type: "toolCall", id: `saved_${n}`, name: "bash", arguments: { command: `npm test -- case${n}` } };
  const output = Array.from({ length: 40 }, (_, row) => `ok ${row} - parses row ${row} of case ${n}`).join("\n");
  return [
    { role: "user", content: [{ type: "text", text: `Fix case ${n}` }] },
    { ...assistant, stopReason: "toolUse", content: [{ type: "thinking", thinking: "Run the test first." }, call] },
    {
      role: "toolResult",
      toolCallId: call.id,
      toolName: "bash",
      isError: false,
      content: [{ type: "text", text: output }],
    },
    { ...assistant, stopReason: "stop", content: [{ type: "text", text: section(n) + lastWords }] },
  ];
}

/** A session of `turns` turns, whose last words are END-OF-HISTORY. */
export function savePiSession(
  { home, project }: { home: string; project: string },
  turns: number,
): { id: string; file: string } {
  const timestamp = new Date().toISOString();
  const header = { type: "session", version: 3, id: randomUUID(), timestamp, cwd: project };
  const id = (index: number) => (index + 1).toString(16).padStart(8, "0");
  const entries = Array.from({ length: turns }, (_, n) => turnMessages(n, n === turns - 1 ? "END-OF-HISTORY" : ""))
    .flat()
    .map((message, index) => ({
      type: "message",
      id: id(index),
      parentId: index ? id(index - 1) : null,
      timestamp,
      message: { ...message, timestamp: Date.now() },
    }));
  const folder = join(home, ".pi/agent/sessions", `--${project.slice(1).replaceAll("/", "-")}--`);
  const name = `${timestamp.replaceAll(/[:.]/g, "-")}_${header.id}.jsonl`;
  return {
    id: header.id,
    file: put(join(folder, name), [header, ...entries].map((entry) => `${JSON.stringify(entry)}\n`).join("")),
  };
}
