// Serves the report of tokens and cost.
import { orNothing } from "../../platform/disk.ts";
import type { Router } from "../../protocol/methods.ts";
import type { Sessions } from "../../sessions/sessions.ts";
import { reportOf } from "./report.ts";
import type { Spendings } from "./spending.ts";

/** Returns the zone that `TZ` names, unless it spells out the rules in place of a name. */
const zoneOf = (tz: string | undefined) =>
  orNothing(() => new Intl.DateTimeFormat("en", { timeZone: tz?.replace(/^:/, "") }).resolvedOptions().timeZone);

export function serveUsage(router: Router, sessions: Sessions, spendings: Spendings): void {
  router.handle("usage.report", async ({ launch, timeZone = zoneOf(launch.env.TZ), ...asked }) => {
    await sessions.importAll(launch);
    return reportOf(await spendings.all(), { ...asked, timeZone });
  });
}
