import { Refusal } from "../protocol/errors.ts";
import type { AgentDriver } from "./agent.ts";
import { NOTHING_SAVED } from "./nothing-saved.ts";
import { PiAgent } from "./pi/agent.ts";
import { savedPiSessions } from "./pi/saved.ts";

export const drivers: ReadonlyMap<string, AgentDriver> = new Map([
  [
    "pi",
    {
      capabilities: { reviseEdits: true },
      start: (options, host) => new PiAgent(options, host),
      saved: savedPiSessions,
    },
  ],
]);

/** Stands for an agent that runs elsewhere and only calls our tools. */
export const GUEST = "mcp";

const guest: AgentDriver = {
  capabilities: { reviseEdits: true },
  start() {
    throw new Refusal(
      "This session only records what another agent did through `awb mcp`. Talk to that agent where it runs.",
    );
  },
  saved: NOTHING_SAVED,
};

export function driverOf(agent: string): AgentDriver {
  const driver = agent === GUEST ? guest : drivers.get(agent);
  if (!driver) throw new Refusal(`There is no agent "${agent}". Choose from: ${[...drivers.keys()].join(", ")}.`);
  return driver;
}
