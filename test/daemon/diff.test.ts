import { join } from "node:path";
import { expect, test } from "vitest";
import { bash, edit, numbered, read, tool, write } from "../support/steps.ts";
import { createWorld } from "../support/world.ts";

const COMMIT = "git add -A; git commit -qm next";

test("the diff has sed and rm but not the user's line, before and after a commit and a restart @slow", async () => {
  const world = await createWorld();
  world.write("a.txt", numbered(20));
  await world.sh(`echo gone > b.txt; git init -q; ${COMMIT}; echo mine >> a.txt`);
  const id = await world.turn([bash("sed -i 's/line 2;/changed/' a.txt; rm b.txt"), bash("false")]);

  const { stdout: patch } = await world.awb("diff", id);
  expect(patch.match(/^[-+](?![-+]).*/gm)).toEqual(["-line 2;", "+changed", "-gone"]);
  await world.sh(`echo later >> a.txt; ${COMMIT}; git gc -q --prune=now`);
  await world.awb("kill-server");
  expect((await world.awb("diff", id)).stdout).toBe(patch);
  expect((await world.awb("show", id)).stdout).toContain("2 files +1 -2, 1 command failed, 1 deleted");
});

test("with no repository, the patch carries renames, modes, links, binaries and odd bytes through git apply", async () => {
  const world = await createWorld();
  world.write("old name.txt", numbered(20));
  world.write("latin.txt", Buffer.from("caf\xe9\r\nb\r\n", "latin1"));
  await world.sh(
    `echo '* text eol=lf' > .gitattributes; echo x > run.sh; echo x > thing; cp -a . ../copy; rm ../copy/.gitattributes`,
  );
  const command = `mv 'old name.txt' 'größe "1".txt'; chmod +x run.sh; ln -s run.sh ./-n; printf 'a\\0b' > '$id.bin'; rm thing; mkdir thing; : > 'thing/new\nline'`;
  const id = await world.turn([bash(command), edit("latin.txt", "b", "B")]);

  expect(await world.changed(id)).toEqual([
    "added $id.bin",
    "added -n",
    'renamed größe "1".txt',
    "modified latin.txt",
    "modified run.sh",
    "deleted thing",
    "added thing/new\nline",
  ]);
  await world.sh(`"$AWB" diff ${id} > ../patch; rm .gitattributes; cd ../copy; git apply ../patch`);
  expect(world.tree(join(world.root, "copy"))).toEqual(world.tree());
});

test("edits of the user and of another session in between are left out, for the session and for a turn @slow", async () => {
  const world = await createWorld();
  world.write("a.txt", numbered(3));
  const id = await world.turn([edit("a.txt", "line 1;", "first")]);
  await world.sh("sed -i 's/line 2;/mine/' a.txt");
  const other = await world.turn([bash("echo theirs >> a.txt")]);
  await world.turn([bash("sed -i 's/line 3;/third/' a.txt")], "--session", id);

  const lines = async (...args) => (await world.awb("diff", ...args)).stdout.match(/^[-+](?![-+]).*/gm);
  expect(await lines(id)).toEqual(["-line 1;", "+first", "-line 3;", "+third"]);
  expect(await lines(id, "--turn", "2")).toEqual(["-line 3;", "+third"]);
  expect(await lines(other)).toEqual(["+theirs"]);
  expect((await world.awb("diff", id, "--turn", "3")).stderr).toContain("no turn 3: the session has 2 turns");
  expect((await world.awb("ls")).stdout).toContain(`[shares files with ${other.slice(0, 8)}]`);
});

test("what the user edits while a command waits for consent is not the agent's", async () => {
  const world = await createWorld();
  const { id, request } = await world.propose([{ tools: [...bash("touch one").tools, ...bash("touch two").tools] }]);
  world.write("mine-1", "x");
  await world.awb("approve", request.id);
  await world.awb("wait", id);
  world.write("mine-2", "x");
  await world.awb("approve", (await world.json("requests"))[0].id);
  await world.awb("wait", id);
  expect(await world.changed(id)).toEqual(["added one", "added two"]);
});

