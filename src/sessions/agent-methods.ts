// Serves the choice of an agent, and its settings.
import { findAcpAgent, mayListSessions } from "../agents/acp/catalog.ts";
import { agentNames, driverOf } from "../agents/drivers.ts";
import { NOTHING_SAVED } from "../agents/nothing-saved.ts";
import { oneOf } from "../protocol/controls.ts";
import { messageOf } from "../protocol/errors.ts";
import type { Router } from "../protocol/methods.ts";
import type { Launch } from "../protocol/sessions.ts";
import { titleOf } from "../transcript/titles.ts";
import type { Sessions } from "./sessions.ts";

/** Returns why the agent cannot be started here, with the remedy, or undefined if it is installed. */
export function whyMissing(agent: string, launch: Launch): string | undefined {
  try {
    // pi is bundled, so it is never missing.
    if (agent !== "pi") findAcpAgent(agent, launch);
    return undefined;
  } catch (error) {
    return messageOf(error);
  }
}

/** Adds the conversations that the agent lists in `cwd`, apart from those that a session here has or once had. */
async function adoptConversations(sessions: Sessions, cwd: string, agent: string, launch: Launch): Promise<void> {
  const ofAgent = () => sessions.all().filter(({ record }) => record.agent === agent);
  const here = ofAgent().filter(({ record }) => record.cwd === cwd && !record.background);
  // The agent has to run in a session, so that the project's settings are trusted first. An empty one is not listed.
  const running = here.find((session) => session.info().live);
  const asker = running ?? here.find(({ record }) => !record.title) ?? sessions.create(cwd, agent);
  try {
    const listed = await asker.withAgent(launch, async (live) => (await live.listConversations?.()) ?? []);
    const known = new Set(
      ofAgent().flatMap(({ record }) => [record.conversation, ...(record.pastConversations ?? [])]),
    );
    for (const { conversation, title, updatedAt = Date.now() } of listed) {
      const fields = { title: titleOf(title ?? "") || "(no title)", createdAt: updatedAt, updatedAt };
      if (!known.has(conversation) && !sessions.wasDeleted(conversation))
        sessions.adopt({ agent, cwd, conversation, unloaded: true, ...fields });
    }
  } finally {
    if (!running) asker.restartAgent();
  }
}

export function serveAgents(router: Router, sessions: Sessions): void {
  router.handle("agents.list", ({ launch }) =>
    agentNames().map((name) => ({
      name,
      missing: whyMissing(name, launch),
      discoverable: name !== "pi" && mayListSessions(name),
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

  router.handle("sessions.load", async ({ session: ref, launch }) => {
    const session = sessions.find(ref);
    await session.load(launch);
    return session.info();
  });

  router.handle("sessions.discover", async ({ cwd: directory, agent, launch }) => {
    const cwd = sessions.check(directory, agent);
    // Sessions that an agent saves where we can read them are found by listing alone.
    if (driverOf(agent).saved === NOTHING_SAVED) await adoptConversations(sessions, cwd, agent, launch);
    return sessions.list(cwd, launch).filter((info) => info.agent === agent);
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
