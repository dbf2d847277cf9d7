import * as fc from "fast-check";
import { expect, test } from "vitest";
import { takeBack } from "../../src/changes/net-change.ts";
import { functionHistory } from "../support/functions.ts";
import { numbered } from "../support/steps.ts";

/** A file of one letter a line. */
const file = (letters) =>
  letters === null
    ? null
    : { bytes: Buffer.from([...letters].map((letter) => `${letter}\n`).join("")), mode: 0o100644 };
const lettersOf = (content) => content?.bytes.toString().replaceAll("\n", "") ?? null;

function reverse(steps, now) {
  const { without, conflict } = takeBack(
    steps.map(([before, after]) => ({ before: file(before), after: file(after) })),
    file(now),
  );
  return conflict ? "conflict" : lettersOf(without);
}

test.each([
  ["nothing since", [["abc", "aBc"]], "aBc", "abc"],
  ["a line added right above", [["abc", "aBc"]], "auBc", "aubc"],
  ["a line added right below", [["abc", "aBc"]], "aBuc", "abuc"],
  ["both neighbours changed", [["abc", "aBc"]], "uBv", "ubv"],
  ["the line after a deletion changed", [["abc", "ac"]], "au", "abu"],
  [
    "a change between two of ours",
    [
      ["abc", "Abc"],
      ["Auc", "AuC"],
    ],
    "AuC",
    "auc",
  ],
  ["our line rewritten", [["abc", "aBc"]], "auc", "conflict"],
  ["a line amid ours", [["ad", "aBCd"]], "aBuCd", "conflict"],
  ["something else where we deleted", [["abc", "ac"]], "auc", "conflict"],
  ["the block around our line deleted", [["abcde", "abCde"]], "ae", "conflict"],
  ["the block around our deletion deleted", [["abcde", "abde"]], "ae", "conflict"],
  ["our line moved", [["abc", "Abc"]], "bcA", "conflict"],
  ["our line deleted", [["ac", "aBc"]], "acu", "acu"],
  ["one of two changes put back by hand", [["abcde", "aBcDe"]], "abcDeu", "abcdeu"],
  ["our new file, untouched", [[null, "A"]], "A", null],
  ["our new file, added to", [[null, "A"]], "Au", "conflict"],
  ["our new file, deleted", [[null, "A"]], null, null],
  ["a file that we changed, deleted", [["a", "A"]], null, "conflict"],
  ["a file that we deleted, made again", [["a", null]], "u", "conflict"],
  ["a file that we deleted, put back", [["a", null]], "a", "a"],
])("%s", (_, steps, now, expected) => {
  expect(reverse(steps, now)).toBe(expected);
});

test("a restored last line does not run into one added after it", () => {
  const content = (text) => ({ bytes: Buffer.from(text), mode: 0o100644 });
  expect(
    takeBack([{ before: content("a\nb"), after: content("a\nB\n") }], content("a\nB\nu\n")).without.bytes.toString(),
  ).toBe("a\nb\nu\n");
});

test("taking ours out keeps each line of the user's, drops each of ours, and brings back what we removed", async () => {
  const change = fc.record({ ours: fc.boolean(), at: fc.nat(), remove: fc.nat(2), add: fc.nat(2) });
  let reversed = 0;
  await fc.assert(
    fc.property(fc.array(change, { maxLength: 8 }), (changes) => {
      let next = 0x4e00;
      const fresh = (count) => Array.from({ length: count }, () => String.fromCodePoint(next++));
      let lines = fresh(12);
      const expected = new Set(lines);
      const steps = [];
      for (const { ours, at, remove, add } of [{ ours: true, at: 0, remove: 0, add: 1 }, ...changes]) {
        const [before, added] = [lines.join(""), fresh(add)];
        lines = [...lines];
        const removed = lines.splice(at % (lines.length + 1), remove, ...added);
        if (ours) steps.push([before, lines.join("")]);
        for (const line of ours ? [] : removed) expected.delete(line);
        for (const line of ours ? [] : added) expected.add(line);
      }
      const result = reverse(steps, lines.join(""));
      if (result === "conflict") return;
      reversed++;
      expect([...result].sort()).toEqual([...expected].sort());
      expect([...result].filter((line) => lines.includes(line))).toEqual(lines.filter((line) => expected.has(line)));
    }),
    { seed: 5, numRuns: 2000 },
  );
  expect(reversed).toBeGreaterThan(1000);
});

const text = (words) => ({ bytes: Buffer.from(words), mode: 0o100644 });

function reverseText(steps, now) {
  const { without, conflict } = takeBack(
    steps.map(([before, after]) => ({ before: text(before), after: text(after) })),
    text(now),
  );
  return conflict ? "conflict" : without.bytes.toString();
}

/** A file of functions, each given as its name and the lines of its body. */
const functions = (...all) =>
  all.map(([name, ...body]) => `function ${name}() {\n${body.map((line) => `  ${line};\n`).join("")}}\n`).join("\n");
const [a, b, c, d] = [
  ["a", "one"],
  ["b", "two"],
  ["c", "three"],
  ["d", "four"],
];

