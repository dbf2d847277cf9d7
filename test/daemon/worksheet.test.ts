import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { put } from "../support/scratch.ts";
import { bash } from "../support/steps.ts";
import { openWorksheet } from "../support/worksheet.ts";
import { createWorld, isAlive } from "../support/world.ts";

const styles = ({ lines }) =>
  lines.flatMap(({ text, spans = [] }) =>
    spans.map(([from, to, style]) => `${style} ${Buffer.from(text).subarray(from, to)}`),
  );
const counting = (last) => `${Array.from({ length: last }, (_, n) => n + 1).join("\n")}\n`;

test("output is plain text, with styles beside it", async () => {
  const world = await createWorld();
  const sheet = await openWorksheet(world);
  const print = (text) => sheet.run(`cat ${world.write("out", text)}`);

  const coloured = await print("é 漢\x1b[1;31mred\x1b[0m \x1b[38;2;255;128;0m😀\x1b[m\x1b]0;title\x07");
  expect([coloured.output, styles(coloured)]).toEqual(["é 漢red 😀", ["Ansi_1__b red", "Ansi_ff8800__ 😀"]]);
  expect((await print("10%\r50%\r\x1b[K100%\na\nb\n\x1b[2A\x1b[KA\n\x1b[KB\n")).output).toBe("100%\nA\nB");
  const long = "0123456789 漢".repeat(100);
  expect((await print(`${long}\nend`)).output).toBe(`${long}\nend`);
  expect(styles(await print("é see https://example.com/a?b=1, src/x.ts:3:7 and/or 1/2\n- item"))).toEqual([
    "Link https://example.com/a?b=1",
    "Path src/x.ts:3:7",
  ]);
  expect(styles(await print("--- a\n+++ b\n@@ -1 +1 @@\n-old\n+new\n"))).toEqual([
    "Bold --- a",
    "Bold +++ b",
    "Meta @@ -1 +1 @@",
    "Removed -old",
    "Added +new",
  ]);
  expect(styles(await print('{\n  "n": 1\n}'))).toEqual(['Property "n"', "Constant 1"]);

  // Neither printed marks nor clearing the screen end a cell or lose its lines.
  const tricky = await print(
    "one\n\x1b]133;D;9\x07\x1b]133;A;k=s\x07\x1b[H\x1b[2J\x1b[3Jtwo\n\x1bcthree\x1b[?1049hgone",
  );
  expect(tricky).toMatchObject({ output: "one\ntwo\nthree", status: 0 });
  expect(sheet.info().fullScreen).toBe(false);

  await sheet.enter("clear");
  await sheet.until(() => sheet.cells().length === 0);
});

