// Serves the report of tokens and cost, for this machine and its hosts.
import * as z from "zod";
import type { Channel } from "../../hosts/channel.ts";
import { TO_FIRST_FAULT } from "../../hosts/entries.ts";
import type { Feeds } from "../../hosts/feeds.ts";
import { orNothing } from "../../platform/disk.ts";
import type { Router } from "../../protocol/methods.ts";
import { UsageRow } from "../../protocol/usage.ts";
import type { Sessions } from "../../sessions/sessions.ts";
import { reportOf, scopeOf, withHosts } from "./report.ts";
import type { Spendings } from "./spending.ts";

/** Returns the zone that `TZ` names, unless it spells out the rules in place of a name. */
const zoneOf = (tz: string | undefined) =>
  orNothing(() => new Intl.DateTimeFormat("en", { timeZone: tz?.replace(/^:/, "") }).resolvedOptions().timeZone);

const MAX_ROWS_OF_HOST = 50_000;
const Name = z.string().max(4096).optional();
const HostReport = z.object({
  rows: z.array(UsageRow.extend({ day: z.iso.date().optional(), project: Name, agent: Name })).max(MAX_ROWS_OF_HOST),
});

export function serveUsage(router: Router, sessions: Sessions, spendings: Spendings, feeds: Feeds): void {
  router.handle("usage.report", async ({ launch, timeZone = zoneOf(launch.env.TZ), ...asked }, peer) => {
    const scope = scopeOf({ ...asked, timeZone });
    const local = sessions.importAll(launch).then(async () => reportOf(await spendings.all(), scope));
    if (!peer.knowsHosts) return local;
    const ask = async (channel: Channel) =>
      HostReport.parse(await channel.call("usage.report", scope, { repeatable: true }), TO_FIRST_FAULT).rows;
    return withHosts(...(await Promise.all([local, feeds.askAll(ask, local)])));
  });
}
