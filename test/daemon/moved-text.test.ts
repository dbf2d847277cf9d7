// A rewind of one path must not take text away from another: from a hard link, or from where the text was moved to.
import { statSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { bash, edit, numbered } from "../support/steps.ts";
import { createWorld } from "../support/world.ts";

describe.each([
  ["observed", ""],
  ["inferred", " @slow"],
])("with %s changes%s", (method) => {
  async function createProject() {
    const world = await createWorld();
    world.config(JSON.stringify({ sandbox: { enabled: false }, recording: { observe: method === "observed" } }));
    for (const name of ["top", "lib/a", "shared/a"]) world.write(name, numbered(6).replaceAll("line", name));
    return world;
  }

  test("a name that the agent linked to another file is parted from it, and older links stay", async () => {
    const world = await createProject();
    await world.sh("echo stored > ../stored; echo both > first; ln first twin; echo own > edited; ln edited ../edited");
    const before = world.tree();
    const id = await world.turn([
      bash("ln -f shared/a lib/a; echo more >> lib/a; rm top; ln $(echo ../stored) top; echo more >> twin"),
      edit("edited", "own", "changed"),
    ]);
    expect(await world.rewindFiles(id)).toMatchObject({ conflicts: [] });
    expect(world.tree()).toEqual(before);
    expect([world.read("../stored"), world.read("../edited")]).toEqual(["stored\n", "own\n"]);
    expect(statSync(join(world.project, "twin")).nlink).toBe(2);
  });

  test.each([
    ["moves the file over another", "mv lib/a shared/a"],
    ["copies its folder and removes the old one", "cp -a lib new; rm -r lib"],
    ["moves it and adds to it", "cat lib/a > new; echo more >> new; rm lib/a"],
    ["moves it along with a second file", "mv top shared/a; mv lib/a top"],
  ])("the user's line is kept when it has a conflict, and the agent then %s", async (_, move) => {
    const world = await createProject();
    const id = await world.turn([edit("lib/a", "lib/a 2;", "agent")]);
    await world.sh("sed -i s/agent/mine/ lib/a");
    await world.turn([bash(move)], "--session", id);
    expect((await world.rewindFiles(id)).conflicts).not.toEqual([]);
    expect(await world.sh("grep -rh -e mine -e 'top 1' . | sort")).toBe("mine\ntop 1;\n");
  });

  test("a copied folder stays if its files cannot return, and other files still go back", async () => {
    const world = await createProject();
    const before = world.read("top");
    const id = await world.turn([bash("cp -a lib new; rm -r lib; echo more >> top")]);
    await world.sh("ln -s new lib");
    const { conflicts } = await world.rewindFiles(id);
    expect(conflicts.map(({ path }) => path).sort()).toEqual(["lib/a", "new/a"]);
    expect([world.read("new/a"), world.read("top")]).toEqual([before.replaceAll("top", "lib/a"), before]);
  });
});
