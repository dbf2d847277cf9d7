import { existsSync, readFileSync } from "node:fs";
import { join, relative } from "node:path";
import { expect, test } from "vitest";
import { openReview } from "../support/review.ts";
import { bash, edit, numbered } from "../support/steps.ts";
import { createWorld } from "../support/world.ts";

const COMMIT = "git add -A; git commit -qm more";

async function createProject() {
  const world = await createWorld();
  const hunks = async (...args) =>
    (await world.json("hunks", ...args)).hunks.map(({ path, line, added, removed, note }) =>
      [`${relative(world.project, path)}:${line} +${added} -${removed}`, note ?? []].flat().join(" "),
    );
  return { world, hunks };
}

test("hunks are kept, reverted, undone and committed, through restarts, stashes and rewinds", async () => {
  const { world, hunks } = await createProject();
  world.write("a.txt", numbered(12));
  world.write(".gitignore", "built\n");
  await world.sh(`git init -q; ${COMMIT}; sed -i '12a mine' a.txt`);
  const one = await world.turn([edit("a.txt", "line 2;", "two"), bash("sed -i '/line 5;/d' a.txt; echo x > built")]);
  const two = await world.turn([bash("sed -i 's/line 8;/eight\\nmore/' a.txt")]);
  const { id: asked } = await world.propose([edit("a.txt", "line 11;", "accepted")]);
  await world.answer(asked);
  const client = await world.connect();
  await client.call("sessions.prompt", {
    session: asked,
    launch: world.launch,
    kind: "shell",
    text: "!sed -i 's/line 12;/typed/' a.txt",
  });
  await world.awb("wait", asked);
  expect(world.read("a.txt")).toContain("accepted\ntyped");
  const all = ["a.txt:2 +1 -1", "a.txt:5 +0 -1", "a.txt:7 +2 -1"];
  expect(await hunks()).toEqual(all);
  expect((await world.awb("hunks")).stdout).toMatch(new RegExp(`a.txt:7 +\\+2 -1 +${two.slice(0, 8)}.* eight`));

  await world.sh("git stash -q");
  expect(await hunks()).toEqual([]);
  await world.sh("git stash pop -q");
  await world.rewindFiles(two);
  expect(await hunks()).toEqual(all.slice(0, 2));
  await world.awb("rewind", two, "--undo", "--yes");

  expect((await world.awb("hunks", "a.txt:2", "--keep")).stdout).toBe("Kept 1 hunk in a.txt.\n");
  const kept = world.read("a.txt");
  expect((await world.awb("hunks", "a.txt:4", "a.txt:8-8", "--revert")).stdout).toBe(
    "Reverted part of 2 hunks in a.txt.\n",
  );
  expect(world.read("a.txt")).toBe(kept.replace("line 6;", "line 5;\nline 6;").replace("more\n", ""));
  expect((await world.awb("diff", one)).stdout).not.toContain("-line 5;");
  await world.killDaemon();
  expect(await hunks()).toEqual(["a.txt:8 +1 -1"]);
  await world.awb("hunks", "a.txt:8", "--comment", "Why eight?");
  await world.awb("wait", two);
  expect(world.modelSaw()).toMatch(
    /a\.txt:8[\s\S]*\+eight[\s\S]*Why eight\?[\s\S]*reverted this change of yours[\s\S]*\+more/,
  );

  await world.awb("hunks", "--undo");
  expect(world.read("a.txt")).toBe(kept);
  await world.awb("hunks", "--undo");
  expect(await hunks()).toEqual(all);
  for (const [args, code, message] of [
    [["--undo"], 1, "no keep or revert to undo"],
    [["a.txt:1", "--revert"], 1, "no unreviewed hunk there"],
    [["--keep"], 2, "Name a place"],
  ])
    expect(await world.awb("hunks", ...args)).toMatchObject({ code, stderr: expect.stringContaining(message) });

  // A commit is noticed unasked, and settles only the hunks that it has.
  const listener = await world.connect();
  await world.sh(
    "git show HEAD:a.txt | sed 's/line 2;/two/' | git hash-object -w --stdin | xargs -I@ git update-index --cacheinfo 100644,@,a.txt; git commit -qm part",
  );
  await listener.until(() => listener.heard("hunks.changed").length > 0);
  expect(await hunks()).toEqual(all.slice(1));
  await world.sh(COMMIT);
  expect(await hunks()).toEqual([]);
  await world.sh("git reset -q HEAD~1");
  expect(await hunks()).toEqual([]);

  // Throwing the user's work away makes the file agree with HEAD, and yet is no commit.
  const mine = world.read("a.txt");
  await world.turn([bash("git show HEAD:a.txt > a.txt")]);
  expect((await hunks()).length).toBe(3);
  await world.awb("hunks", ".", "--revert");
  expect(world.read("a.txt")).toBe(mine);
});

