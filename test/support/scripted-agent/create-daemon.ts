// Takes the place of src/daemon/create-daemon.ts in the tests' own bundle of the daemon.
import type { AgentDriver } from "../../../src/agents/agent.ts";
import { driverOf } from "../../../src/agents/drivers.ts";
import { createDaemon as create, type Daemon, type DaemonOptions } from "../../../src/daemon/create-daemon.ts";
import { ScriptedAgent } from "./agent.ts";

const scripted: AgentDriver = { ...driverOf("pi"), start: (options, host) => new ScriptedAgent(options, host) };

export function createDaemon(options: DaemonOptions): Daemon {
  return create({ ...options, driverOf: (agent) => (agent === "pi" ? scripted : driverOf(agent)) });
}
