import { join } from "node:path";
import { expect, test } from "vitest";
import { heldHook } from "../support/git-hook.ts";
import { openReview } from "../support/review.ts";
import { edit, numbered, tool } from "../support/steps.ts";
import { createWorld } from "../support/world.ts";

const INIT = "git init -q; git config user.name t; git config user.email t@example.com";

test("comments on an older version reach the model with today's line numbers, or a note that they are old", async () => {
  const world = await createWorld();
  for (const name of ["a.txt", "b.txt"]) world.write(name, numbered(20));
  const id = await world.turn([edit("a.txt", "line 10;", "ten"), edit("b.txt", "line 10;", "ten")]);
  const review = await openReview(world, ["session", id, "1"]);
  await review.call("comment", { path: "a.txt", first: 10, last: 11, text: "moved" });
  await review.call("comment", { path: "a.txt", first: 15, text: "rewritten" });
  await review.call("comment", { path: "a.txt", side: "before", first: 10, text: "old side" });
  await review.call("comment", { path: "b.txt", first: 10, text: "deleted" });
  world.write("a.txt", `x\ny\nz\n${world.read("a.txt").replace("line 15;", "fifteen")}`);
  await world.sh("rm b.txt");

  const prompt = await review.call("prompt", { session: id });
  expect(prompt.match(/(?<=^\[\w+\] ).*/gm)).toEqual([
    "a.txt:13-14",
    "a.txt:10, in the old version",
    "a.txt:18, these lines have changed since",
    "b.txt:10, numbered as in the reviewed version, since these lines are not on disk",
  ]);
  expect(review.state().comments[0]).toMatchObject({ first: 10, outdated: false });
  await world.turn([tool("nvim_get_review_diff")], "--session", id);
  expect(world.modelSaw()).toContain("a.txt:13-14 (by the user, open): moved");
});

test("staging and committing run one at a time, a repeated commit is one commit, and a hook's output is whole @slow", async () => {
  const world = await createWorld();
  await world.sh(`${INIT}; mkdir folder; echo x > folder/x; echo x > file; git add .; git commit -qm one
    rm -r folder file; ln -s elsewhere folder; mkdir file; echo x > file/x; for n in $(seq 40); do echo $n > f$n; done`);
  const hook = heldHook(world);
  const [working, staged] = [await openReview(world), await openReview(world, ["staged"])];
  await working.call("stage", { path: "f1" });

  const first = Promise.allSettled([1, 2].map(() => working.call("commit", { message: "Refused" })));
  await hook.started();
  await hook.release("echo error: first; seq 3000; exit 1");
  const printed = `error: first\n${Array.from({ length: 3000 }, (_, n) => n + 1).join("\n")}`;
  for (const { reason } of await first) expect(reason.message).toBe(`git commit failed: \n${printed}`);
  await staged.until(({ commit }) => commit?.status === "failed" && commit.output === printed);

  const unstaged = () => working.state().files.filter((file) => !file.staged);
  const outdated = unstaged().map((file) => (file.path === "f9" ? { ...file, stamp: "old" } : file));
  await expect(working.call("stageFiles", { files: outdated })).rejects.toThrow("f9 has changed again");
  expect(await world.sh("git diff --cached --name-only")).toBe("f1\n");

  const staging = working.call("stageFiles", { files: unstaged() });
  const commits = Promise.all([1, 2].map(() => working.call("commit", { message: "All" })));
  await Promise.all([staging, hook.started()]);
  world.write("late", "late\n");
  await working.until(({ files, commit }) => commit.status === "running" && files.some(({ path }) => path === "late"));
  const late = working.call("stage", { path: "late" });
  await working.call("comment", { path: "late", first: 1, text: "Comments do not wait for the hook" });
  await hook.release("echo a warning");
  const [one, other] = await commits;
  await late;
  expect([one, working.state().commit]).toMatchObject([other, { status: "made", output: "a warning" }]);
  expect(await world.sh("git log --format=%s; git status --short")).toBe("All\none\nA  late\n");

  world.write("later", "later\n");
  await working.until(({ files }) => files.some(({ path }) => path === "later"));
  async function commitUnderEndlessHook(message) {
    world.config('{ "git": { "max_minutes": 0.05 } }');
    const result = working.call("commit", { message }).catch((error) => error.message);
    await hook.started();
    world.config("{}");
    return { result };
  }
  const refused = await commitUnderEndlessHook("Never");
  await working.call("stage", { path: "later" });
  expect(await refused.result).toContain("stopped after 0.05 minutes (git.max_minutes)");
  await world.sh("mv .git/hooks/pre-commit .git/hooks/post-commit");
  expect(await (await commitUnderEndlessHook("Made")).result).toMatch(/^\w+ Made/);
  expect(await world.sh("git status --short")).toBe("");
  expect(await world.sh("ps -Awwo args=")).not.toContain(`${world.root}/hook-gate`);
});

test("a discard or revert is undone from any source, the latest first", async () => {
  const world = await createWorld();
  const library = join(world.root, "library");
  for (const name of ["agent.txt", "mine.txt", `${library}/lib.txt`]) world.write(name, "old\n");
  for (const folder of [world.project, library]) await world.sh(`${INIT}; git add .; git commit -qm one`, folder);
  const id = await world.turn([edit("agent.txt", "old", "new")], "--root", library);
  for (const name of ["mine.txt", `${library}/lib.txt`]) world.write(name, "new\n");
  const texts = () => ["agent.txt", "mine.txt", `${library}/lib.txt`].map((name) => world.read(name).trim()).join();
  const [session, working] = [await openReview(world, ["session", id]), await openReview(world)];

  await working.call("revert", { path: "mine.txt" });
  await session.call("revert", { path: "agent.txt" });
  await (await openReview(world, [], library)).call("revert", { path: "lib.txt" });
  expect(await session.call("undo")).toBe(`Undid the discard in ${library}/lib.txt.`);
  expect([texts(), await session.call("nextUndo")]).toEqual(["old,old,new", "rewind"]);
  await working.call("undo");
  expect([texts(), await session.call("nextUndo")]).toEqual(["new,old,new", "discard"]);
  await (await openReview(world, ["commit"])).call("undo");
  expect(texts()).toBe("new,new,new");

  // A revert that was undone elsewhere is passed over, and one that cannot be undone does not block older discards.
  await working.call("revert", { path: "mine.txt" });
  await session.call("revert", { path: "agent.txt" });
  await world.awb("rewind", id, "--undo", "--yes");
  await session.call("revert", { path: "agent.txt" });
  world.write("agent.txt", "edited\n");
  expect(await working.call("undo")).toMatch(/^agent\.txt stays as it is: .*awb rewind .* --undo/);
  await working.call("undo");
  expect(texts()).toBe("edited,new,new");
  await expect(working.call("undo")).rejects.toThrow("no discard");
});
