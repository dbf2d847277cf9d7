// A folder that an agent replaces with a symbolic link, or the other way round. The files that the link leads to then
// have the old paths too, and must not be taken for the old files.
import { describe, expect, test } from "vitest";
import { bash } from "../support/steps.ts";
import { createWorld } from "../support/world.ts";

const SETUP = `git init -q; mkdir -p lib/deep shared/deep; ln -s shared alias
  for name in lib/a lib/deep/b shared/a shared/deep/b; do echo "text of $name" > $name; done; git add .; git commit -qm all`;

// One process makes each change, so that no copy is taken between its two halves.
const CHANGES = [
  ["moved, with a link left behind", 'fs.renameSync("lib", "moved"); fs.symlinkSync("moved", "lib")'],
  ["replaced with a link to a similar one", 'fs.rmSync("lib", { recursive: true }); fs.symlinkSync("shared", "lib")'],
  ["made in place of a link", 'fs.unlinkSync("alias"); fs.cpSync("lib", "alias", { recursive: true })'],
];

const filesOf = (world) =>
  Object.fromEntries(Object.entries(world.tree()).filter(([name]) => !name.startsWith(".git")));

describe.each(["observed", "inferred"])("with %s changes", (method) => {
  test.each(CHANGES)("a folder %s is rewound, and the rewind is undone", async (_, script) => {
    const world = await createWorld();
    if (method === "inferred") world.infer();
    await world.sh(SETUP);
    const before = filesOf(world);
    const id = await world.turn([bash(`node -e '${script}'`)]);
    const after = filesOf(world);
    expect(after).not.toEqual(before);
    expect((await world.changed(id)).filter((row) => row.includes("shared"))).toEqual([]);

    expect(await world.rewindFiles(id)).toMatchObject({ conflicts: [] });
    expect(filesOf(world)).toEqual(before);
    expect(await world.json("rewind", id, "--undo", "--yes")).toMatchObject({ conflicts: [] });
    expect(filesOf(world)).toEqual(after);
  });
});

test.each(CHANGES)("a folder %s in a worktree is merged, and the merge is undone @slow", async (_, script) => {
  const world = await createWorld();
  await world.sh(SETUP);
  const before = filesOf(world);
  const id = await world.turn([bash(`node -e '${script}'`)], "--worktree");
  expect(await world.json("merge", id, "--yes")).toMatchObject({ conflicts: [] });
  const merged = filesOf(world);
  expect(await world.json("rewind", id, "--undo", "--yes")).toMatchObject({ conflicts: [] });
  expect(filesOf(world)).toEqual(before);
  await world.exec("node", ["-e", script]);
  expect(merged).toEqual(filesOf(world));
});

test.each(CHANGES)("a folder %s is committed @slow", async (_, script) => {
  const world = await createWorld();
  await world.sh(`${SETUP}; git config user.name t; git config user.email t@example.com`);
  const id = await world.turn([bash("echo new > lib/new"), bash(`node -e '${script}'`)]);
  expect(await world.awb("commit", id, "--message", "Link")).toMatchObject({ code: 0, stderr: "" });
  expect(await world.sh("git status --short; git log --format=%s")).toBe("Link\nall\n");
});

test("a revert takes a path as the session changed it, and follows a link only where it did not", async () => {
  const world = await createWorld();
  await world.sh(SETUP);
  const before = filesOf(world);
  const id = await world.turn([bash("echo more >> shared/a; rm -r lib; ln -s shared lib")]);
  await world.json("revert", id, "lib");
  expect(await world.changed(id)).toEqual(["modified shared/a"]);
  await world.json("revert", id, "alias/a");
  expect(filesOf(world)).toEqual(before);
});

test("a rewind writes nothing through a link that the user has put in a folder's place", async () => {
  const world = await createWorld();
  await world.sh(SETUP);
  const id = await world.turn([bash("rm -r lib")]);
  await world.sh("ln -s shared lib; rm shared/deep/b");
  const before = filesOf(world);
  const reason = `${world.project}/lib is not a folder`;
  const { conflicts } = await world.rewindFiles(id);
  expect(new Set(conflicts)).toEqual(new Set(["lib/a", "lib/deep/b"].map((path) => ({ path, reason }))));
  expect(filesOf(world)).toEqual(before);
});
