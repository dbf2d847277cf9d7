import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { addAgents } from "../support/agents.ts";
import { bash, edit, numbered, tool, write } from "../support/steps.ts";
import { createWorld } from "../support/world.ts";

async function artifactsOf(world, session, turn = 1) {
  const client = await world.connect();
  const listed = await client.call("artifacts.list", { session, turn });
  const bytesOf = async ({ id }) => Buffer.from((await client.call("artifacts.get", { id })).base64, "base64");
  return Promise.all(listed.map(async (artifact) => ({ ...artifact, bytes: await bytesOf(artifact) })));
}

async function apply(world, { bytes }, folder) {
  writeFileSync(join(world.root, "download.patch"), bytes);
  await world.sh(`git apply ${world.root}/download.patch`, folder);
}

test("each edit's patch applies with git apply, byte for byte, and so does a rejected edit's @slow", async () => {
  const world = await createWorld({ pi: "real" });
  const files = {
    "src/plain.txt": "one\ntwo\n",
    "crlf.txt": "one\r\ntwo\r\nthree\r\n",
    "bom.txt": "\uFEFFone\ntwo\n",
    "unended.txt": "one\ntwo",
    "latin.txt": Buffer.from("caf\xe9\none\n", "latin1"),
    'größe "1" \\ $x.txt': "one\n",
    "tab\tand space .txt": "one\n",
  };
  for (const [name, content] of Object.entries(files)) world.write(name, content);
  await world.sh("git init -q");
  const copy = join(world.root, "copy");
  cpSync(world.project, copy, { recursive: true });
  const steps = [
    ...Object.keys(files).map((name) => edit(name, "one", "ONE")),
    edit("crlf.txt", "three", "three\nfour"),
    write("new folder/made.txt", "made"),
    write("empty.txt", ""),
  ];
  const edits = (await artifactsOf(world, await world.turn(steps))).filter(({ title }) => !title.startsWith("All of"));
  expect(edits).toHaveLength(steps.length);
  for (const patch of edits) await apply(world, patch, copy);
  const withoutGit = (tree) => Object.entries(tree).filter(([name]) => !name.startsWith(".git"));
  expect(withoutGit(world.tree(copy))).toEqual(withoutGit(world.tree()));

  const { id } = await world.propose([edit("crlf.txt", "two", "TWO")]);
  await world.answer(id, "deny");
  const [rejected] = await artifactsOf(world, id);
  await apply(world, rejected, world.project);
  expect(world.read("crlf.txt")).toBe("ONE\r\nTWO\r\nthree\r\nfour\r\n");
});

test("the patches of edits that Claude writes itself apply too @slow", async () => {
  const world = addAgents(await createWorld());
  const file_path = world.write("a b.txt", numbered(9).replaceAll("\n", "\r\n"));
  await world.sh("git init -q; git add .; git commit -qm one");
  const change = (old_string, new_string) => tool("Edit", { file_path, old_string, new_string });
  const steps = [tool("Read", { file_path }), change("line 2;", "two"), change("line 8;", "eight")];
  const artifacts = await artifactsOf(world, await world.turn(steps, "--agent", "claude"));
  const written = world.read("a b.txt");
  await world.sh("git checkout -q .");
  for (const patch of artifacts.slice(1)) await apply(world, patch, world.project);
  expect([artifacts.length, world.read("a b.txt")]).toEqual([3, written]);
});

test("a turn has a patch for each root that it changed", async () => {
  const world = await createWorld();
  const library = join(world.root, "library");
  for (const folder of [world.project, library]) world.write(join(folder, "a.txt"), "one\n");
  await world.sh("git init -q; git init -q ../library");
  const id = await world.turn([edit(`${library}/a.txt`, "one", "two"), edit("a.txt", "one", "two")], "--root", library);
  const whole = (await artifactsOf(world, id)).filter(({ title }) => title.startsWith("All of"));
  expect(whole.map(({ title, folder }) => [title, folder])).toEqual([
    ["All of turn 1 in project", world.project],
    ["All of turn 1 in library", library],
  ]);
  await world.rewindFiles(id);
  for (const patch of whole) await apply(world, patch, patch.folder);
  expect([world.read("a.txt"), readFileSync(`${library}/a.txt`, "utf8")]).toEqual(["two\n", "two\n"]);
});

test("the artifact of a long output is whole, also when its command fails, and says where it is cut @slow", async () => {
  const world = await createWorld({ pi: "real" });
  const print = "seq -f 'line %g;' 5000";
  const id = await world.turn([bash(print), bash(`${print}; exit 3`), bash("seq 300000")]);
  const [whole, failed, capped] = (await artifactsOf(world, id)).map(({ bytes }) => `${bytes}`.trimEnd());
  expect(whole).toBe(numbered(5000).trimEnd());
  expect(failed).toBe(`${numbered(5000)}\nCommand exited with code 3`);
  expect(
    ["1\n2\n3\n", "Only the first 1,000,000 characters", "\n300000"].filter((part) => !capped.includes(part)),
  ).toEqual([]);
});
