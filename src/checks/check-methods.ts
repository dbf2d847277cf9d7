// Serves the methods that run a session's check and choose its command.
import { projectRoot } from "../changes/snapshots/project.ts";
import { describeIssue } from "../platform/config.ts";
import { readProjectFile } from "../platform/project-file.ts";
import { checkMethods } from "../protocol/checks.ts";
import { Refusal } from "../protocol/errors.ts";
import type { Router } from "../protocol/methods.ts";
import type { Sessions } from "../sessions/sessions.ts";
import type { Checks } from "./checks.ts";

export function serveChecks(router: Router, sessions: Sessions, checks: Checks): void {
  router.handle("checks.run", async ({ session: ref, launch, ...asked }) => {
    const session = await sessions.open(ref);
    const since = session.history.seq;
    await checks.request(session, asked, launch);
    return { session: session.info(), since };
  });

  router.handle("checks.forget", ({ session: ref }) => {
    const session = sessions.find(ref);
    checks.results.setCommand(session, undefined);
    return session.info();
  });

  router.handle("checks.typed", async ({ session: ref, words, launch }) => {
    const session = await sessions.open(ref);
    if (words.trim() === "off") {
      checks.results.setCommand(session, undefined);
      return { message: "This session has no check of its own now." };
    }
    const [, attempts, command] = /^\s*(?:attempts=(\S*)\s*)?(.*?)\s*$/s.exec(words) ?? [];
    const typed = { command: command || undefined, attempts: attempts === undefined ? undefined : Number(attempts) };
    const asked = checkMethods["checks.run"].params.pick({ command: true, attempts: true }).safeParse(typed);
    if (!asked.success) throw new Refusal(describeIssue(asked.error));
    await checks.request(session, asked.data, launch);
    return { message: session.isActive ? "The check will run when this turn has ended." : undefined };
  });

  router.handle("checks.command", async ({ cwd, session }) => ({
    command: session
      ? (await checks.find(sessions.find(session)))?.command
      : readProjectFile(await projectRoot(cwd)).check,
  }));
}