test("the review shows only what is unreviewed, with new, deleted, renamed and binary files, and reverts them exactly @slow", async () => {
  const { world, hunks } = await createProject();
  world.write("a.txt", `\uFEFF${numbered(9).replaceAll("\n", "\r\n")}`);
  await world.sh(
    "seq 9 > old; mkdir -m 700 private; echo secret > private/gone; chmod 600 private/gone; printf 'a\\0' > bin; echo true > run",
  );
  const tree = world.tree();
  const one = await world.turn([
    bash(
      "mkdir sub; echo new > 'sub/n e:1'; rm -r private; mv old moved; printf 'b\\0' > bin; chmod +x run; ln -s run link",
    ),
    bash("sed -i s/5/five/ moved; sed -i 's/line 2;/two/' a.txt"),
  ]);
  const two = await world.turn([edit("a.txt", "line 8;", "eight")]);
  const all = await hunks();
  expect(all).toEqual([
    "a.txt:2 +1 -1",
    "a.txt:8 +1 -1",
    "bin:1 +0 -0 not text",
    "link:1 +0 -0 new file",
    "moved:1 +0 -0 renamed from old",
    "moved:5 +1 -1",
    "private/gone:1 +0 -1 deleted",
    "run:1 +0 -0 made executable",
    "sub/n e:1:1 +1 -0 new file",
  ]);
  expect((await world.awb("hunks", "moved:1", "--revert")).stderr).toContain("Keep or revert those first");
  const changed = world.tree();
  await world.awb("hunks", ".", "--revert");
  expect([world.tree(), await hunks()]).toEqual([tree, []]);
  await world.awb("hunks", "--undo");
  expect([world.tree(), await hunks()]).toEqual([changed, all]);

  const review = await openReview(world, ["unreviewed"]);
  expect(review.files()).toEqual([
    "modified a.txt",
    "modified bin",
    "added link",
    "renamed moved",
    "deleted private/gone",
    "modified run",
    "added sub/n e:1",
  ]);
  for (const first of [2, 8]) await review.call("comment", { path: "a.txt", first, text: `On ${first}` });
  expect(await review.call("promptAuthors")).toEqual([
    { session: one, text: expect.stringMatching(/1 review comment[\s\S]*On 2/) },
    { session: two, text: expect.stringMatching(/1 review comment[\s\S]*On 8/) },
  ]);
  await review.call("revert", await review.lineHunk({ path: "a.txt" }, 8));
  await review.call("keep", await review.lineHunk({ path: "a.txt" }, 2));
  await review.until(({ files }) => files.length === 6);
  await review.call("keepFiles", { files: review.state().files });
  await review.until(({ files }) => files.length === 0);

  await world.turn([edit("a.txt", "two", "second round")], "--session", one);
  await review.until(({ files }) => files.length === 1);
  const { before, after, hunks: ranges } = await review.call("file", { path: "a.txt" });
  expect([before, after]).toEqual(["two", "second round"].map((text) => numbered(9).replace("line 2;", text)));
  expect(ranges).toEqual([{ before: { start: 2, count: 1 }, after: { start: 2, count: 1 } }]);
  expect(await review.call("undo")).toBe("Undid the keep in 6 files.");
  expect((await hunks()).length).toBe(8);
});

test("an uncertain hunk needs --force, and a worktree's unreviewed files stay so when they are merged", async () => {
  const { world, hunks } = await createProject();
  for (const name of ["a.txt", "b.txt"]) world.write(name, "one\n");
  await world.sh(`git init -q; ${COMMIT}`);
  const { release } = await world.pausedCommand("exec 3>> shared; echo agent >&3", "echo again >&3");
  await world.sh("echo mine >> shared");
  await release();
  expect((await world.awb("hunks", "shared", "--revert")).stderr).toContain("uncertain who wrote it");
  expect(world.read("shared")).toContain("mine");
  await world.awb("hunks", "shared", "--revert", "--force");
  expect(existsSync(join(world.project, "shared"))).toBe(false);

  const id = await world.turn([bash("echo two | tee -a a.txt b.txt")], "--worktree");
  const { path } = (await world.json("show", id)).worktree;
  expect(await hunks()).toEqual([]);
  await world.awb("hunks", join(path, "a.txt"), "--keep");
  await world.awb("merge", id);
  expect(await hunks()).toEqual(["b.txt:2 +1 -0"]);
  await world.awb("hunks", "b.txt", "--revert");
  expect([world.read("b.txt"), readFileSync(join(path, "b.txt"), "utf8")]).toEqual(["one\n", "one\ntwo\n"]);
  expect(await world.changed(id)).toEqual(["modified a.txt", "modified b.txt"]);
});
