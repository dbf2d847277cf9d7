// Offers our tools to one agent over MCP. It is slow to load, so import it only when an agent connects.
import type { Readable, Writable } from "node:stream";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { currentBuild } from "../platform/install.ts";
import { TOOL_SERVER_NAME, TOOLS } from "../protocol/tools.ts";

interface McpCall {
  name: string;
  input: unknown;
  /** The name that the agent gave itself. */
  client: string;
  signal: AbortSignal;
}

export function serveMcp(
  from: Readable,
  to: Writable,
  callTool: (call: McpCall) => Promise<{ text: string; failed: boolean }>,
): Promise<void> {
  const server = new McpServer({ name: TOOL_SERVER_NAME, version: currentBuild().version });
  for (const [name, { description, input: inputSchema, changes }] of Object.entries(TOOLS)) {
    const settings = { description, inputSchema, annotations: { destructiveHint: changes, openWorldHint: false } };
    server.registerTool(name, settings, async (input: unknown, { signal }: { signal: AbortSignal }) => {
      const client = server.server.getClientVersion()?.name.slice(0, 100) ?? "An agent";
      const { text, failed } = await callTool({ name, input, client, signal });
      return { content: [{ type: "text" as const, text }], isError: failed };
    });
  }
  return server.connect(new StdioServerTransport(from, to));
}
