// Adds sessions' spending up by day, project and agent, and counts a turn once however many sessions have a copy of it.
import { homedir } from "node:os";
import type { Answers } from "../../hosts/feeds.ts";
import { describeSilent } from "../../hosts/notices.ts";
import { inSlices } from "../../platform/slices.ts";
import { Refusal } from "../../protocol/errors.ts";
import type { CheckedParams } from "../../protocol/methods.ts";
import type { UsageGroup, UsageReport, UsageRow, UsageTotal } from "../../protocol/usage.ts";
import { addDays, nameOfProject, usageCells } from "../../protocol/usage-wording.ts";
import { addUsage, NO_USAGE } from "../../transcript/reducer.ts";
import { type Spending, type SpentTurn, tokensOf } from "./spending.ts";

/** An agent dates a turn in its own file up to this much earlier than we do. */
const CLOCK_SLACK_MS = 1000;
const NOTHING: UsageTotal = { turns: 0, ...NO_USAGE, tokens: 0, unpricedTurns: 0 };

type Asked = Omit<CheckedParams<"usage.report">, "launch">;

function dayFormat(timeZone: string | undefined): Intl.DateTimeFormat {
  try {
    // Sweden writes days as YYYY-MM-DD.
    return new Intl.DateTimeFormat("sv-SE", { timeZone });
  } catch {
    throw new Refusal(`There is no time zone "${timeZone}". Name one such as Europe/Paris.`);
  }
}

/** Calls `count` for each turn, except an imported one that we ran ourselves or have imported before. */
async function eachOnce(all: Spending[], count: (spending: Spending, turn: SpentTurn) => void): Promise<void> {
  const own = new Map<string, SpentTurn[]>();
  const seen = new Set<string>();
  const keysOf = ({ agent, conversations }: Spending, { input, output, cacheRead, cacheWrite }: SpentTurn) => [
    `${agent} ${input} ${output} ${cacheRead} ${cacheWrite}`,
    ...conversations,
  ];
  const turns = all.flatMap((spending) => spending.turns.map((turn) => ({ spending, turn })));
  await inSlices(turns, ({ spending, turn }) => {
    if (turn.imported) return;
    for (const key of keysOf(spending, turn)) own.get(key)?.push(turn) ?? own.set(key, [turn]);
    count(spending, turn);
  });
  await inSlices(turns, ({ spending, turn }) => {
    if (!turn.imported) return;
    const keys = keysOf(spending, turn);
    const isDuring = ({ start, end }: SpentTurn) => turn.start >= start - CLOCK_SLACK_MS && turn.start <= end;
    const identity = `${keys[0]} ${turn.start} ${turn.mark} ${spending.project}`;
    if (seen.has(identity) || keys.some((key) => own.get(key)?.some(isDuring))) return;
    seen.add(identity);
    count(spending, turn);
  });
}

function sumOf(a: UsageTotal, b: UsageTotal): UsageTotal {
  const { cost, ...counts } = addUsage({ ...a, cost: a.cost ?? 0 }, { ...b, cost: b.cost ?? 0 });
  return {
    turns: a.turns + b.turns,
    ...counts,
    tokens: a.tokens + b.tokens,
    cost: cost || null,
    unpricedTurns: a.unpricedTurns + b.unpricedTurns,
  };
}

/** An agent that knows no price reports a cost of zero, so zero counts as unknown. */
const totalOf = (turn: SpentTurn): UsageTotal => ({
  ...turn,
  turns: 1,
  tokens: tokensOf(turn),
  unpricedTurns: turn.cost > 0 ? 0 : 1,
});

/** Adds figures up into the rows of a report. */
class Sums {
  readonly #by: UsageGroup[];
  readonly #rows = new Map<string, UsageRow>();
  #total = NOTHING;

  constructor(by: UsageGroup[]) {
    this.#by = by;
  }

  add(of: Pick<UsageRow, UsageGroup>, figures: UsageTotal): void {
    const names = Object.fromEntries(this.#by.map((group) => [group, of[group] ?? ""]));
    const key = Object.values(names).join("\0");
    this.#rows.set(key, { ...names, ...sumOf(this.#rows.get(key) ?? NOTHING, figures) });
    this.#total = sumOf(this.#total, figures);
  }

  report({ since, until, missing }: Pick<UsageReport, "since" | "until" | "missing">): UsageReport {
    const rows = [...this.#rows].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, row]) => row);
    const report = { by: this.#by, since, until, rows, total: this.#total, missing };
    return { ...report, lines: [...linesOf(report), ...(missing ? ["", missing] : [])] };
  }
}

const withTilde = (path: string) => (path.startsWith(`${homedir()}/`) ? `~${path.slice(homedir().length)}` : path);

function linesOf({ by, since, until, rows, total }: Omit<UsageReport, "lines">): string[] {
  const period = since ? `from ${since} to ${until}` : `up to ${until}`;
  if (rows.length === 0) return [`No turn ran ${period}.`];
  const nameOf = (row: UsageRow, group: UsageGroup) =>
    (group === "project" ? withTilde(nameOfProject(row.project ?? "")) : (row[group] ?? "")).replaceAll(
      /\p{Cc}/gu,
      " ",
    );
  const figures = (row: UsageTotal) => usageCells(row).map(([, text]) => text);
  const table = [
    [...by, ...usageCells(total).map(([heading]) => heading)].map((heading) => heading.toUpperCase()),
    ...rows.map((row) => [...by.map((group) => nameOf(row, group)), ...figures(row)]),
    [...by.map((_, column) => (column === 0 ? "Total" : "")), ...figures(total)],
  ];
  const widths = table.reduce<number[]>(
    (most, row) => row.map(({ length }, at) => Math.max(length, most[at] ?? 0)),
    [],
  );
  const padded = (cell: string, at: number) => cell[at < by.length ? "padEnd" : "padStart"](widths[at] ?? 0);
  return [`Usage ${period}`, "", ...table.map((row) => row.map(padded).join("  "))];
}

/** Returns what a report covers in a form that means the same on every machine, whatever its clock and zone. */
export function scopeOf(asked: Asked): Pick<UsageReport, "by" | "since" | "until"> & { timeZone: string } {
  const format = dayFormat(asked.timeZone);
  const until = asked.until ?? format.format(Date.now());
  const since = asked.since ?? (asked.days ? addDays(until, 1 - asked.days) : undefined);
  if (since && since > until) throw new Refusal(`The period would start on ${since}, after its end on ${until}.`);
  return { by: [...new Set(asked.by)], since, until, timeZone: format.resolvedOptions().timeZone };
}

export async function reportOf(all: Spending[], asked: Asked): Promise<UsageReport> {
  const { by, since, until, timeZone } = scopeOf(asked);
  const format = dayFormat(timeZone);
  const sums = new Sums(by);
  await eachOnce(all, ({ agent, project }, turn) => {
    const day = format.format(turn.start);
    if (day <= until && !(since && day < since)) sums.add({ day, project, agent }, totalOf(turn));
  });
  return sums.report({ since, until });
}

/** Adds the rows of hosts to this machine's report. A host's projects stay apart from ours, even at the same path. */
export function withHosts(local: UsageReport, { answers, silent }: Answers<UsageRow[]>): UsageReport {
  const sums = new Sums(local.by);
  for (const row of local.rows) sums.add(row, row);
  for (const { host, answer } of answers)
    for (const row of answer) sums.add({ ...row, project: `${host}:${nameOfProject(row.project ?? "")}` }, row);
  return sums.report({ ...local, missing: describeSilent(silent) || undefined });
}
