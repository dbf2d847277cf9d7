import { expect, test } from "vitest";
import { claude } from "../../src/agents/acp/adapters/claude.ts";
import { resetTimeIn } from "../../src/agents/reset-time.ts";
import { earlierTurns } from "../../src/sessions/recap.ts";

const local = (...parts: [number, number, number, number, number?]) => new Date(...parts).getTime();
const NOW = local(2030, 11, 30, 14, 0);

test.each([
  ["You have hit your ChatGPT usage limit (plus plan). Try again in ~42 min.", NOW + 42 * 60_000],
  ["Usage limit reached. It will reset in 2 days 3 hours. To continue", NOW + 51 * 3_600_000],
  ["Your quota will reset after 1h2m3.5s.", NOW + 3_723_500],
  ["Please try again in 250ms.", NOW + 250],
  ['429 {"error":{"details":[{"retryDelay": "30s"}]}}', NOW + 30_000],
  ["Server requested 3600s retry delay (max: 60s).", NOW + 3_600_000],
  ['429 {"error":{"resets_at":1924992000}}', 1_924_992_000_000],
  ["You will regain access on 2031-01-01 at 00:00 UTC.", Date.UTC(2031, 0, 1)],
  ["You've hit your usage limit. Try again at 3:45 PM.", local(2030, 11, 30, 15, 45)],
  ["or try again at Jan 5th, 2031 12:05 AM.", local(2031, 0, 5, 0, 5)],
  ["You've hit your limit · resets 9am (Europe/Paris)", local(2030, 11, 31, 9)],
  ["Weekly limit reached · resets Jan 2, 12pm", local(2031, 0, 2, 12)],
  ["Try again at 1:59 PM.", local(2030, 11, 30, 13, 59)],
  ["Rate limit exceeded. Try again later.", undefined],
  ["Limit: 5 requests. Try again in 3 months.", undefined],
])("the reset time in %j", (words, expected) => {
  expect(resetTimeIn(words, NOW)).toBe(expected);
});

test("Claude's report of a subscription's limit gives a time only while the limit is reached", () => {
  const read = (status) =>
    claude.readNotification("_claude/sdkMessage", {
      message: { type: "rate_limit_event", rate_limit_info: { status, resetsAt: 1_924_992_000 } },
    });
  expect([read("rejected"), read("allowed_warning")]).toEqual([
    { type: "limit", resetsAt: 1_924_992_000_000 },
    { type: "limit" },
  ]);
});

test("a recap keeps to its budget, and gives up old output before anything that was said", () => {
  const turns = Array.from({ length: 30 }, (_, turn) => [
    { kind: "prompt", turn, text: `question ${turn}` },
    {
      kind: "tool",
      turn,
      action: "execute",
      title: `run ${turn}`,
      status: "ok",
      output: { text: `${"😀".repeat(500)}end ${turn}` },
    },
  ]);
  const recap = (budget) => earlierTurns(turns.flat().toReversed(), budget);
  expect(recap(100_000)).toMatch(/^<earlier_turns>\n## Turn 0.*end 0\n.*end 29/s);
  expect(recap(8000)).toMatch(/^<earlier_turns>\n\(The output.*question 0\n.*run 0\n.*end 29/s);
  expect(recap(8000)).not.toMatch("end 20");
  for (const budget of [500, 501]) {
    expect(recap(budget)).toMatch(/beginning is left out.*end 29/s);
    expect([recap(budget).isWellFormed(), recap(budget).length < budget + 100]).toEqual([true, true]);
  }
  expect(earlierTurns([], 100)).toBeUndefined();
});