test("a 100,000-line file and a 4 MB image are two size summaries", async () => {
  const world = await createWorld();
  const id = await world.turn([bash("seq 100000 > long.txt; head -c 4194304 /dev/zero > image.png")]);
  expect((await world.json("diff", id)).files).toMatchObject([
    { path: "image.png", binary: true, size: "binary, 4.0 MB" },
    { path: "long.txt", large: true, size: "+100000 -0, 575.1 KB" },
  ]);
});

test("a whole-file write over a change that the agent has not read is stopped, until it reads again", async () => {
  const world = await createWorld();
  world.write("a.txt", "one\n");
  const id = await world.turn([
    read("a.txt"),
    write("a.txt", "two\n"),
    bash("echo own >> a.txt"),
    write("a.txt", "three\n"),
  ]);
  await world.sh("echo mine >> a.txt");
  await world.turn([write("a.txt", "four\n")], "--session", id);
  expect(world.read("a.txt")).toBe("three\nmine\n");
  expect(world.modelSaw()).toMatch(/The user or another program changed a\.txt since you read it.*Read it again/);
  expect((await world.awb("show", id)).stdout).toContain("Write stopped");

  await world.turn([write("a.txt", "unread\n")]);
  expect(world.modelSaw()).toContain("Another session changed a.txt and you have not read it");
  await world.turn([read("a.txt"), write("a.txt", "four\nmine\n")], "--session", id);
  expect(world.read("a.txt")).toBe("four\nmine\n");
});

test("blame follows a line through later edits and a rename, and gives the user's lines to no one @slow", async () => {
  const world = await createWorld();
  world.write("a.txt", numbered(3));
  const first = await world.turn([edit("a.txt", "line 2;", "by first")]);
  const second = await world.turn([]);
  await world.turn([bash("sed -i '1i by second' a.txt"), bash("mv a.txt 'b:1.txt'")], "--session", second);
  await world.sh("sed -i '1i mine' b:1.txt");

  expect(await Promise.all([1, 2, 3, 4].map((line) => world.json("blame", `b:1.txt:${line}`)))).toMatchObject([
    null,
    { session: second, turn: 2, prompt: "play:turn-3" },
    null,
    { session: first, turn: 1, prompt: "play:turn-1" },
  ]);
  expect((await world.awb("blame", "b:1.txt:9")).stderr).toContain("it has 5 lines");
  expect((await world.awb("blame", "b.txt")).code).toBe(2);

  const ranges = [
    { start: 1, end: 1, session: null, turn: null },
    { start: 2, end: 2, session: second, turn: 2 },
    { start: 3, end: 3, session: null, turn: null },
    { start: 4, end: 4, session: first, turn: 1, prompt: "play:turn-1" },
    { start: 5, end: 5, session: null, turn: null },
  ];
  expect(await world.json("blame", "b:1.txt")).toMatchObject(ranges);
  await world.sh(`git init -qb main; git commit -qm empty --allow-empty; git switch -qc work; git add .; ${COMMIT}
    git switch -q main; echo other > other; git add .; ${COMMIT}; git switch -q work; git rebase -q main`);
  world.config('{ "snapshots": { "keep_days": 1e-9 } }');
  await world.awb("kill-server");
  expect(await world.json("diff", first)).toMatchObject({ files: [] });
  expect(await world.json("blame", "b:1.txt")).toMatchObject(ranges);
  expect((await world.awb("blame", "b:1.txt")).stdout).toMatch(/^ +1 {2}mine\n\w+ turn 2 play:turn-3 2 {2}by second\n/);

  const asked = [4, 1].map((line) => tool("blame_line", { path: "b:1.txt", line }));
  expect(await world.outputs(await world.turn(asked))).toEqual([
    expect.stringMatching(/^Turn 1 of another session .*play:turn-1$/s),
    expect.stringContaining("No agent turn wrote this line"),
  ]);
});
