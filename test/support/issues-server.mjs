// Stands for a user's own MCP server. It has one read-only and one destructive tool, and logs each call to a file.
import { appendFileSync } from "node:fs";
import { createInterface } from "node:readline";

const inputSchema = { type: "object", properties: { id: { type: "string" } } };
const answers = {
  initialize: ({ protocolVersion }) => ({
    protocolVersion,
    capabilities: { tools: {} },
    serverInfo: { name: "issues", version: "1" },
  }),
  "tools/list": () => ({
    tools: [
      { name: "get_issue", description: "Read an issue", inputSchema, annotations: { readOnlyHint: true } },
      { name: "delete_issue", description: "Delete an issue", inputSchema, annotations: { destructiveHint: true } },
    ],
  }),
  "tools/call"({ name, arguments: { id } }) {
    appendFileSync(process.argv[2], `${name} ${id}\n`);
    return { content: [{ type: "text", text: `${name} ran on ${id}` }] };
  },
};

for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line);
  const reply = answers[method] ? { result: answers[method](params) } : { error: { code: -32601, message: "unknown" } };
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, ...reply }));
}
