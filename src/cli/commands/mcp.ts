import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { currentBuild } from "../../platform/install.ts";
import { TOOL_SERVER_NAME, TOOLS } from "../../protocol/tools.ts";
import type { Client } from "../client/client.ts";
import { connect, connectTo } from "../client/connect.ts";
import { Exit } from "../output.ts";

export default async function mcp(): Promise<number> {
  const server = new McpServer({ name: TOOL_SERVER_NAME, version: currentBuild().version });
  const { AWB_TOOLS_SOCKET: socket, AWB_TOOLS_TOKEN: token, AWB_BENCH: bench } = process.env;
  let connection: Promise<Client> | undefined;

  /** Returns the connection, which is made at the first call and again after the daemon has gone. */
  function daemon(): Promise<Client> {
    const forget = () => {
      connection = undefined;
    };
    if (!connection) {
      connection = socket && token ? connectTo(socket, token) : connect(() => {});
      connection.then(({ closed }) => closed).then(forget, forget);
    }
    return connection;
  }

  for (const [name, { description, input, changes }] of Object.entries(TOOLS)) {
    const settings = {
      description,
      inputSchema: input,
      annotations: { destructiveHint: changes, openWorldHint: false },
    };
    server.registerTool(name, settings, async (given: unknown, { signal }: { signal: AbortSignal }) => {
      const client = await daemon();
      const id = randomUUID();
      signal.throwIfAborted();
      signal.addEventListener("abort", () => client.call("tools.cancel", { id }).catch(() => {}));
      const caller = server.server.getClientVersion()?.name.slice(0, 100) ?? "An agent";
      const { text, failed } = await client.call("tools.call", {
        name,
        input: given,
        cwd: process.cwd(),
        client: caller,
        id,
        bench,
      });
      return { content: [{ type: "text" as const, text }], isError: failed };
    });
  }

  await server.connect(new StdioServerTransport());
  await once(process.stdin, "end");
  await connection?.then(
    (client) => client.close(),
    () => {},
  );
  return Exit.done;
}
