import { headline } from "../../transcript/lines.ts";
import { withDaemon } from "../daemon.ts";
import { Exit, type JsonOption, printResult, table } from "../output.ts";

export default async function tools(session: string, options: JsonOption): Promise<number> {
  const { mcpServers, commands: all } = await withDaemon((client) => client.call("agent.choices", { session }));
  const [skills, commands] = [
    all.filter(({ source }) => source === "skill"),
    all.filter(({ source }) => source !== "skill"),
  ];
  const described = (items: typeof all) =>
    items.map(({ name, description = "" }) => [`  ${name}`, headline(description, 80)]);
  const servers = mcpServers.map(({ name, status, tools: names }) => [
    `  ${name}`,
    [status, names.join(", ")].filter(Boolean).join(": "),
  ]);
  const section = (heading: string, rows: string[][]) =>
    `${heading}\n${table(rows) || "  The agent has reported none."}`;
  const sections = [
    section("MCP servers", servers),
    section("Skills", described(skills)),
    section("Commands", described(commands)),
  ];
  printResult(options, { mcpServers, skills, commands }, sections.join("\n\n"));
  return Exit.done;
}
