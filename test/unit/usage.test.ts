import { expect, test } from "vitest";
import { reportOf } from "../../src/views/usage/report.ts";

const NOON = Date.parse("2026-03-01T12:00:00Z");
const turn = (start, input, more = {}) => ({
  ...{ input, output: 1, cacheRead: 0, cacheWrite: 0, cost: 0, start, end: start + 5000 },
  ...more,
});
const spending = (agent, turns, conversations = []) => ({ agent, project: "/p", conversations, turns });

test("copies of a turn count once, and a cost that nobody reported is unknown", async () => {
  const imported = true;
  const all = [
    spending("pi", [turn(NOON + 20, 10, { imported, cost: 1 }), turn(NOON + 60_000, 10, { imported })]),
    spending("pi", [turn(NOON, 10, { cost: 1 })]),
    spending("pi", [turn(NOON + 60_000, 10, { imported })]),
    spending("claude", [turn(NOON, 20, { cost: 2 })], ["ours"]),
    spending("claude", [turn(NOON + 900, 21, { imported })], ["ours"]),
    spending("claude", [turn(NOON + 900, 300, { imported })], ["another"]),
    spending("gemini", [turn(NOON, 0, { output: 0 })]),
  ];
  expect((await reportOf(all, { by: ["agent"], days: 1, until: "2026-03-01", timeZone: "UTC" })).lines).toEqual([
    "Usage from 2026-03-01 to 2026-03-01",
    "",
    "AGENT   TURNS    INPUT   OUTPUT   CACHED             COST",
    "claude      2      320        2        0  $2.00 + unknown",
    "gemini      1  unknown  unknown  unknown          unknown",
    "pi          2       20        2        0  $1.00 + unknown",
    "Total       5      340        4        0  $3.00 + unknown",
  ]);
  expect((await reportOf(all, { by: ["day"], timeZone: "Pacific/Auckland" })).rows).toMatchObject([
    { day: "2026-03-02" },
  ]);
  await expect(reportOf(all, { by: ["day"], timeZone: "Nowhere" })).rejects.toThrow("no time zone");
});
