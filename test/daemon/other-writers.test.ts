// Somebody else saves a file while the agent moves, removes or holds it. No rewind may take that save away.
import { readFileSync } from "node:fs";
import { describe, expect, test, vi } from "vitest";
import { bash, numbered } from "../support/steps.ts";
import { WAIT_LIMIT_MS } from "../support/wait-limit.ts";
import { createWorld } from "../support/world.ts";

async function createProject() {
  const world = await createWorld();
  world.config('{ "sandbox": { "enabled": false } }');
  for (const name of ["top", "gen/a", "gen/deep/b", "../outside/a"]) world.write(name, `${name}\n${numbered(3)}`);
  return world;
}

async function expectSaveToStay(world, id) {
  expect((await world.rewindFiles(id)).conflicts).not.toEqual([]);
  expect(await world.sh("grep -rh mine .")).toBe("mine\n");
}

describe("before the observer takes its second copy", () => {
  const remade = 'fs.rmSync("gen", { recursive: true }); fs.mkdirSync("gen")';
  const written = 'fs.appendFileSync("gen/a", "agent\\n")';
  const crossed = `const other = "/dev/shm/awb-test-" + process.pid; fs.writeFileSync(other, "agent");
    try { fs.renameSync(other, "top") } catch { fs.writeFileSync("top", fs.readFileSync(other)); fs.rmSync(other) }`;

  test.each([
    ["made the folder and the file again", `${remade}; ${written}`, "echo mine >> gen/a", ""],
    ["made the folder again", remade, "echo mine > gen/a", ""],
    ["made the folder again, and writes the file next", remade, "echo mine > gen/a", written],
    [
      "put a new folder in its place",
      `fs.renameSync("gen", "old"); fs.mkdirSync("gen"); ${written}`,
      "echo mine >> gen/a",
      "",
    ],
    ["moved the folder", 'fs.renameSync("gen", "new")', "echo mine >> new/a", ""],
    [
      "moved in a folder of its own",
      'fs.cpSync("gen", "../made", { recursive: true }); fs.renameSync("../made", "new")',
      "echo mine >> new/a",
      "",
    ],
    ["failed to move a file there, and copied it", crossed, "echo mine > saved; mv saved top", ""],
  ])("a save stays when the agent has %s", async (_, first, save, then) => {
    const world = await createProject();
    const { id, release } = await world.pausedCommand("true", "node $(echo ../script.cjs)");
    const [observer] = world.observers();
    const script = `const fs = require("fs"); ${first}; process.kill(${observer}, "SIGSTOP"); ${then}`;
    world.write("../script.cjs", script);
    const ended = release();
    await vi.waitUntil(() => readFileSync(`/proc/${observer}/stat`, "utf8").includes(") T "), WAIT_LIMIT_MS);
    await world.sh(save);
    process.kill(observer, "SIGCONT");
    await ended;
    await expectSaveToStay(world, id);
  });
});

test.each([
  ["the user puts a new folder in the place of its own", "gen/a", "mv gen old; mkdir gen; echo mine > gen/a", "true"],
  [
    "the user replaces a folder above it",
    "gen/deep/b",
    "mv gen old; mkdir -p gen/deep; echo mine > gen/deep/b",
    "true",
  ],
  ["the user adds to it, and the agent then renames it", "draft", "echo mine >> draft", "mv draft notes"],
])("a save stays when the agent has a file open, and %s", async (_, held, save, then) => {
  const world = await createProject();
  const { id, release } = await world.pausedCommand(`exec 3>> ${held}`, `echo agent >&3; exec 3>&-; ${then}`);
  await world.sh(save);
  await release();
  await expectSaveToStay(world, id);
});

test("a file of the user's that the agent moves in from outside the project is not deleted", async () => {
  const world = await createProject();
  await world.sh("echo mine > ../download");
  await expectSaveToStay(world, await world.turn([bash("mv $(echo ../download) logo")]));
});

test("an agent's writes into a folder that it has just moved or made again are certain", async () => {
  const world = await createProject();
  world.write("lib/a", "text\n");
  const before = world.tree();
  const script = `fs.renameSync("gen", "new"); fs.appendFileSync("new/a", "x"); fs.appendFileSync("new/deep/b", "x");
    fs.renameSync("lib", "gen"); fs.appendFileSync("gen/a", "x"); fs.mkdirSync("lib"); fs.writeFileSync("lib/a", "x")`;
  const id = await world.turn([
    bash(`node -e '${script}'; d=$(mktemp -d -p $(echo /dev/shm)); mv new $d; mv $d/new back; rmdir $d`),
  ]);
  expect(await world.rewindFiles(id)).toMatchObject({ conflicts: [] });
  expect(world.tree()).toEqual(before);
});
