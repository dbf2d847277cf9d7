import { expect, test } from "vitest";
import { committedMarks } from "../../src/changes/hunks/committed.ts";
import { toBufferHunk } from "../../src/changes/hunks/descriptions.ts";
import { takeApart } from "../../src/changes/hunks/file-lines.ts";
import { editsOf, FileHunks, marksOf, oldLinesOf } from "../../src/changes/hunks/hunks.ts";
import { Weave } from "../../src/changes/hunks/weave.ts";
import { takeBack } from "../../src/changes/net-change.ts";
import { functionHistory, seeded } from "../support/functions.ts";

const CASES = Number(process.env.AWB_CASES ?? 60);
const content = (text, mode = 0o100644) => (text === null ? null : { bytes: Buffer.from(text, "latin1"), mode });

/** A file that agents change and the user types in, keeps and reverts. A test assigns to `text` to type. */
function fileOf(text) {
  const [weave, kept] = [new Weave(), new Set()];
  let id = 0;
  const file = {
    text,
    shown: () => new FileHunks(weave, kept, takeApart(content(file.text))),
    agent(after, session = "one") {
      const [from, to] = [content(file.text), content(after)];
      weave.apply({ id: ++id, session, turn: 1, before: from }, from, to);
      file.text = after;
      return file;
    },
    keep(rows) {
      const parts = file.shown().select(rows);
      for (const mark of marksOf(parts)) kept.add(mark);
      return parts;
    },
    revert(rows) {
      const [shown, current] = [file.shown(), content(file.text)];
      const parts = shown.select(rows);
      file.text = shown.contentWithout(parts, current, (version) => version)?.bytes.toString("latin1") ?? null;
      let done = [];
      for (const own of Map.groupBy(parts, ({ edit }) => edit?.change.session).values()) {
        const before = shown.contentWithout(done, current, (version) => version);
        weave.revert(
          { id: ++id },
          before,
          editsOf(own).map(({ mark }) => mark),
        );
        done = [...done, ...own];
      }
      return parts;
    },
    commit(head, earlier) {
      const before = content(earlier);
      const bases = new Map(Array.from({ length: id }, (_, index) => [index + 1, before]));
      const committed = { head: content(head), isClean: head === file.text, earlier: bases };
      for (const mark of committedMarks(weave, committed)) kept.add(mark);
    },
    /** Each hunk as `line -old +new`. */
    hunks: () =>
      file.shown().hunks.map((hunk) => {
        const { line, old, note } = toBufferHunk(hunk, "/file");
        const added = file.shown().text.rows.slice(hunk.start, hunk.start + hunk.count);
        return [line, ...old.map((row) => `-${row}`), ...added.map((row) => `+${row}`), note ?? []].flat().join(" ");
      }),
  };
  return file;
}

test("random keeps, reverts and typing lose no line, and reverting the rest leaves the user's text and the kept hunks", () => {
  for (let seed = 1; seed <= CASES; seed++) {
    const pick = seeded(seed);
    const [end, bom] = [pick(4) ? "\n" : "\r\n", pick(4) ? "" : "\xef\xbb\xbf"];
    let count = 0;
    const made = (who, length) => Array.from({ length }, () => `${who}${++count}`);
    const render = (rows) => bom + rows.map((row) => row + end).join("");
    const read = () => file.text.slice(bom.length).split(end).slice(0, -1);
    const file = fileOf(render(made("u", 3 + pick(12))));
    // `reviewed` holds the lines that must be left in the end. `ancestors` maps an agent's line to all that it replaced.
    const [reviewed, ancestors, givenUp, versions] = [new Set(read()), new Map(), new Set(), []];
    const log = [`seed ${seed}`];

    for (let step = 0; step < 25; step++) {
      const rows = read();
      const [kind, at] = [pick(6), pick(rows.length + 1)];
      versions.push(rows);
      if (kind < 4) {
        const [isAgent, removing] = [kind < 2, pick(4)];
        const added = made(isAgent ? "a" : "u", pick(4));
        const removed = rows.slice(at, at + removing);
        const text = render(rows.toSpliced(at, removing, ...added));
        const replaced = removed.flatMap((row) => [row, ...(ancestors.get(row) ?? [])]);
        if (isAgent) {
          for (const row of added) ancestors.set(row, replaced);
          file.agent(text, `session ${pick(2)}`);
        } else {
          for (const row of replaced) givenUp.add(row);
          for (const row of removed) reviewed.delete(row);
          for (const row of added) reviewed.add(row);
          file.text = text;
        }
      } else {
        const parts = file[kind === 4 ? "keep" : "revert"]({ first: at, last: pick(2) ? undefined : at + pick(3) });
        for (const { line, edit } of kind === 4 ? parts : [])
          if (edit) reviewed[edit.adds ? "add" : "delete"](line.text);
      }
      log.push(
        `${["agent", "agent", "user", "user", "keep", "revert"][kind]} ${at}: ${read()} | ${file.hunks().join("; ")}`,
      );

      const { hunks } = file.shown();
      const [now, old] = [read(), hunks.flatMap(({ parts }) => oldLinesOf(parts).map(({ text }) => text))];
      const signed = hunks.flatMap(({ start, count }) => now.slice(start, start + count));
      expect(signed, log.join("\n")).toEqual(now.filter((row) => !reviewed.has(row)));
      // An old line may go only when the user has rewritten what an agent put in its place.
      const missing = [...reviewed].filter((row) => !now.includes(row) && !old.includes(row));
      expect(
        missing.filter((row) => !givenUp.has(row)),
        log.join("\n"),
      ).toEqual([]);
      for (const row of missing) reviewed.delete(row);
    }

    file.revert();
    const left = read();
    expect(file.text, log.join("\n")).toBe(render(left));
    expect(left.toSorted(), log.join("\n")).toEqual([...reviewed].sort());
    for (const rows of versions)
      expect(
        left.filter((row) => rows.includes(row)),
        log.join("\n"),
      ).toEqual(rows.filter((row) => reviewed.has(row)));
    expect(file.hunks(), log.join("\n")).toEqual([]);
  }
});

