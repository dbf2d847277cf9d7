import * as fc from "fast-check";
import { expect, test } from "vitest";
import { savePiSession } from "../support/saved-session.ts";
import { bash, edit, numbered, read, write } from "../support/steps.ts";
import { createWorld } from "../support/world.ts";

const prompts = async (world, id) =>
  (await world.json("show", id)).blocks.filter(({ kind }) => kind === "prompt").map(({ text }) => text);
const rewind = (world, id, turn, ...args) => world.json("rewind", id, "--turn", String(turn), "--yes", ...args);
const undo = (world, id) => world.json("rewind", id, "--undo", "--yes");

test("files and conversation go back, the user's edits and the other session's stay, and undo returns it all", async () => {
  const world = await createWorld({ pi: "real" });
  world.write("b.txt", numbered(3));
  await world.sh("echo secret > key; chmod 600 key; echo x > run.sh; echo x > thing; ln -s b.txt link");
  const id = await world.turn([edit("b.txt", "line 1;", "kept")]);
  await world.turn([write("a.txt", "of A\n")]);
  const before = world.tree();
  await world.turn(
    [
      edit("b.txt", "line 3;", "dropped"),
      bash("rm key thing; mkdir -p thing/deep; touch thing/deep/new; chmod +x run.sh; ln -sf run.sh link"),
    ],
    "--session",
    id,
  );
  await world.turn([], "--session", id);
  await world.sh("echo mine >> b.txt");
  const after = world.tree();

  expect(await world.awb("rewind", id, "--turn", "2")).toMatchObject({
    code: 2,
    stdout: expect.stringMatching(/2 turns taken out[\s\S]*create key/),
  });
  expect(world.tree()).toEqual(after);
  expect(await rewind(world, id, 2)).toMatchObject({ prompt: "play:turn-3", conflicts: [] });
  expect(world.tree()).toEqual({ ...before, "b.txt": `${before["b.txt"]}mine\n` });
  expect(await prompts(world, id)).toEqual(["play:turn-1"]);
  expect(await world.changed(id)).toEqual(["modified b.txt"]);

  await world.awb("kill-server");
  await undo(world, id);
  expect(world.tree()).toEqual(after);
  expect(await prompts(world, id)).toEqual(["play:turn-1", "play:turn-3", "play:turn-4"]);
  expect(await world.json("blame", "b.txt:3")).toMatchObject({ turn: 2, rewound: false });
  await world.turn([], "--session", id);
  expect(world.modelSaw()).toContain("play:turn-4");
  expect((await undo(world, id)).error).toContain("no rewind to undo");
});

test("the model forgets rewound turns, numbering starts again, and undoing past newer turns loses none", async () => {
  const world = await createWorld();
  const id = await world.turn([write("a.txt", "1\n")]);
  await rewind(world, id, 1, "--conversation");
  await world.turn([], "--session", id);
  expect(world.modelSaw()).not.toContain("play:turn-1");
  expect(world.modelSaw()).toMatch(/keep their changes.*a\.txt/);
  expect(await world.json("show", id)).toMatchObject({ turns: 1 });
  expect(await world.json("blame", "a.txt:1")).toMatchObject({ prompt: "play:turn-1", rewound: true });

  await undo(world, id);
  expect(await prompts(world, id)).toEqual(["play:turn-1"]);
  await undo(world, id);
  expect(await prompts(world, id)).toEqual(["play:turn-2"]);
});

