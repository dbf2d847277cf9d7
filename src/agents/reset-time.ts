// Reads when a usage limit resets out of the words of an agent or its provider.

const MINUTE_MS = 60_000;
const HOUR_MS = 60 * MINUTE_MS;
const DAY_MS = 24 * HOUR_MS;
const UNIT_MS: Record<string, number> = { d: DAY_MS, h: HOUR_MS, m: MINUTE_MS, s: 1000 };
const MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];

const AMOUNT = String.raw`(\d+(?:\.\d+)?) ?(ms|days?|d|hours?|hrs?|h|minutes?|mins?|m|seconds?|secs?|s)(?![a-z])`;
const LEAD = "(?:try again|retry|resets?|regain access)";
/** Matches `try again in ~42 min`, `will reset after 2h3m4s`, `"retryDelay": "30s"` and `requested 90s retry delay`. */
const DURATION = new RegExp(
  `(?:${LEAD} (?:in|after) ~?|retryDelay\\W+|server requested )((?:${AMOUNT}(?:,? (?:and )?)?)+)`,
  "i",
);
const TIMESTAMP = new RegExp(
  `${LEAD} (?:at|on) (\\d{4}-\\d\\d-\\d\\d)(?:T| at | )(\\d\\d:\\d\\d[\\d:.]*) ?(?:Z|UTC)`,
  "i",
);
/** Matches `try again at 3:45 PM`, `try again at Jan 5th, 2027 3:45 PM` and `resets Jan 5, 3pm (Europe/Paris)`. */
const CLOCK = new RegExp(
  `${LEAD} (?:at |on )?(?:(${MONTHS.join("|")})\\w* (\\d+)\\w*,? (?:(\\d{4}),? )?(?:at )?)?(\\d\\d?)(?::(\\d\\d))? ?([ap])m\\b`,
  "i",
);

/** Returns when the limit resets, if `words` say so. They were written at `now`. */
export function resetTimeIn(words: string, now: number = Date.now()): number | undefined {
  const [, epochSeconds] = /resets_at\W+(\d{10})\b/.exec(words) ?? [];
  if (epochSeconds) return Number(epochSeconds) * 1000;
  const [, day, time] = TIMESTAMP.exec(words) ?? [];
  if (day) return Date.parse(`${day}T${time}Z`) || undefined;
  const [, duration] = DURATION.exec(words) ?? [];
  return duration ? now + millisecondsOf(duration.toLowerCase()) : clockTimeIn(words, now);
}

function millisecondsOf(duration: string): number {
  const parts = [...duration.matchAll(new RegExp(AMOUNT, "g"))];
  return Math.ceil(
    parts.reduce(
      (sum, [, count, unit = ""]) => sum + Number(count) * (unit === "ms" ? 1 : (UNIT_MS[unit.charAt(0)] ?? 0)),
      0,
    ),
  );
}

/** Agents write a time of day in this machine's zone. It means the next such time, unless it has only just passed. */
function clockTimeIn(words: string, now: number): number | undefined {
  const [, month, day, year, hour, minute = 0, half] = CLOCK.exec(words.toLowerCase()) ?? [];
  if (!hour) return undefined;
  const date = new Date(now);
  if (month) date.setFullYear(Number(year ?? date.getFullYear()), MONTHS.indexOf(month), Number(day));
  date.setHours((Number(hour) % 12) + (half === "p" ? 12 : 0), Number(minute), 0, 0);
  if (year || date.getTime() > now - HOUR_MS) return date.getTime();
  return month ? date.setFullYear(date.getFullYear() + 1) : date.setDate(date.getDate() + 1);
}
