// Which driver stands behind an agent's name.
import { Refusal } from "../protocol/errors.ts";
import type { AgentCapabilities } from "../protocol/sessions.ts";
import { AcpAgent } from "./acp/agent.ts";
import { acpEntries } from "./acp/catalog.ts";
import type { AgentDriver } from "./agent.ts";
import { NOTHING_SAVED } from "./nothing-saved.ts";
import { PiAgent } from "./pi/agent.ts";
import { savedPiSessions } from "./pi/saved.ts";

/** Stands for an agent that runs elsewhere and only calls our tools. */
export const GUEST = "mcp";
/** Stands for a Claude Code whose transcript we follow. */
export const WATCHED = "claude-code";

const UNABLE: AgentCapabilities = {
  prompts: false,
  reviseEdits: false,
  sandbox: false,
  rewindConversation: false,
  steer: false,
};

function elsewhere(refusal: string, capabilities: AgentCapabilities = UNABLE): AgentDriver {
  function start(): never {
    throw new Refusal(refusal);
  }
  return { capabilities, refusal, start, saved: NOTHING_SAVED };
}

/** All others speak ACP. */
export const drivers: ReadonlyMap<string, AgentDriver> = new Map([
  [
    "pi",
    {
      capabilities: { prompts: true, reviseEdits: true, sandbox: true, rewindConversation: true, steer: true },
      start: (options, host) => new PiAgent(options, host),
      saved: savedPiSessions,
    },
  ],
  [
    GUEST,
    elsewhere("This session only records what another agent did through `awb mcp`. Talk to that agent where it runs.", {
      ...UNABLE,
      reviseEdits: true,
    }),
  ],
  [
    WATCHED,
    elsewhere("This session is read-only: it follows a Claude Code transcript. Talk to Claude Code where it runs."),
  ],
]);

/** Never throws: a session still opens after its agent has left the config. */
export function driverOf(agent: string): AgentDriver {
  return (
    drivers.get(agent) ?? {
      capabilities: { ...UNABLE, prompts: true },
      start: (options, host) => new AcpAgent(agent, options, host),
      saved: NOTHING_SAVED,
    }
  );
}

/** Those that take prompts. */
export function agentNames(): string[] {
  return [
    "pi",
    ...acpEntries()
      .keys()
      .filter((name) => !drivers.has(name)),
  ];
}

export function requireAgent(agent: string): void {
  const names = agentNames();
  if (!names.includes(agent)) throw new Refusal(`There is no agent "${agent}". Choose from: ${names.join(", ")}.`);
}

export function requireRewinding(agent: string, what: string): void {
  if (!driverOf(agent).capabilities.rewindConversation)
    throw new Refusal(`${agent} cannot ${what} its conversation. Only its files can be rewound.`);
}
