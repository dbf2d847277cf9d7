// Prints a race's comparison, and follows a race until none of its entries works.
import type { Race } from "../protocol/races.ts";
import type { Client } from "./client/client.ts";
import { withDaemon } from "./daemon.ts";
import { askNext, isDisconnected, isUnreachable, remarkOnRequests } from "./follow.ts";
import { Exit, hasTerminal, type JsonOption, printResult, remark, shortId, table } from "./output.ts";

export function printRace(options: JsonOption, race: Race): void {
  const { id, title, columns, rows } = race;
  const [header, ...lines] = table([
    ["ID", ...columns.map((column) => column.toUpperCase())],
    ...rows.map(({ session, cells }) => [shortId(session), ...cells.map(({ text }) => text)]),
  ]).split("\n");
  const body = rows.flatMap(({ remarks }, at) => [lines[at], ...remarks.map(({ text }) => `          ${text}`)]);
  const next = rows.some(({ picked }) => picked)
    ? `\`awb races ${shortId(id)} --remove\` deletes the worktrees.`
    : "See one with `awb diff ID`, two with `awb diff ID --against ID`, and merge one with `awb pick ID`.";
  const resume = rows.some(({ resumable }) => resumable)
    ? [`\`awb races ${shortId(id)} --resume\` goes on with the entries that were cut short.`]
    : [];
  printResult(options, race, [`Race ${shortId(id)}: ${title}`, header, ...body, "", next, ...resume].join("\n"));
}

/** Returns 3 if an entry waits on a request, 0 if one has finished and not failed its check, and otherwise 1. */
export async function followRace(client: Client, { id }: Pick<Race, "id">, options: JsonOption): Promise<number> {
  process.once("SIGINT", () => client.call("races.abort", { race: id }).catch(() => {}));
  const race = await untilSettled(client, id, options).catch((error) => {
    if (!isDisconnected(error)) throw error;
  });
  // The next daemon ends the entries that this one left running. Those of a host go on.
  if (!race) return withDaemon((next) => followRace(next, { id }, options));
  printRace(options, race);
  const waiting = race.entries.filter(({ status }) => status === "attention");
  for (const entry of waiting) await remarkOnRequests(client, entry.id);
  if (waiting.length > 0) return Exit.waiting;
  const hasWinner = race.entries.some(
    ({ lastTurn, check }) => lastTurn?.outcome === "completed" && check?.passed !== false,
  );
  if (!hasWinner) remark("awb: every entry failed, or failed its check.");
  return hasWinner ? Exit.done : Exit.failed;
}

async function untilSettled(client: Client, id: string, { json }: JsonOption): Promise<Race> {
  let change = Promise.withResolvers<unknown>();
  const known = new Map<string, string>();
  client.on("session.changed", ({ id: session, race, status, activity, turns, unreachable }) => {
    const state = `${status} ${activity} ${turns} ${race?.id} ${unreachable}`;
    if ((race?.id === id || known.has(session)) && known.get(session) !== state) change.resolve(undefined);
    if (race?.id === id) known.set(session, state);
  });
  client.on("request.opened", () => change.resolve(undefined));
  void client.closed.then(() => change.resolve(undefined));
  await client.call("daemon.watch", {});

  const told = new Map<string, string>();
  for (;;) {
    change = Promise.withResolvers();
    const race = await client.call("races.get", { race: id, polls: true }).catch((error) => {
      if (!isUnreachable(error)) throw error;
      remark(`awb: ${error.message} Waiting for it to come back.`);
    });
    if (!race) {
      await change.promise;
      continue;
    }
    const asking = hasTerminal() && !json && race.entries.find(({ status }) => status === "attention");
    if (!asking && race.entries.every(({ status }) => status !== "working")) return race;
    for (const { label, cells } of json ? [] : race.rows) {
      const state = cells[1]?.text ?? "";
      if (told.get(label) !== state) remark(`${label}: ${state}`);
      told.set(label, state);
    }
    if (!asking || !(await askNext(client, asking.id))) await change.promise;
  }
}
