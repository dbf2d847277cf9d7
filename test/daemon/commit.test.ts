import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { expect, test } from "vitest";
import { AWB } from "../support/scratch.ts";
import { bash, edit, numbered, write } from "../support/steps.ts";
import { createWorld } from "../support/world.ts";

const REPOSITORY = "git init -qb main; git config user.name t; git config user.email t@example.com";
const hook = (body) => `printf '#!/bin/sh\\n%s\\n' '${body}' > .git/hooks/pre-commit; chmod +x .git/hooks/pre-commit`;
const changedLines = async (world, args) =>
  (await world.sh(`git diff -U0 ${args} | grep '^[-+][^-+]' || true`)).trim().split("\n");
const files = (world) => Object.entries(world.tree()).filter(([name]) => !name.startsWith(".git"));

test("a commit has one session's lines from shared files, and the working tree and other staged lines stay", async () => {
  const world = await createWorld();
  world.write("a.txt", numbered(20));
  world.write("old.txt", numbered(9));
  await world.sh(`${REPOSITORY}; echo '*.log' > .gitignore; echo 1 | tee gone run.sh other; git add .; git commit -qm one
    sed -i 's/line 5;/staged/' a.txt; echo staged > other; git add .; sed -i 's/line 8;/unstaged/' a.txt old.txt`);
  const id = await world.turn([
    edit("a.txt", "line 2;", "of the session"),
    bash("rm gone; chmod +x run.sh; mv old.txt new.txt; ln -s a.txt link; printf '\\0' > ':odd \"é\"'; date > a.log"),
    edit("new.txt", "line 1;", "after the move"),
  ]);
  const other = await world.turn([
    edit("a.txt", "line 3;", "of another"),
    edit("a.txt", "unstaged", "over the user's"),
  ]);
  const before = files(world);

  const { commit } = await world.json("commit", id, "--message", "#1 Mine");
  expect(await world.sh("git log -1 --format='%H %s'")).toBe(`${commit} #1 Mine\n`);
  expect((await world.sh("git -c core.quotePath=false show --format= --summary")).trim().split("\n ")).toEqual([
    'create mode 100644 ":odd \\"é\\""',
    "delete mode 100644 gone",
    "create mode 120000 link",
    expect.stringContaining("rename old.txt => new.txt"),
    "mode change 100644 => 100755 run.sh",
  ]);
  expect(await changedLines(world, "HEAD~ HEAD -- '*.txt'")).toEqual([
    "-line 2;",
    "+of the session",
    "-line 1;",
    "+after the move",
  ]);
  expect(await changedLines(world, "--cached")).toEqual(["-line 5;", "+staged", "-1", "+staged"]);
  expect(await world.sh("git status --porcelain")).toBe("MM a.txt\n M new.txt\nM  other\n");
  expect(files(world)).toEqual(before);
  expect((await world.awb("commit", id, "-m", "Again")).stderr).toContain("no changes that are not committed");

  expect(await world.awb("commit", other, "-m", "Theirs")).toMatchObject({
    code: 1,
    stdout: expect.stringContaining("cannot separate a.txt:8: somebody else has changed the same lines"),
  });
  await world.sh("git rev-parse HEAD > .git/MERGE_HEAD");
  expect((await world.awb("commit", other, "-m", "Theirs")).stderr).toContain("A merge is in progress");
  expect(await world.sh("git rev-parse HEAD")).toBe(`${commit}\n`);
});

test("the first commit of a branch, line ends, a BOM and clean filters come out as git add would have them @slow", async () => {
  const world = await createWorld();
  await world.sh(`${REPOSITORY}; echo mine > mine; git add mine`);
  const id = await world.turn([write("first", "new\n")]);
  await world.json("commit", id, "-m", "First");
  expect(await world.sh("git ls-tree --name-only HEAD; git status --porcelain")).toBe("first\nA  mine\n");

  const crlf = (text) => text.replaceAll("\n", "\r\n");
  const texts = {
    crlf: crlf(`\uFEFF${numbered(5)}`),
    lf: numbered(5),
    kept: crlf(numbered(5)),
    secret: `key=7\n${numbered(5)}`,
  };
  for (const [name, text] of Object.entries(texts)) world.write(name, text);
  await world.sh(`git add kept; git config core.autocrlf true; git config filter.hide.clean 'sed s/key=.*/key=/'
    echo 'secret filter=hide' > .gitattributes; git add . 2>&1; git commit -qm two`);
  const names = Object.keys(texts);
  await world.turn([bash(`sed -i 's/line 2;/two/' ${names.join(" ")}`)], "--session", id);
  await world.sh(`sed -i 's/line 5;/mine/' ${names.join(" ")}`);
  await world.json("commit", id, "-m", "Second");
  const changed = numbered(5).replace("line 2;", "two");
  const blobs = await Promise.all(names.map((name) => world.sh(`git cat-file blob HEAD:${name}`)));
  expect(blobs).toEqual([`\uFEFF${changed}`, changed, crlf(changed), `key=\n${changed}`]);
});