test.each([
  [
    "the agent edits a and appends d, and the user deletes c",
    [a, b, c],
    [["a", "ONE"], b, c, d],
    [["a", "ONE"], b, d],
    [a, b],
  ],
  ["the agent prepends d, and the user deletes a", [a, b], [d, a, b], [d, b], [b]],
  [
    "the user renames the function that the agent edited",
    [["a", "x", "y", "z"]],
    [["a", "x", "y", "Z"]],
    [["b", "x", "y", "Z"]],
    [["b", "x", "y", "z"]],
  ],
  ["the user deletes the function that the agent edited", [a, b], [["a", "ONE"], b], [b], [b]],
  ["the user moves the function that the agent added", [a, b, c], [d, a, b, c], [a, b, c, d], "conflict"],
  [
    "the user moves a function that the agent shortened",
    [["d", "x", "y"], a, b],
    [["d", "x"], a, b],
    [a, b, ["d", "x"]],
    "conflict",
  ],
  ["the user deletes the function that the agent moved", [d, a, b, c], [a, b, c, d], [a, b, c], "conflict"],
  ["the user writes again elsewhere what the agent deleted", [d, a, b], [a, b], [a, b, d], "conflict"],
])("%s", (_, before, after, now, expected) => {
  expect(reverseText([[functions(...before), functions(...after)]], functions(...now))).toBe(
    expected === "conflict" ? expected : functions(...expected),
  );
});

test.each([
  ["the one below", [a, b], [b], [a]],
  ["the one above", [a, b], [a], [b]],
  ["the one between", [a, b, c], [b], [a, c]],
])(
  "no blank line is stranded when the agent deletes all functions but %s, and the user that",
  (_, before, after, left) => {
    const inClass = (all) => `class Thing {\n${functions(...all).replaceAll(/^(?=.)/gm, "  ")}}\n`;
    expect(reverseText([[functions(...before), functions(...after)]], "")).toBe(functions(...left));
    expect(reverseText([[inClass(before), inClass(after)]], inClass([]))).toBe(inClass(left));
  },
);

const [mine, editedB] = [
  ["mine", "five"],
  ["b", "TWO"],
];

// Each case gives the texts before and after the agent's first step, those of its second, and the text now.
test.each([
  [
    "the agent added a function and removed it, and the user wrote one there",
    [
      [a, b],
      [d, a, b],
      [d, a, editedB],
      [a, editedB],
      [mine, a, editedB],
    ],
    [mine, a, editedB],
  ],
  [
    "the agent replaced a function in two steps, and the user wrote one above it",
    [[a, b], [b], [editedB], [d, editedB], [mine, d, editedB]],
    [mine, a, editedB],
  ],
  [
    "the agent added a function and removed it, and the user brought it back and changed it",
    [
      [a, b],
      [d, a, b],
      [d, a, editedB],
      [a, editedB],
      [[...d, "mine"], a, editedB],
    ],
    "conflict",
  ],
  [
    "the agent's first step was stashed during its second, and the user changed it when it was back",
    [
      [a, b],
      [a, b, d],
      [a, b],
      [a, editedB],
      [a, editedB, ["d", "mine"]],
    ],
    "conflict",
  ],
])("with the user's work between two steps: %s", (_, versions, expected) => {
  const [first, second, third, fourth, now] = versions.map((all) => functions(...all));
  const steps = [
    [first, second],
    [third, fourth],
  ];
  expect(reverseText(steps, now)).toBe(expected === "conflict" ? expected : functions(...expected));
});

test("a line that the user indents under the agent's new function is not left to the function above", () => {
  const [before, added] = ["def a():\n  one\n", "def b():\n  two\n"];
  expect(reverseText([[before, before + added]], `${before}${added}  mine\n`)).toBe("conflict");
});

/** A file of Python functions, each given as its name and the lines of its body. */
const python = (...all) =>
  all.map(([name, ...body]) => `def ${name}:\n${body.map((line) => `    ${line}\n`).join("")}`).join("\n\n");

test.each([
  ["a line returns to a function that the user deleted", [a, ["f", "x", "y"]], [a, ["f", "x"]], [a], "conflict"],
  ["the same, in a file that is empty now", [["f", "x", "y"], a], [["f", "x"]], [], "conflict"],
  ["the user added to a function that took another's place", [a, b], [a, c], [a, [...c, "mine"]], "conflict"],
  [
    "the user added to a function that the agent renamed",
    [b],
    [["B", "two"]],
    [["B", "two", "mine"]],
    [[...b, "mine"]],
  ],
  [
    "a line returns to a function that the user renamed",
    [["f", "x", "y"]],
    [["f", "x"]],
    [["g", "x"]],
    [["g", "x", "y"]],
  ],
])("no line of Python goes into another function: %s", (_, before, after, now, expected) => {
  expect(reverseText([[python(...before), python(...after)]], python(...now))).toBe(
    expected === "conflict" ? expected : python(...expected),
  );
});

