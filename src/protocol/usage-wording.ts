// Words the figures of the usage report for every client.
import type { UsageTotal } from "./usage.ts";

/** Returns the day that lies `count` days after `day`. */
export function addDays(day: string, count: number): string {
  return new Date(Date.parse(day) + count * 24 * 60 * 60_000).toISOString().slice(0, 10);
}

export function formatDollars(cost: number): string {
  return cost > 0 && cost < 0.005 ? "<$0.01" : `$${cost.toFixed(2)}`;
}

export function formatCost({ cost, unpricedTurns }: UsageTotal): string {
  if (cost === null) return "unknown";
  return formatDollars(cost) + (unpricedTurns > 0 ? " + unknown" : "");
}

export function formatTokens(count: number): string {
  return count.toLocaleString("en-US", { notation: "compact", maximumFractionDigits: 1 });
}

export const nameOfProject = (project: string): string => project || "(no project)";

/** Returns the headings and the figures of a table's row. Tokens are unknown for turns whose agent reported none. */
export function usageCells(total: UsageTotal): [heading: string, text: string][] {
  const tokens = (count: number) => (total.turns > 0 && total.tokens === 0 ? "unknown" : formatTokens(count));
  return [
    ["Turns", `${total.turns}`],
    ["Input", tokens(total.input)],
    ["Output", tokens(total.output)],
    ["Cached", tokens(total.cacheRead + total.cacheWrite)],
    ["Cost", formatCost(total)],
  ];
}
