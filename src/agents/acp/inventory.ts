// Collects what an ACP agent reports of its MCP servers, skills and commands.
import type * as acp from "@agentclientprotocol/sdk";
import type { Choices } from "../../protocol/controls.ts";
import type { Signal } from "./adapter.ts";

export class Inventory {
  /** True once the agent has listed its servers. */
  isReported = false;
  available: acp.AvailableCommand[] = [];
  #skills: string[] = [];
  readonly #servers = new Map<string, { status?: string; tools: Set<string> }>();

  get serverNames(): string[] {
    return [...this.#servers.keys()];
  }

  report({ servers, skills = this.#skills }: Extract<Signal, { type: "inventory" }>): void {
    this.isReported = true;
    this.#skills = skills;
    for (const { name, status, tools = [] } of servers) this.#servers.set(name, { status, tools: new Set(tools) });
  }

  /** Adds a tool that the agent has called, which is all that some agents tell of their servers. */
  noteUse({ server, tool }: { server: string; tool: string }): void {
    const known = this.#servers.get(server) ?? { tools: new Set<string>() };
    this.#servers.set(server, { ...known, tools: known.tools.add(tool) });
  }

  list(): Pick<Choices, "commands" | "mcpServers"> {
    // A name that starts with a dollar sign is how a skill is mentioned.
    const isSkill = (name: string) => this.#skills.includes(name) || name.startsWith("$");
    return {
      commands: this.available.map(({ name, description }) => ({
        name,
        description,
        source: isSkill(name) ? "skill" : "extension",
      })),
      mcpServers: [...this.#servers].map(([name, { status, tools }]) => ({ name, status, tools: [...tools] })),
    };
  }
}
