import { renameSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { AWB, put } from "../support/scratch.ts";
import { bash, edit, read, write } from "../support/steps.ts";
import { createWorld } from "../support/world.ts";

async function withLibrary(options = {}) {
  const world = await createWorld(options);
  const lib = join(world.root, "lib");
  put(join(lib, "a.txt"), "old\n");
  put(join(lib, "b.txt"), "gone\n");
  return { world, lib };
}

test("a secondary root is read and written like the primary, and its changes are in the diff and the rewind @slow", async () => {
  const { world, lib } = await withLibrary({ pi: "real" });
  const before = world.tree(lib);
  const steps = [
    read(join(lib, "a.txt")),
    edit("../lib/a.txt", "old", "new"),
    bash(`rm ${lib}/b.txt; echo x > own.txt`),
  ];
  const id = await world.turn(steps, "--root", lib);
  expect(world.modelSaw()).toContain(`absolute paths for them:\n${lib}`);
  expect(await world.changed(id)).toEqual(["modified ../lib/a.txt", "deleted ../lib/b.txt", "added own.txt"]);
  expect(await world.awb("diff", id)).toMatchObject({
    stdout: expect.not.stringContaining("a.txt"),
    stderr: expect.stringContaining("--root"),
  });
  await world.sh(`$AWB diff ${id} --root . | git apply -R --check`, lib);
  expect((await world.awb("rewind", id, "--turn", "1", "--yes")).code).toBe(0);
  expect([world.tree(lib), world.tree()]).toEqual([before, {}]);
});

test("changing roots revokes grants and the preset; the primary locks once there is history", async () => {
  const { world, lib } = await withLibrary();
  await world.awb("grant", "touch *");
  const { id } = await world.propose([bash("touch a"), bash("mkdir -p b")], "--preset", "accept-edits");
  expect((await world.awb("roots", id, "--add", lib)).stderr).toContain("A turn is running");
  await world.answer(id, "approve", "--for-session");
  expect(await world.json("grants", "--session", id)).toHaveLength(2);

  expect(await world.json("roots", id, "--add", lib)).toMatchObject({ preset: "ask" });
  expect(await world.json("grants", "--session", id)).toEqual([]);
  expect((await world.propose([bash("touch a")], "--session", id)).request.detail).toBe("touch a");
  await world.answer(id);
  expect((await world.awb("roots", id, "--primary", lib)).stderr).toContain("locked");
  expect((await world.awb("roots", id, "--remove", ".")).stderr).toContain("cannot be removed");
  await world.awb("roots", id, "--remove", lib);
  expect((await world.propose([read("../lib/a.txt")], "--session", id)).request.kind).toBe("read");

  const client = await world.connect();
  const fresh = await client.call("sessions.create", { cwd: world.project });
  expect(await world.json("roots", fresh.id, "--primary", lib)).toMatchObject({ cwd: lib });
});

test("roots that vanish stay listed; once relocated, the conversation goes on and still rewinds @slow", async () => {
  const { world, lib } = await withLibrary({ pi: "real" });
  const id = await world.turn([{ text: "The first answer" }], "--root", lib);
  await world.turn([write("own.txt", "x\n"), edit("../lib/a.txt", "old", "new")], "--session", id);
  const [project, library] = [`${world.project}-with-a-longer-name`, `${lib}2`];
  renameSync(world.project, project);
  renameSync(lib, library);
  const awb = (...args) => world.exec(AWB, args, { cwd: world.root });
  expect((await awb("roots", id)).stdout).toBe(
    `primary    ${world.project} (unavailable)\nsecondary  ${lib} (unavailable)\n`,
  );
  expect((await awb("run", "hello", "--session", id)).stderr).toContain("--relocate");
  expect((await awb("roots", id, "--relocate", project)).stderr).toContain("--from");
  await awb("roots", id, "--relocate", project, "--from", world.project);
  await awb("roots", id, "--relocate", library);

  world.script("where", [bash("pwd")]);
  expect((await awb("run", "play:where", "--session", id)).code).toBe(0);
  expect(world.modelSaw()).toMatch(new RegExp(`The first answer[\\s\\S]*${project}\n$`));
  for (const turn of ["3", "2"]) expect((await awb("rewind", id, "--turn", turn, "--yes")).code).toBe(0);
  expect([world.tree(project), world.read(join(library, "a.txt"))]).toEqual([{}, "old\n"]);
  await awb("run", "again", "--session", id);
  expect(world.modelSaw()).toMatch(/The first answer\nagain$/);
});

test("a fork has the conversation and the roots, but none of the session's grants @slow", async () => {
  const { world, lib } = await withLibrary({ pi: "real" });
  const { id } = await world.propose([bash("touch a"), { text: "The first answer" }], "--root", lib);
  await world.answer(id, "approve", "--for-session");
  const fork = await world.json("fork", id);
  expect(fork).toMatchObject({ turns: 1, roots: [{ path: world.project, primary: true }, { path: lib }] });
  await world.propose([bash("touch b")], "--session", fork.id);
  expect(world.modelSaw()).toContain("The first answer");
  expect(await world.json("ls")).toMatchObject([
    { id: fork.id, turns: 2 },
    { id, turns: 1 },
  ]);

  const moved = await world.json("fork", id, "--primary", lib);
  await world.turn([bash("pwd")], "--session", moved.id);
  expect((await world.outputs(moved.id)).at(-1)).toBe(`${lib}\n`);
});

test("a session with no project works in a folder of its own, and all else is outside", async () => {
  const world = await createWorld();
  const path = world.write("a.txt", "x\n");
  const { id, request } = await world.propose([bash("touch note"), read(path)], "--no-project", "--allow", "shell");
  expect(request.outside).toEqual([path]);
  await world.answer(id);
  expect(await world.json("roots", id)).toMatchObject({ roots: [] });
  expect(await world.changed(id)).toEqual(["added note"]);
});