test("the model and thinking level that were chosen last outlast a rewind, while that model is offered @slow", async () => {
  const world = await createWorld({ pi: "real" });
  world.piSettings("models.json", ({ providers }) => providers.scripted.models.push({ id: "second", reasoning: true }));
  const { id: session } = await world.json("run", "one");
  const say = (text) => world.json("run", text, "--session", session);
  await say("two");
  const client = await world.connect();
  await client.call("agent.configure", { session, launch: world.launch, model: "scripted/second", thinking: "high" });
  await world.awb("rewind", session, "--turn", "2", "--yes");
  const fork = await world.json("fork", session);
  expect(await world.json("run", "aside", "--session", fork.id)).toMatchObject({ model: "second", thinking: "high" });
  expect(await say("two again")).toMatchObject({ model: "second", thinking: "high" });

  await world.awb("rewind", session, "--turn", "2", "--yes");
  world.piSettings("models.json", ({ providers }) => providers.scripted.models.pop());
  expect(await say("once more")).toMatchObject({ model: "scripted", status: "idle" });
  expect((await world.awb("show", session)).stdout).toContain("scripted/scripted in place of scripted/second");
});

test("rewinding only files keeps the conversation, and tells the agent once", async () => {
  const world = await createWorld();
  const id = await world.turn([write("a.txt", "1\n")]);
  await rewind(world, id, 1, "--files");
  expect(world.tree()).toEqual({});
  await world.turn([], "--session", id);
  await world.turn([], "--session", id);
  expect(world.modelSaw()).toContain("play:turn-1");
  expect(world.modelSaw().match(/took back your changes.*a\.txt/g)).toHaveLength(1);
});

test("turns that ran in pi's own terminal rewind as conversation, and their files are said to be unknown", async () => {
  const world = await createWorld({ pi: "real" });
  const { id } = savePiSession(world, 3);
  await world.awb("ls");
  expect((await rewind(world, id, 2)).summary.join("\n")).toContain("outside the workbench or this session (2, 3)");
  await world.turn([], "--session", id);
  expect(world.modelSaw()).toContain("Fix case 0");
  expect(world.modelSaw()).not.toContain("Fix case 1");
});

test("a running turn is not rewound, and an aborted command's changes are known", async () => {
  const world = await createWorld();
  const { id } = await world.pausedCommand("touch half");
  expect((await rewind(world, id, 1)).error).toContain("A turn is running");
  await world.awb("abort", id);
  expect(await world.changed(id)).toEqual(["added half"]);
});

test("for any interleaving, rewind loses no line of the user's, and undo restores every byte @slow", async () => {
  const world = await createWorld();
  const client = await world.connect();
  const { id: session } = await client.call("sessions.create", { cwd: world.project });
  const change = fc.record({
    by: fc.constantFrom("user", "user", "edit", "shell"),
    file: fc.constantFrom("a", "b"),
    how: fc.constantFrom("insert", "insert", "replace", "replace", "delete", "remove file"),
    at: fc.nat(),
  });
  let [count, rewoundFiles] = [0, 0];

  async function agentDoes(step) {
    world.script(`s${count}`, [step]);
    const { turns } = await client.call("sessions.prompt", {
      session,
      text: `play:s${count}`,
      allow: ["write", "shell"],
      launch: world.launch,
    });
    await client.until(async () => (await client.call("sessions.get", { session })).status === "idle");
    return turns;
  }
  const textOf = (name) => world.tree()[name] && world.read(name);

  async function make({ by, file, how, at }) {
    const old = textOf(file) ?? "";
    const lines = old.match(/.*\r?\n/g) ?? [];
    const added = how === "delete" ? [] : [`${by} ${++count}${file === "a" ? "\r\n" : "\n"}`];
    const text = lines.toSpliced(at % (lines.length + 1), how === "insert" ? 0 : 1, ...added).join("");
    const command = how === "remove file" ? `rm -f ${file}` : `printf %s '${text}' > ${file}`;
    if (by === "user") return void (await world.sh(command));
    return agentDoes(by === "edit" && old && how !== "remove file" ? edit(file, old, text) : bash(command));
  }

  await fc.assert(
    fc.asyncProperty(fc.array(change, { minLength: 3, maxLength: 7 }), fc.nat(), async (changes, pick) => {
      for (const name of ["a", "b"])
        world.write(name, numbered(6).replaceAll(";", ` of user ${++count}${name === "a" ? "\r" : ""}`));
      const turns = [];
      for (const each of [{ by: "shell", file: "a", how: "replace", at: 2 }, ...changes]) turns.push(await make(each));
      const choices = turns.filter(Boolean);
      const before = world.tree();

      const plan = await client.call("rewind.to", {
        session,
        turn: choices[pick % choices.length],
        conversation: false,
        apply: true,
      });
      for (const [name, content] of Object.entries(before)) {
        for (const line of content.slice(7).match(/.*user.*\r?\n/g) ?? []) expect(textOf(name)).toContain(line);
      }
      rewoundFiles += plan.files.length;
      if (plan.files.length > 0) await client.call("rewind.undo", { session, apply: true });
      expect(world.tree()).toEqual(before);
    }),
    { seed: 6, numRuns: 25, endOnFailure: true },
  );
  expect(rewoundFiles).toBeGreaterThan(15);
});

