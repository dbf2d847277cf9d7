import { join } from "node:path";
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
  const world = await createWorld();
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

test("the model and thinking level that were chosen last outlast a rewind, while that model is offered", async () => {
  const world = await createWorld();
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

test("a conflict is named and left alone; ignored files are said, and never deleted", async () => {
  const world = await createWorld();
  await world.sh("git init -q; echo old > a.txt; echo .env > .gitignore; echo secret > .env");
  const id = await world.turn([
    bash("echo new > a.txt; echo made > b.txt; echo made > c.txt; echo more >> .env; rm .gitignore"),
  ]);
  await world.sh("echo mine > a.txt; echo mine >> b.txt");

  const { code, stdout } = await world.awb("rewind", id, "--turn", "1", "--yes");
  expect(stdout).toMatch(
    /left alone:\n {2}a\.txt: the same lines.*\n {2}b\.txt: .*\nNot captured, so not restored:\n {2}\.env: ignored.*\n.*outside the project/,
  );
  expect(code).toBe(1);
  expect(await world.sh("cat a.txt b.txt .env .gitignore; ls")).toBe(
    "mine\nmade\nmine\nsecret\nmore\n.env\na.txt\nb.txt\n",
  );
});

test("turns that ran in pi's own terminal rewind as conversation, and their files are said to be unknown", async () => {
  const world = await createWorld();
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

test("for any interleaving, rewind loses no line of the user's, and undo restores every byte", async () => {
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

test("a save that a command wipes out while it runs comes back", async () => {
  const world = await createWorld();
  await world.sh("echo base > a.txt; git init -q; git add -A; git commit -qm first");
  const client = await world.connect();
  const { id, release } = await world.pausedCommand("true", "git checkout -q .; git clean -fq");
  await world.sh("echo mine >> a.txt; echo mine > new.txt");
  for (const name of ["a.txt", "new.txt"])
    await client.call("editor.touched", { path: join(world.project, name), wrote: true });
  await release();
  expect(await world.changed(id)).toEqual(["modified a.txt", "deleted new.txt"]);
  await world.awb("rewind", id, "--turn", "1", "--yes");
  expect([world.read("a.txt"), world.read("new.txt")]).toEqual(["base\nmine\n", "mine\n"]);
});

test("a renamed file that cannot return to its old name is never deleted", async () => {
  const world = await createWorld();
  await world.sh("git init -q; echo .env > .gitignore; echo 1 > .env; echo 2 > taken; mkdir d; echo 3 > d/blocked");
  const id = await world.turn([bash("mv .env one; mv taken two; mv d/blocked three")]);
  await world.sh("echo shim > taken; rmdir d; touch d");
  const source = { kind: "session", session: id };
  const client = await world.connect();
  const review = await client.call("review.open", { source, cwd: world.project, launch: world.launch });
  const revert = client.call("review.revert", { review: review.id, path: "three" });
  await expect(revert).rejects.toThrow("Nothing was changed");
  const { code, stdout } = await world.awb("rewind", id, "--turn", "1", "--yes");
  expect(["one", "two", "three"].map((name) => world.read(name))).toEqual(["1\n", "2\n", "3\n"]);
  expect(stdout).toMatch(/two: it was renamed[\s\S]*one: moved here/);
  expect(code).toBe(1);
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