test("a flood keeps its last lines, and all of it opens on request @slow", async () => {
  const world = await createWorld();
  const sheet = await openWorksheet(world);
  const whole = async ({ id }) => readFileSync((await sheet.call("output", { cell: id })).path, "utf8");

  const flood = await sheet.run("seq 30000");
  expect(flood.lines.map(({ text }) => text).slice(0, 2)).toEqual(["… 28000 earlier lines; <Tab> opens all", "28001"]);
  expect(await whole(flood)).toBe(counting(30_000));
  expect(await sheet.call("quote", { cell: flood.id })).toMatch(/status 0:\n```console\n\$ seq 30000\n\[29700 earlier/);

  const wide = await sheet.run("seq -s, 100000");
  expect(Math.max(...wide.lines.map(({ text }) => text.length))).toBeLessThanOrEqual(4096);
  expect(await whole(wide)).toBe(counting(100_000).replaceAll(/\n(?!$)/g, ","));

  for (let count = 0; count < 5; count++) await sheet.run("seq 2000");
  expect(sheet.cells()[0].output).toBe("… 30000 earlier lines; <Tab> opens all");
  expect(await whole(flood)).toBe(counting(30_000));

  await sheet.start("yes");
  await sheet.prints("earlier lines");
  await sheet.call("press", { key: "interrupt" });
  expect((await sheet.ended()).status).toBe(130);
});

test("resizing the terminal neither loses nor repeats a line", async () => {
  const world = await createWorld();
  const sheet = await openWorksheet(world);
  const line = (n) => `${n} ${"x".repeat(70)}`;
  await sheet.start(
    `stty -echo; for n in $(seq 90); do echo $n ${"x".repeat(70)}; ((n % 30)) || read; done; stty echo`,
  );
  for (const [last, columns, rows] of [
    [30, 25, 4],
    [60, 100, 30],
    [90, 40, 10],
  ]) {
    await sheet.prints(line(last));
    await sheet.client.call("terminal.resize", { terminal: sheet.info().terminal, size: { columns, rows } });
    await sheet.enter("");
  }
  expect((await sheet.ended()).output.split("\n")).toEqual(Array.from({ length: 90 }, (_, n) => line(n + 1)));
});

test("a shell that is missing, unknown, broken or asking says so @slow", async () => {
  const world = await createWorld();
  const client = await world.connect();
  const missing = await openWorksheet(world, { shell: "/nowhere/fish", client });
  await missing.until((_, { problem }) => problem?.includes('"/nowhere/fish" was not found'));
  await expect(missing.enter("ls")).rejects.toThrow("was not found");
  await expect((await openWorksheet(world, { shell: "tcsh", client })).enter("ls")).rejects.toThrow("none of them");

  put(join(world.home, ".bashrc"), "echo bad config; exit 7");
  const sheet = await openWorksheet(world, { shell: null, env: { SHELL: "/bin/tcsh" }, client });
  await expect(sheet.enter("ls")).rejects.toThrow("bash exited as it started");
  await sheet.until(() => sheet.cells().some(({ output, status }) => output === "bad config" && status === 7));

  put(join(world.home, ".bashrc"), "read -p 'Update? ' answer");
  await expect(sheet.enter("ls")).rejects.toThrow("still starting");
  await sheet.until(() => sheet.cells().at(-1).output.includes("Update?"));
  await sheet.enter("no");
  await sheet.until((_, { runningSince }) => !runningSince);
  expect((await sheet.run("echo $answer")).output).toBe("no");
  await expect(sheet.enter("x".repeat(70_000))).rejects.toThrow("at most 64 KB");
  await sheet.start("cat");
  await expect(sheet.enter("x".repeat(5000))).rejects.toThrow("at most 4000 bytes");
});

test("what a job prints between cells is shown, and completing runs nothing", async () => {
  const world = await createWorld();
  const sheet = await openWorksheet(world, { shell: "fish" });
  await sheet.run("mkfifo gate; cat gate &");
  await world.sh("echo from the job > gate");
  await sheet.until(() => sheet.cells().some(({ entered, output }) => !entered && output.includes("from the job")));

  const { items } = await sheet.call("complete", { text: "set -g" });
  expect(items[0]).toEqual({ word: "-g", description: expect.stringMatching(/global/i) });
  expect(items.length).toBeGreaterThan(1);
  await sheet.words("ls (touch ran)/");
  expect(readdirSync(world.project)).toEqual(["gate"]);
});

test("an agent's commands cannot reach the terminal, and shells end with the daemon", async () => {
  const world = await createWorld();
  const sheet = await openWorksheet(world);
  const { output: shell } = await sheet.run("echo $$");
  const [open] = await world.outputs(await world.turn([bash("ls -l $(echo /dev/fd/)")]));
  expect(open).toMatch(/ 1 -> /);
  expect(open).not.toMatch(/ptmx|pts/);
  await world.killDaemon();
  await expect.poll(() => isAlive(shell)).toBe(false);
});

test("worksheets that have ended leave no descriptor, process or file behind @slow", async () => {
  const world = await createWorld();
  const client = await world.connect();
  const descriptors = () => readdirSync(`/proc/${world.discovery().pid}/fd`).length;
  async function use() {
    const sheet = await openWorksheet(world, { client });
    await sheet.start("true");
    await sheet.call("end");
  }
  // Node keeps a few for itself from the first child on.
  await use();
  const before = descriptors();
  for (let round = 0; round < 3; round++) await Promise.all([use(), use(), use(), use()]);
  expect(descriptors()).toBe(before);
  expect(world.agents()).toEqual([]);
  expect(readdirSync(join(world.state, "scratch"))).toEqual([]);
});