test("what the agent read in a rewound turn does not entitle it to write the whole file", async () => {
  const world = await createWorld();
  world.write("a.txt", "one\n");
  const id = await world.turn([read("a.txt")]);
  world.write("a.txt", "one\nmine\n");
  await world.turn([read("a.txt")], "--session", id);
  await world.awb("rewind", id, "--turn", "2", "--yes");
  await world.turn([write("a.txt", "ONE\n")], "--session", id);
  expect(world.read("a.txt")).toBe("one\nmine\n");
});

const REPOSITORY = "git init -q; git add -A; git commit -qm first";

test("diff and rewind have both turns when the user stashed the first during the second", async () => {
  const world = await createWorld();
  world.write("a.txt", numbered(20));
  await world.sh(REPOSITORY);
  const id = await world.turn([edit("a.txt", "line 2;", "first")]);
  await world.sh("git stash -q");
  await world.turn([edit("a.txt", "line 18;", "second")], "--session", id);
  await world.sh("git add -A; git stash pop -q");
  expect((await world.awb("diff", id)).stdout.match(/^\+\w+/gm)).toEqual(["+first", "+second"]);
  await world.rewindFiles(id);
  expect(world.read("a.txt")).toBe(numbered(20));
});

test("changes that are on another branch are named as absent, and are rewound once they are back", async () => {
  const world = await createWorld();
  world.write("a.txt", numbered(9));
  await world.sh(`${REPOSITORY}; git checkout -qb work`);
  const id = await world.turn([edit("a.txt", "line 2;", "two")]);
  await world.sh("git commit -qam work; git checkout -q -; echo other >> a.txt");
  expect((await world.rewindFiles(id)).summary.join("\n")).toMatch(/another branch:\n {2}a\.txt/);
  expect(world.read("a.txt")).toBe(`${numbered(9)}other\n`);
  await world.sh("git checkout -qf work");
  await world.rewindFiles(id);
  expect(world.read("a.txt")).toBe(numbered(9));
});

test("the user's lines stay the user's when the agent stashes and pops them", async () => {
  const world = await createWorld();
  world.write("a.txt", numbered(2));
  await world.sh(`${REPOSITORY}; git config user.name t; git config user.email t@example.com; echo mine >> a.txt`);
  const id = await world.turn([bash("git stash -q"), bash("git stash pop -q; echo theirs >> a.txt")]);
  expect([await world.json("blame", "a.txt:3"), await world.json("blame", "a.txt:4")]).toMatchObject([
    null,
    { session: id },
  ]);
  await world.rewindFiles(id);
  expect(world.read("a.txt")).toBe(`${numbered(2)}mine\n`);
});

