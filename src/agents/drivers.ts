import { Refusal } from "../protocol/errors.ts";
import type { AgentDriver } from "./agent.ts";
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

export function driverOf(agent: string): AgentDriver {
  const driver = drivers.get(agent);
  if (!driver) throw new Refusal(`There is no agent "${agent}". Choose from: ${[...drivers.keys()].join(", ")}.`);
  return driver;
}
