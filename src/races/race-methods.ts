// Serves the methods that start, compare, decide and remove races.
import { agentNames, driverOf } from "../agents/drivers.ts";
import { realTarget } from "../changes/files.ts";
import { withProgress } from "../changes/rewind/progress.ts";
import { projectRoot } from "../changes/snapshots/project.ts";
import type { Tracker } from "../changes/tracker.ts";
import { readConfig } from "../platform/config.ts";
import { isInside } from "../platform/paths.ts";
import { readProjectFile } from "../platform/project-file.ts";
import type { Router } from "../protocol/methods.ts";
import { whyMissing } from "../sessions/agent-methods.ts";
import type { Requests } from "../sessions/requests.ts";
import { Comparison } from "./comparison.ts";
import type { RaceParts, Races } from "./races.ts";

const USUAL_ENTRIES = 3;

export function serveRaces(
  router: Router,
  races: Races,
  {
    sessions,
    checks,
    tracker,
    requests,
  }: Pick<RaceParts, "sessions" | "checks"> & { tracker: Tracker; requests: Requests },
): void {
  const comparison = new Comparison(races, sessions, tracker, requests);
  const compare = (race: string) => comparison.of(races.entries.find(race));

  router.handle("races.start", async (params) => compare(await races.start(params)));

  router.handle("races.defaults", async ({ cwd, launch }) => {
    const installed = agentNames().filter((name) => !whyMissing(name, launch) && driverOf(name).capabilities.prompts);
    const agents = installed.length > 1 ? installed.slice(0, USUAL_ENTRIES) : ["pi", "pi"];
    return { agents, preset: readConfig().preset, check: readProjectFile(await projectRoot(cwd)).check };
  });

  router.handle("races.list", ({ cwd }) => {
    const here = cwd && realTarget(cwd);
    return races.entries
      .races()
      .map((entries) => comparison.heading(entries))
      .filter(({ entries }) =>
        entries.some(
          ({ worktree }) => !here || (worktree && [worktree.main, worktree.path].some((top) => isInside(top, here))),
        ),
      );
  });

  router.handle("races.get", async ({ race, polls }) => {
    const own = races.entries.find(race).map(({ session }) => sessions.find(session));
    if (polls) checks.staleness.lookSoon(own);
    else await checks.staleness.look(own);
    return compare(race);
  });

  router.handle("races.resume", ({ race, launch }) => races.resume(race, launch).then(() => compare(race)));
  router.handle("races.abort", ({ race }) => races.abort(race).then(() => compare(race)));

  router.handle("races.pick", async ({ session: ref, apply, launch }, peer) => {
    const session = sessions.find(ref);
    await checks.staleness.look([session]);
    return withProgress(peer, "Pick", (progress) => races.pick(session, { apply, launch, progress }));
  });

  router.handle("races.remove", ({ race, force, launch }) => races.remove(race, force, launch));
}