test("the user's edits of a renamed file go back with it to the old name", async () => {
  const world = await createWorld();
  world.write("old/a.txt", numbered(9));
  const id = await world.turn([bash("mv old/a.txt old/b.txt; sed -i 's/line 1;/one/' old/b.txt"), bash("mv old new")]);
  await world.sh("sed -i 5d new/b.txt");
  const edited = world.tree();
  expect([await world.json("blame", "new/b.txt:1"), await world.json("blame", "new/b.txt:2")]).toMatchObject([
    { session: id },
    null,
  ]);
  await world.rewindFiles(id);
  expect([Object.keys(world.tree()), world.read("old/a.txt")]).toEqual([
    ["old", "old/a.txt"],
    numbered(9).replace("line 5;\n", ""),
  ]);
  await undo(world, id);
  expect(world.tree()).toEqual(edited);
});

test("a file that the user has renamed is rewound under its new name, and a look-alike is not", async () => {
  const world = await createWorld();
  for (const name of ["a.txt", "gone.txt"]) world.write(name, numbered(20).replaceAll(";", name));
  world.write("twin.txt", numbered(20).replaceAll(";", "gone.txt").replace("line 2g", "twog"));
  await world.sh(REPOSITORY);
  const id = await world.turn([bash("sed -i '2s/line 2/two/' a.txt gone.txt")]);
  await world.sh("git mv a.txt b.txt; rm gone.txt; echo mine | tee -a b.txt twin.txt");
  expect(await world.rewindFiles(id)).toMatchObject({ files: [{ path: "b.txt" }], conflicts: [{ path: "gone.txt" }] });
  expect(world.read("b.txt")).toBe(`${numbered(20).replaceAll(";", "a.txt")}mine\n`);
});

test("awb revert takes back files and folders, all or none, and can be undone", async () => {
  const world = await createWorld();
  await world.sh("mkdir d; echo 1 | tee a b d/c moved");
  const id = await world.turn([bash("echo 2 | tee a b d/c d/new; mv moved there")]);
  await world.sh("echo mine > b");
  const before = world.tree();
  expect(await world.awb("revert", id, "a", "b")).toMatchObject({
    code: 1,
    stdout: expect.stringContaining("b: the same lines"),
  });
  expect(await world.awb("revert", id, "a", "typo")).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("no change to typo"),
  });
  expect(world.tree()).toEqual(before);

  expect(await world.json("revert", id, "a", "d", "there")).toMatchObject({ applied: true, conflicts: [] });
  expect([await world.sh("cat a d/* moved"), await world.changed(id)]).toEqual(["1\n1\n1\n", ["modified b"]]);
  await undo(world, id);
  expect(world.tree()).toEqual(before);
});

test("the agent is told of a rewind again when the prompt that carried the news failed", async () => {
  const world = await createWorld({ pi: "real" });
  const id = await world.turn([write("a.txt", "1\n")]);
  await world.rewindFiles(id);
  world.script("fails", [{ status: 400 }]);
  expect((await world.awb("run", "play:fails", "--session", id)).code).toBe(1);
  await world.turn([], "--session", id);
  expect(world.modelSaw()).toMatch(/play:turn-2[\s\S]*took back your changes/);
});

test("40 one-line edits of a 1 MB file add under 2 MB to the state folder @slow", async () => {
  const world = await createWorld();
  world.write("big.txt", numbered(90_000));
  const id = await world.turn([]);
  // A daemon that stops moves its write-ahead log, whose file has a fixed size, into the store.
  async function used() {
    await world.awb("kill-server");
    return Number.parseInt(await world.sh(`du -sk ${world.state}`), 10) * 1024;
  }
  const before = await used();
  // Each command is a change of its own, and pi's edit tool would take a minute over this file.
  const edits = Array.from({ length: 40 }, (_, n) => bash(`sed -i '${2000 * n + 1}s/line/edited/' big.txt`).tools[0]);
  await world.turn([{ tools: edits }], "--session", id);
  expect((await used()) - before).toBeLessThan(2_000_000);
  expect((await world.json("diff", id)).files).toMatchObject([{ added: 40, removed: 40 }]);
  await world.rewindFiles(id);
  expect(world.read("big.txt") === numbered(90_000)).toBe(true);
});