test("undoing a revert in the editor brings back the old text of a line that two sessions changed in turn", () => {
  const file = fileOf("top\nmine\nend\n").agent("top\nfirst\nend\n").agent("top\nsecond\nend\n", "two");
  file.revert();
  file.text = "top\nsecond\nend\n";
  expect(file.hunks()).toEqual(["2 -mine +second"]);
});

test("reverting hunk by hunk, in any order, gives the user's functions, however alike their lines are", () => {
  for (let seed = 1; seed <= CASES; seed++) {
    const { steps, now, expected } = functionHistory(seed, true);
    const [file, pick] = [fileOf(""), seeded(seed)];
    for (const [before, after] of steps) Object.assign(file, { text: before }).agent(after);
    file.text = now;
    let story = `seed ${seed}\n${[...steps.flat(), now].join("\n=====\n")}`;
    for (let { hunks } = file.shown(); hunks.length > 0; { hunks } = file.shown()) {
      const { start, count } = hunks[pick(hunks.length)];
      story += `\n${file.hunks().join("; ")}, reverting at ${start + 1}`;
      file.revert({ first: count > 0 ? start : Math.max(0, start - 1) });
      expect(file.shown().select().length, story).toBeLessThan(hunks.flatMap(({ parts }) => parts).length);
    }
    // Where the user added a function in the place of one that the agent removed, either may come first.
    const stored = steps.map(([before, after]) => ({ before: content(before), after: content(after) }));
    const isOrdered = !takeBack(stored, content(now)).conflict;
    // Blank lines are left out, since nothing tells whose remain when the user deletes some beside the agent's.
    const lines = (text) => text.split(/\r?\n/).filter(Boolean)[isOrdered ? "slice" : "sort"]();
    expect(lines(file.text), story).toEqual(lines(expected));
  }
});

test.each([
  ["CRLF and a BOM", "\xef\xbb\xbfa\r\nb\r\n", "\xef\xbb\xbfx\r\na\r\nB\r\n", ["1 +x", "3 -b +B"]],
  ["mixed line ends", "a\r\nb\nc\r\n", "a\r\nc\r\n", ["2 -b"]],
  ["bytes that are not UTF-8", "caf\xe9\nb\n", "caf\xe8\nb\n", ["1 -café +cafè"]],
  ["converted line ends", "a\r\nb\r\n", "a\nb\n", ["1 -a -b +a +b line ends changed"]],
  ["a dropped final newline", "a\nb\n", "a\nb", ["3 final newline removed"]],
  ["a line after an unended one", "a\r\nb", "a\r\nb\r\nc\r\n", ["3 +c final newline added"]],
  ["a last carriage return", "a\nb\r", "a\n", ["2 -b\r final newline added"]],
  ["a dropped BOM", "\xef\xbb\xbfa\n", "a\n", ["1 BOM removed"]],
  ["a block with a new heading", "a\n b\n c\n\n d\n", "A\n B\n c\n\n D\n", ["1 -a - b +A + B", "5 - d + D"]],
  ["a new file", null, "a\nb\n", ["1 +a +b new file"]],
  ["a new empty file", null, "", ["1 new file"]],
  ["an emptied file", "a\n", "", ["1 -a"]],
  ["a deleted file", "\xef\xbb\xbfa\r\nb", null, ["1 -a -b deleted"]],
  ["binary bytes", "a\0b", "a\0c", ["1 not text"]],
  ["text that became binary", "a\n", "a\0", ["1 -a not text"]],
  ["binary that became text", "a\0", "a\n", ["1 +a not text"]],
])("%s is shown, and reverted byte for byte", (_, before, after, hunks) => {
  const file = fileOf(before).agent(after);
  expect(file.hunks()).toEqual(hunks);
  file.revert();
  expect([file.text, file.hunks()]).toEqual([before, []]);
});

