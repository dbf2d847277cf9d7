// Which text a commit of one session's work gets, for each way in which others' changes can lie beside it.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { separate } from "../../src/changes/commit/separate.ts";
import { keep, PLAIN } from "../../src/changes/versions.ts";
import { Database } from "../../src/store/database.ts";

const folder = mkdtempSync(join(tmpdir(), "awb-test-"));
const db = new Database(join(folder, "store.db"));
afterAll(() => {
  db.close();
  rmSync(folder, { recursive: true });
});

/** In these texts each word is a line, and `-` is no file. A step is `before > after`. */
const contentOf = (text) =>
  text === "-" ? null : { bytes: Buffer.from(`${text.replaceAll(" ", "\n")}\n`), mode: PLAIN };

async function committed(base, steps, now) {
  const stored = steps.map((step) => step.split(" > ").map((text) => keep(db, contentOf(text))));
  const result = await separate(
    {
      db,
      steps: stored.map(([before, after]) => ({ before, after })),
      removedByCommits: async () => new Set(["once"]),
    },
    contentOf(base),
    contentOf(now),
  );
  if ("conflict" in result) return `conflict ${result.lines.map((range) => range.join("-"))}`.trim();
  return result.content ? `${result.content.bytes}`.trim().replaceAll("\n", " ") : "-";
}

test.each([
  ["others' lines before and after", "a b c", ["mine a b c > mine a B c"], "mine a B c later", "a B c"],
  ["others' change of the next line", "a b c", ["a b c > a B c"], "a B C", "a B c"],
  ["others' deletion", "a b c d", ["a b c > A b c"], "A b c", "A b c d"],
  ["an earlier turn that is committed", "a x b", ["a b > a x b", "a x b > a y b"], "a y b mine", "a y b"],
  ["half a turn that is committed", "a x b", ["a b > a x b z", "a x b z > a y b z"], "mine a y b z", "a y b z"],
  ["a turn that was reworked and committed", "a X b", ["a b > a x b", "a X b > a X b z"], "mine a X b z", "a X b z"],
  ["a rebase since", "up a b", ["a b > a b z"], "up mine a b z", "up a b z"],
  ["a line that the user took out", "a b c", ["a b c > a x b c z"], "a b c z", "a b c z"],
  [
    "a stash of the user's line",
    "a b",
    ["a b mine > a b", "a b > a b mine", "a b mine > z a b mine"],
    "z a b mine",
    "z a b",
  ],
  ["a committed deletion that it took back", "a b", ["a once b > a b", "a b > a once b"], "a once b mine", "a once b"],
  ["the user's line in a new file", "-", ["- > x y z"], "x mine y z", "x y z"],
  ["a deleted file", "a", ["a mine > -"], "-", "-"],
  ["a file that the user deleted", "a", ["a > A"], "-", "a"],
  ["a rewrite of the user's line", "a b c d", ["a mine c d > a MINE c d z"], "a MINE c d z", "conflict 2-2"],
  ["a rewrite of the user's new line", "a b", ["a mine b > a MINE b"], "a MINE b", "conflict 2-2"],
  ["the user's rewrite of its line", "a b c d", ["a b c d > x a b C d"], "x a b mine d", "conflict 4-4"],
  ["the user's new file", "-", ["mine > mine x"], "mine x", "conflict"],
  ["a binary file that both changed", "\0a", ["\0b > \0c"], "\0c", "conflict"],
])("with %s", async (_, base, steps, now, expected) => {
  expect(await committed(base, steps, now)).toBe(expected);
});

test("for random edits by two authors, the commit has the session's lines and none of the user's", async () => {
  let seed = 7;
  function random(below) {
    seed = (seed * 48271) % 2147483647;
    return seed % below;
  }
  const cases = Number(process.env.AWB_CASES ?? 100);
  let separated = 0;
  for (let round = 0; round < cases; round++) {
    const base = Array.from({ length: 12 }, (_, index) => `old${index}`);
    const [steps, removed] = [[], new Set()];
    let rows = base;
    for (let edit = 0; edit < 6; edit++) {
      const [author, at] = [edit === 0 || random(2) ? "agent" : "user", random(rows.length)];
      const [count, added] = [random(2), random(4) ? [`${author}${edit}`] : []];
      const next = rows.toSpliced(at, count, ...added);
      if (author === "agent") steps.push(`${rows.join(" ")} > ${next.join(" ")}`);
      if (author === "agent" && count) removed.add(rows[at]);
      rows = next;
    }
    const result = await committed(base.join(" "), steps, rows.join(" "));
    if (result.startsWith("conflict")) continue;
    separated++;
    const expected = [...base.filter((row) => !removed.has(row)), ...rows.filter((row) => row.startsWith("agent"))];
    expect(result.split(" ").sort(), JSON.stringify({ steps, rows })).toEqual(expected.sort());
  }
  expect(separated / cases).toBeGreaterThan(0.7);
});

test("an uncertain change is reported until it is committed", async () => {
  const [old, doubtful, sure] = ["a", "a x", "a x y"].map(contentOf);
  const steps = [
    { before: keep(db, old), after: keep(db, doubtful), uncertain: true },
    { before: keep(db, doubtful), after: keep(db, sure) },
  ];
  const onto = (base) => separate({ db, steps, removedByCommits: async () => new Set() }, base, sure);
  expect([await onto(old), await onto(doubtful)]).toMatchObject([{ uncertain: true }, { uncertain: false }]);
});