// Each case gives a text, the line that the agent deleted, and the rest of its block, which the user then deleted.
test.each([
  [
    "a service",
    "web:\n  restart: always\ndb:\n  restart: always\n  root: true\n",
    "  root: true\n",
    "db:\n  restart: always\n",
  ],
  ["a list", "web:\n  ports:\n    - 80\ndb:\n  ports:\n    - 1\n    - 2\n", "    - 2\n", "db:\n  ports:\n    - 1\n"],
  ["a condition", "if (a):\n  x()\nif (b):\n  y()\n  z()\n", "  z()\n", "if (b):\n  y()\n"],
  ["a table", "[main]\na = 1\n\n[dev]\nb = 1\nc = 1\n", "c = 1\n", "\n[dev]\nb = 1\n"],
  ["a decorated function", "@private\ndef a():\n  x()\n\ndef b():\n  y()\n", "@private\n", "def a():\n  x()\n\n"],
])("a line of %s that is gone does not join the one beside it", (_, before, line, rest) => {
  const after = before.replace(line, "");
  expect(reverseText([[before, after]], after.replace(rest, ""))).toBe("conflict");
});

test("what the user has indented under a line that the agent changed stays under it", () => {
  const [before, after, mine] = ["- uses: a@v3\n", "- uses: a@v4\n", "  with:\n    depth: 0\n"];
  expect(reverseText([[before, after]], after + mine)).toBe(before + mine);
});

// `AWB_CASES=20000 scripts/test net-change` is the long form.
test("whole functions edited by agent and user rewind to exactly the user's text, or are a conflict", () => {
  const cases = Number(process.env.AWB_CASES ?? 2000);
  for (const [apart, maxShare, maxAvoidableShare] of [
    [true, 0.105, 0.004],
    [false, 0.22, 0.035],
  ]) {
    let [conflicts, decidable, avoidable] = [0, 0, 0];
    for (let seed = 0; seed < cases; seed++) {
      const { steps, now, expected, hasUnknownOrder } = functionHistory(seed, apart);
      const result = reverseText(steps, now);
      const isDecidable = expected !== undefined && !hasUnknownOrder;
      if (isDecidable) decidable++;
      if (result === "conflict") conflicts++;
      else expect(result, `seed ${seed}`).toBe(expected);
      if (result === "conflict" && isDecidable) avoidable++;
    }
    const counts = `${conflicts} conflicts in ${cases}, and ${avoidable} in the ${decidable} that have one right text`;
    if (process.env.AWB_CASES) console.log(`${apart ? "apart" : "anywhere"}: ${counts}`);
    expect(conflicts / cases).toBeLessThan(maxShare);
    expect(avoidable / decidable).toBeLessThan(maxAvoidableShare);
  }
});

test.each([
  [
    "a line that the user deleted from a function whose signature the agent changed stays deleted",
    [
      "def f(a):\n  log()\n  x = 1\n  return a\n",
      "def f(a, b):\n  log()\n  x = 2\n  return b\n",
      "def f(a, b):\n  x = 2\n  return b\n",
    ],
    "def f(a):\n  x = 1\n  return a\n",
  ],
  [
    "the user changes the signature of the function next to one that the agent deleted",
    ["f() {\n  a\n}\n\ng() {\n  b\n}\n", "g() {\n  b\n}\n", "g(x) {\n  b\n}\n"],
    "f() {\n  a\n}\n\ng(x) {\n  b\n}\n",
  ],
  [
    "the user's line is not taken for a part of the function that the agent deleted",
    ["def f():\n  a()\ndef g():\n  b()\n  return None\n", "def f():\n  a()\n", "def f():\n  a()\n  return None\n"],
    "conflict",
  ],
  [
    "a key that the user put behind the agent's comma is not left without one",
    [
      '"a": {\n  1\n}\n',
      '"a": {\n  1\n},\n"agent": {\n  2\n}\n',
      '"a": {\n  1\n},\n"user": {\n  3\n},\n"agent": {\n  2\n}\n',
    ],
    "conflict",
  ],
  [
    "the objects of an array are told apart",
    [
      "{\n  a\n},\n{\n  b\n},\n",
      "{\n  a\n},\n{\n  X\n},\n{\n  b\n},\n{\n  Y\n},\n",
      "{\n  a\n},\n{\n  X\n},\n{\n  Y\n},\n",
    ],
    "{\n  a\n},\n",
  ],
  [
    "a renamed function keeps its closing brace",
    [
      "f() {\n  a\n  b\n  c\n}\ng() {\n  d\n}\n",
      "f() {\n  a\n  b\n  c\n}\ng() {\n  D\n}\n",
      "r() {\n  a\n  b\n}\ng() {\n  D\n}\n",
    ],
    "r() {\n  a\n  b\n}\ng() {\n  d\n}\n",
  ],
])("%s", (_, [before, after, now], expected) => {
  expect(reverseText([[before, after]], now)).toBe(expected);
});

test("in a long file, a change far from the user's is taken back, unless the user wrote its lines again", () => {
  const before = numbered(9000);
  const after = before.replace("line 100;\n", "");
  const edited = (all) => all.replace("line 8000;", "mine");
  expect(reverseText([[before, after]], edited(after)) === edited(before)).toBe(true);
  expect(reverseText([[before, after]], `${after}line 100;\n`)).toBe("conflict");
});
