import { Refusal } from "../../protocol/errors.ts";
import { formatAge } from "../../protocol/wording.ts";
import { headline } from "../../transcript/lines.ts";
import type { Client } from "../client/client.ts";
import { withDaemon } from "../daemon.ts";
import { Exit, hasTerminal, type JsonOption, printResult, shortId, table } from "../output.ts";
import { confirmed } from "../plan.ts";
import { followRace, printRace } from "../race-table.ts";

type RacesOptions = JsonOption & Partial<Record<"all" | "wait" | "resume" | "abort" | "remove" | "force", boolean>>;

export default function races(race: string | undefined, options: RacesOptions): Promise<number> {
  return withDaemon(async (client) => {
    if (!race) return list(client, options);
    if (options.remove) return remove(client, race, options);
    const found = await client.call(options.resume ? "races.resume" : options.abort ? "races.abort" : "races.get", {
      race,
    });
    if (options.wait || options.resume) return followRace(client, found, options);
    printRace(options, found);
    return Exit.done;
  });
}

async function list(client: Client, options: RacesOptions): Promise<number> {
  const found = await client.call("races.list", { cwd: options.all ? undefined : process.cwd() });
  const rows = found.map(({ id, createdAt, entries, title }) => [
    shortId(id),
    formatAge(Date.now() - createdAt),
    headline(entries.map(({ race }) => race?.label).join(", "), 40),
    headline(title, 60),
  ]);
  const none = `No races${options.all ? "" : " in this repository"}. Start one with \`awb race PROMPT --agents A,B\`.`;
  printResult(options, found, rows.length > 0 ? table([["ID", "STARTED", "ENTRIES", "TITLE"], ...rows]) : none);
  return Exit.done;
}

async function remove(client: Client, race: string, options: RacesOptions): Promise<number> {
  let result = await client.call("races.remove", { race, force: options.force });
  if (!result.removed) {
    const cause = `These entries work, or have work that is not merged: ${result.unmerged.join(", ")}.`;
    const agreed = hasTerminal() && !options.json && (await confirmed(`${cause} Delete it for good?`));
    if (!agreed) throw new Refusal(`${cause} Add --force to lose it.`);
    result = await client.call("races.remove", { race, force: true });
  }
  printResult(options, result, "Removed the race and its worktrees. The conversations stay.");
  return Exit.done;
}
