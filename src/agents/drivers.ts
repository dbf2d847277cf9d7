// Maps an agent's name to its driver.
import { Refusal } from "../protocol/errors.ts";
import type { AgentCapabilities } from "../protocol/sessions.ts";
import { AcpAgent } from "./acp/agent.ts";
import { acpEntries, adapterOf, steersByDefault } from "./acp/catalog.ts";
import type { AgentDriver } from "./agent.ts";
import { GUEST_REFUSAL, GuestAgent } from "./guest.ts";
import { NOTHING_SAVED } from "./nothing-saved.ts";
import { PiAgent } from "./pi/agent.ts";
import { savedPiSessions } from "./pi/saved.ts";

/** The agent name of a session whose agent runs elsewhere and only calls our tools. */
export const GUEST = "mcp";
/** The agent name of a session that follows a Claude Code transcript. */
export const WATCHED = "claude-code";

const UNABLE: AgentCapabilities = {
  prompts: false,
  reviseEdits: false,
  sandbox: false,
  rewindConversation: false,
  tree: false,
  steer: false,
};

const WATCHED_REFUSAL =
  "This session is read-only: it follows a Claude Code transcript. Talk to Claude Code where it runs.";

/** The drivers that are built in. Every other agent speaks ACP. */
export const drivers: ReadonlyMap<string, AgentDriver> = new Map<string, AgentDriver>([
  [
    "pi",
    {
      capabilities: {
        prompts: true,
        reviseEdits: true,
        sandbox: true,
        rewindConversation: true,
        tree: true,
        steer: true,
      },
      start: (options, host) => new PiAgent(options, host),
      saved: savedPiSessions,
    },
  ],
  [
    GUEST,
    {
      capabilities: { ...UNABLE, reviseEdits: true },
      refusal: GUEST_REFUSAL,
      start: (options, host) => new GuestAgent(options, host),
      saved: NOTHING_SAVED,
    },
  ],
  [
    WATCHED,
    {
      capabilities: UNABLE,
      refusal: WATCHED_REFUSAL,
      start() {
        throw new Refusal(WATCHED_REFUSAL);
      },
      saved: NOTHING_SAVED,
    },
  ],
]);

/** Returns an agent's driver. It never throws, so a session still opens after its agent has left the config. */
export function driverOf(agent: string): AgentDriver {
  return (
    drivers.get(agent) ?? {
      capabilities: {
        ...UNABLE,
        prompts: true,
        reviseEdits: true,
        rewindConversation: true,
        steer: steersByDefault(agent),
      },
      start: (options, host) => new AcpAgent(agent, options, host),
      saved: NOTHING_SAVED,
    }
  );
}

/** Lists the names of the agents that take prompts. */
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

/** Whether the agent can go on with its conversation in another folder. One that cannot has to be given a recap. */
export function movesConversation(agent: string): boolean {
  return agent === "pi" || adapterOf(agent, acpEntries().get(agent) ?? {}).resumesElsewhere === true;
}

/** Throws unless the agent's conversation can be changed in the way that `what` names. */
export function requireRewinding(agent: string, what: "rewind" | "fork" | "branch"): void {
  const { rewindConversation, tree } = driverOf(agent).capabilities;
  if (!rewindConversation)
    throw new Refusal(`${agent} cannot ${what} its conversation. Only its files can be rewound.`);
  if (what === "branch" && !tree)
    throw new Refusal(`${agent} keeps no branches of its conversation. Rewind or fork it instead.`);
}
