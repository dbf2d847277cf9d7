// Serves the choice of an agent, and its settings.
import { findAcpAgent } from "../agents/acp/catalog.ts";
import { agentNames, driverOf } from "../agents/drivers.ts";
import { oneOf } from "../protocol/controls.ts";
import { messageOf } from "../protocol/errors.ts";
import type { Router } from "../protocol/methods.ts";
import type { Launch } from "../protocol/sessions.ts";
import type { Sessions } from "./sessions.ts";

function whyMissing(agent: string, launch: Launch): string | undefined {
  try {
    // pi is bundled, so it is never missing.
    if (agent !== "pi") findAcpAgent(agent, launch);
    return undefined;
  } catch (error) {
    return messageOf(error);
  }
}

export function serveAgents(router: Router, sessions: Sessions): void {
  router.handle("agents.list", ({ launch }) =>
    agentNames().map((name) => ({
      name,
      missing: whyMissing(name, launch),
      capabilities: driverOf(name).capabilities,
    })),
  );
  router.handle("sessions.warm", ({ session, launch }) => {
    // A failure to start is ignored here, because it shows as the session's `problem`.
    sessions
      .find(session)
      .withAgent(launch, async () => {})
      .catch(() => {});
    return null;
  });

  router.handle("agent.choices", ({ session, launch }) =>
    sessions.find(session).withAgent(launch, (agent) => agent.choices()),
  );

  router.handle("agent.configure", async ({ session: ref, launch, model, thinking, mode, autoCompaction }) => {
    const session = sessions.find(ref);
    await session.withAgent(launch, async (agent) => {
      if (model) await agent.configure({ model: oneOf((await agent.choices()).models, model, "model") });
      const level = thinking && oneOf((await agent.choices()).thinking, thinking, "thinking level");
      await agent.configure({
        thinking: level,
        mode: mode && oneOf((await agent.choices()).modes, mode, "mode"),
        autoCompaction,
      });
    });
    return session.info();
  });
}