test("hooks may refuse or reformat a commit but not add others' lines, and a kill during one loses nothing @slow", async () => {
  const world = await createWorld();
  world.write("a.txt", numbered(9));
  await world.sh(`${REPOSITORY}; git add .; git commit -qm one; echo mine >> a.txt; mkfifo ../gate ../done`);
  const id = await world.turn([edit("a.txt", "line 2;", "two"), write("b.txt", "lower\n")]);
  await world.sh("git add --intent-to-add b.txt");
  const state = () => world.sh("git rev-parse HEAD; git ls-files --stage; git status --porcelain; cat a.txt b.txt");
  const before = await state();

  for (const [body, complaint] of [
    ["git diff --cached --name-only; exit 1", "a.txt\nb.txt"],
    ["git add a.txt", "not this session's, in a.txt"],
  ]) {
    await world.sh(hook(body));
    expect(await world.awb("commit", id, "-m", "No")).toMatchObject({
      code: 1,
      stderr: expect.stringContaining(complaint),
    });
    expect(await state()).toBe(before);
  }

  await world.sh(`${hook("echo UPPER > b.txt; git add b.txt; echo formatted")}
    ssh-keygen -qt ed25519 -N '' -f ../key; git config gpg.format ssh; git config user.signingKey "$PWD/../key"; git config commit.gpgSign true`);
  expect(await world.json("commit", id, "-m", "Yes")).toMatchObject({ output: "formatted" });
  expect(await world.sh("git show HEAD:b.txt; git status --porcelain")).toBe("UPPER\n M a.txt\n");
  expect(await world.sh("git cat-file commit HEAD")).toContain("SSH SIGNATURE");

  await world.turn([edit("a.txt", "two", "line 2;"), bash("git stash -q"), bash("git stash pop -q")], "--session", id);
  await world.sh(`${hook("echo > ../gate; cat ../gate")}; ${hook("echo > ../done").replaceAll("pre-", "post-")}`);
  const killed = world.exec(AWB, ["commit", id, "-m", "Killed"]);
  await readFile(join(world.root, "gate"));
  await world.killDaemon();
  await writeFile(join(world.root, "gate"), "");
  await Promise.all([readFile(join(world.root, "done")), killed]);
  expect(await world.sh("git log -1 --format=%s; git status --porcelain")).toBe("Killed\n M a.txt\n");
  expect(await changedLines(world, "")).toEqual(["+mine"]);
});

test("in a worktree, the agent drafts a message outside its conversation, may only read, and the user edits it @slow", async () => {
  const world = await createWorld();
  await world.sh(`${REPOSITORY}; echo old > a.txt; git add .; git commit -qm 'core: an earlier subject'`);
  const id = await world.turn([write("b.txt", "play:draft\n")], "--worktree", "--preset", "auto");
  world.script("draft", [write("c.txt", "no\n"), { text: "```\ncore: add b\n\nWhy.\n```" }]);
  expect((await world.awb("commit", id)).code).toBe(2);

  await world.sh(`GIT_EDITOR='sed -i 1s/add/Add/' $AWB commit ${id}`);
  expect(world.modelSaw()).toMatch(/an earlier subject.*\+play:draft.*may only read the project/s);
  const [{ worktree, turns }, ...others] = await world.json("ls", "--all");
  expect([turns, others, await world.json("search", "recent subjects")]).toEqual([1, [], []]);
  expect(await world.sh("git log -1 --format=%B; git status --porcelain", worktree.path)).toBe(
    "core: Add b\n\nWhy.\n\n",
  );
  await world.sh(`git merge -q ${worktree.branch}`);
  expect(await world.json("blame", "b.txt")).toMatchObject([{ session: id, turn: 1 }]);
  await world.turn([], "--session", id);
  expect(world.modelSaw()).not.toContain("commit message");
});
