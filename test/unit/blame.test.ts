// Who wrote each line, asked of the record itself, before and after its copies are pruned.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { alignLines, alignQuickly } from "../../src/changes/alignment.ts";
import { authorsOf, renewCheckpoints } from "../../src/changes/blame.ts";
import { ChangeLog } from "../../src/changes/change-log.ts";
import { authorsToKeep, pruneChanges, pruneContents } from "../../src/changes/prune.ts";
import { keep, PLAIN } from "../../src/changes/versions.ts";
import { Database } from "../../src/store/database.ts";

/** In these texts, `|` ends a line. */
const rowsOf = (text) => text.split("|");
const block = (name) => `function ${name}() {|  work("${name}");|  return 1;|}|`;

function setUp() {
  const folder = mkdtempSync(join(tmpdir(), "awb-test-"));
  const log = new ChangeLog(new Database(join(folder, "store.db")));
  onTestFinished(() => {
    log.db.close();
    rmSync(folder, { recursive: true });
  });
  const version = (text) => text && keep(log.db, { bytes: Buffer.from(`${rowsOf(text).join("\n")}\n`), mode: PLAIN });
  let seq = 0;
  return {
    log,
    add(session, before, after, more = {}) {
      const change = { session, turn: ++seq, seq, kind: "agent", path: "/file", at: Date.now() - 1e6 + seq * 1e4 };
      log.add({ ...change, before: version(before), after: version(after), ...more });
    },
    /** A letter for each line: its session, or a dash. */
    blame: async (text) => (await authorsOf(log, "/file", rowsOf(text))).map((by) => by?.session ?? "-").join(""),
    async prune() {
      pruneChanges(log.db, Infinity, 30, await authorsToKeep(log, Infinity));
      pruneContents(log.db);
    },
  };
}

const CASES = {
  "a removal that another session took back": [
    [
      ["a", "start", "start|of a"],
      ["b", "start|of a", "start"],
      ["b", "start", "start|of a|of b"],
    ],
    { "mine|start|of a|of b": "--ab" },
  ],
  "the user's line that an agent stashed and brought back": [
    [
      ["a", "start|mine", "start"],
      ["a", "start", "start|mine|of a"],
    ],
    { "start|mine|of a": "--a" },
  ],
  "two branches, their merge, and a line that the user changed": [
    [
      ["a", "one|two", "one|of a|two"],
      ["b", "one|two", "one|two|of b"],
    ],
    { "one|of a|two": "-a-", "one|two|of b": "--b", "upstream|one|of a|two|of b": "--a-b", "one|of a!|two": "---" },
  ],
  "a line that the user deleted and another session wrote again": [
    [
      ["a", "one", "one|two"],
      ["b", "one", "one|two"],
    ],
    { "one|two": "-b" },
  ],
  "the same text elsewhere in the file": [
    [
      ["a", "one|two|three", "one|count++|two|three"],
      ["b", "one|two|three", "one|two|three|of b"],
    ],
    { "one|two|count++|three|of b": "----b" },
  ],
  "blocks that end alike": [
    [["a", block("old"), `${block("new")}|${block("old")}`]],
    { [`${block("mine")}|${block("new")}|${block("old")}`]: "-----aaaaa-----" },
  ],
  "line ends and a BOM that were converted": [
    [
      ["a", "one", "one|of a"],
      ["b", "one|of a", "\uFEFFone\r|of a\r"],
    ],
    { "one|of a": "-a" },
  ],
  "a rename of a file with everybody's lines": [
    [
      ["a", "one", "one|of a", { path: "/old" }],
      ["b", "one|of a|mine", null, { path: "/old" }],
      ["b", null, "one|of a|mine|of b", { origin: "/old" }],
    ],
    { "one|of a|mine|of b": "-a-b" },
  ],
};

test("each line keeps its author, whichever of the changes have been pruned", async () => {
  for (const [name, [changes, expected]] of Object.entries(CASES)) {
    for (const pruned of [0, 1, changes.length]) {
      const { add, blame, prune } = setUp();
      for (const [index, change] of changes.entries()) {
        add(...change);
        if (index + 1 === pruned) await prune();
      }
      for (const [text, authors] of Object.entries(expected))
        expect(await blame(text), `${name}, with ${pruned} pruned`).toBe(authors);
    }
  }
});

test("a long history is replayed from its checkpoint, until a rewind takes one of its changes back", async () => {
  const { log, add, blame } = setUp();
  const sessions = [..."abcdefghijkl"];
  const upTo = (count) => ["mine", ...sessions.slice(0, count)].join("|");
  for (const [index, session] of sessions.entries()) add(session, upTo(index), upTo(index + 1));
  await renewCheckpoints(log, { session: "l", seq: 12 });
  expect(log.db.get("SELECT covered FROM blame_checkpoints")).toEqual({ covered: 12 });
  add("m", upTo(12), `${upTo(12)}|m`);
  expect(await blame(`${upTo(12)}|m`)).toBe("-abcdefghijklm");
  log.markUndone(await log.ofTurns("c"), 1, false);
  expect(await blame(`${upTo(12)}|m`)).toBe("-ab-defghijklm");
});

test("a pruned file costs under 8 bytes a line, and no copy of it is left", async () => {
  const { log, add, blame, prune } = setUp();
  const lines = Array.from({ length: 3000 }, (_, index) => `${"  ".repeat(index % 3)}const value${index} = ${index};`);
  add("a", lines.slice(1).join("|"), lines.join("|"));
  await prune();
  expect(await blame(lines.join("|"))).toBe(`a${"-".repeat(2999)}`);
  expect(log.db.get("SELECT length(lines) AS bytes FROM authorship").bytes).toBeLessThan(8 * 3000);
  expect(log.db.all("SELECT 1 FROM contents UNION ALL SELECT 1 FROM chunks")).toEqual([]);
});

test("the quick alignment of a long file pairs the same code as the careful one", () => {
  const names = Array.from({ length: 100 }, (_, index) => `f${index}`);
  const rows = (some) => rowsOf(some.map(block).join("|"));
  for (let at = 0; at < 90; at += 7) {
    const [from, to] = [
      rows(names),
      rows(
        names
          .toSpliced(at + 9, 1)
          .toSpliced(at + 3, 1, "other")
          .toSpliced(at, 0, "new"),
      ),
    ];
    const ofCode = (alignment) => [...alignment].filter((_, index) => from[index]);
    expect(ofCode(alignQuickly(from, to))).toEqual(ofCode(alignLines(from, to)));
  }
});

test("the quick alignment pairs only equal lines, in order, and misses none that is unique", () => {
  let seed = 1;
  function random(below) {
    seed = (seed * 48271) % 2147483647;
    return seed % below;
  }
  for (let round = 0; round < 60; round++) {
    const from = Array.from({ length: 250 + random(300) }, (_, index) => (index % 4 ? `line ${index}` : ""));
    const to = [...from];
    for (let edit = random(round % 10 ? 8 : 400); edit > 0; edit--)
      to.splice(random(3) ? random(to.length) : to.length - 1, random(3), ...Array(random(3)).fill("new"));
    const alignment = [...alignQuickly(from, to)];
    const partners = alignment.filter((partner) => partner >= 0);
    expect(partners).toEqual([...new Set(partners)].sort((a, b) => a - b));
    expect(
      from.filter((line, index) => (alignment[index] < 0 ? line && to.includes(line) : to[alignment[index]] !== line)),
    ).toEqual([]);
  }
});