test("hunks follow what the user does to the file", () => {
  const after = (text) => Object.assign(fileOf("a\nb = 1\nc = 1\nd\ne\n").agent("a\nb = 2\nc = 2\nd\n"), { text });
  expect(after("a\nb = 2\nmine\nc = 2\nd\n").hunks()).toEqual(["2 -b = 1 +b = 2", "4 -c = 1 +c = 2", "6 -e"]);
  expect(after("a\nb = 3\nc = 2\nd\n").hunks()).toEqual(["3 -c = 1 +c = 2", "5 -e"]);
  expect(after(null).hunks()).toEqual([]);

  const converted = after("a\r\nb = 2\r\nc = 2\r\nd\r\n");
  converted.revert();
  expect(converted.text).toBe("a\r\nb = 1\r\nc = 1\r\nd\r\ne\r\n");

  // A stash hides hunks without losing them, even if an agent changes the file meanwhile.
  const stashed = after("a\nb = 1\nc = 1\nd\ne\n");
  expect(stashed.hunks()).toEqual([]);
  stashed.agent("top\na\nb = 1\nc = 1\nd\ne\n").text = "top\na\nb = 2\nc = 2\nd\n";
  expect(stashed.hunks()).toEqual(["1 +top", "3 -b = 1 -c = 1 +b = 2 +c = 2", "6 -e"]);

  const created = Object.assign(fileOf(null).agent("a\nb\n"), { text: "a\nmine\nb\n" });
  created.revert();
  expect([created.text, created.hunks()]).toEqual(["mine\n", []]);
  expect(Object.assign(fileOf("a\n").agent(null), { text: "mine\n" }).hunks()).toEqual([]);
});

test("later changes add up with unreviewed ones, and start from kept ones", () => {
  expect(fileOf("a\nb\nc\n").agent(null).agent("a\nB\nc\n").hunks()).toEqual(["2 -b +B"]);
  expect(fileOf("a\nmine\n").agent("a\n").agent("a\nmine\n").hunks()).toEqual([]);
  expect(fileOf("a\n").agent("a\nx\n").agent("a\nx\ny\n", "two").hunks()).toEqual(["2 +x", "3 +y"]);
  const file = fileOf("a\n").agent("b\n").agent("c\n", "two");
  expect(file.hunks()).toEqual(["1 -a +c"]);
  file.keep();
  expect(file.agent("d\n").hunks()).toEqual(["1 -c +d"]);
  expect(
    toBufferHunk(fileOf("\xc3\xa9 = one + 1\n").agent("\xc3\xa9 = three + 1\n").shown().hunks[0], "/file"),
  ).toMatchObject({
    oldWords: [[[5, 8]]],
    words: [[[5, 10]]],
  });
});

test("a commit settles the hunks that it has, and not those that merely agree with it", () => {
  const file = fileOf("a\n1\nb\n2\nmine\n3\nkept\n4\nc\n").agent("A\n1\nB\n2\n3\nnew\n4\n");
  const earlier = "a\n1\nb\n2\n3\n4\nc\n";
  file.commit("A\n1\nb\n2\n3\n4\n", earlier);
  expect(file.hunks()).toEqual(["3 -b +B", "5 -mine", "6 -kept +new"]);
  file.commit("A\n1\nb\n2\n3\nnew\n4\n", earlier);
  expect(file.hunks()).toEqual(["3 -b +B", "5 -mine"]);
  file.commit(file.text, earlier);
  expect(file.hunks()).toEqual([]);
});
