import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { bash, edit, numbered, write } from "../support/steps.ts";
import { createWorld } from "../support/world.ts";

async function inRepository() {
  const world = await createWorld();
  world.write("a.txt", numbered(9));
  await world.sh("echo b > b.txt; git init -q; git add -A; git commit -qm first");
  return world;
}
const cwdOf = async (world, id) => (await world.json("ls")).find((session) => session.id === id).cwd;

test("a worktree session works apart; merge brings commits, edits and new files over beside the user's own", async () => {
  const world = await inRepository();
  world.config(JSON.stringify({ worktree: { setup: 'echo "$AWB_MAIN_CHECKOUT" > ../set-up' } }));
  const id = await world.turn(
    [edit("a.txt", "line 1;", "first"), bash("git rm -q b.txt"), write("new.txt", "new\n")],
    "--worktree",
  );
  const cwd = await cwdOf(world, id);
  expect(world.read(join(cwd, "../set-up"))).toBe(`${world.project}\n`);
  expect(await world.sh("git status --short")).toBe("");
  await world.sh("git commit -qm drop", cwd);
  await world.sh("echo mine >> a.txt");

  expect((await world.awb("merge", id)).code).toBe(0);
  expect(await world.sh("git status --short")).toBe(" M a.txt\n D b.txt\n?? new.txt\n");
  expect(world.read("a.txt")).toBe(`${numbered(9).replace("line 1;", "first")}mine\n`);
  expect(await world.json("blame", "a.txt:1")).toMatchObject({ session: id, turn: 1 });

  await world.turn([edit("a.txt", "first", "again")], "--session", id);
  expect((await world.json("merge", id)).files).toEqual([{ path: "a.txt", action: "change" }]);
  await world.awb("rewind", id, "--undo", "--yes");
  expect(world.read("a.txt")).toMatch(/^first/);
  await world.awb("merge", id);
  expect((await world.awb("remove-worktree", id)).code).toBe(0);
  expect(existsSync(cwd)).toBe(false);
});

test("with its branch renamed and an untracked file, a worktree outlives stop and resume, and is never swapped for the main checkout @slow", async () => {
  const world = await inRepository();
  const id = await world.turn([], "--worktree");
  const cwd = await cwdOf(world, id);
  await world.sh("git branch -m renamed; echo precious > untracked", cwd);
  await world.awb("stop", id);
  await world.awb("kill-server");
  await world.turn([bash("pwd; cat untracked")], "--session", id);
  expect(world.modelSaw()).toContain(`${cwd}\nprecious`);

  expect(await world.awb("remove-worktree", id)).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("unmerged work: untracked"),
  });
  expect(world.read(join(cwd, "untracked"))).toBe("precious\n");
  rmSync(cwd, { recursive: true });
  expect(await world.awb("run", "x", "--session", id)).toMatchObject({
    code: 1,
    stderr: expect.stringContaining(`${cwd} does not exist`),
  });
});

test("no repository, no commit, a failing set-up and no worktree each get a clear message", async () => {
  const world = await createWorld();
  const complaint = async () => (await world.awb("run", "x", "--worktree")).stderr;
  expect(await complaint()).toContain("not in a git repository");
  await world.sh("git init -q");
  expect(await complaint()).toContain("no commit yet");
  await world.sh("git commit -q --allow-empty -m first");
  world.config('{ "worktree": { "setup": "echo no such tool >&2; false" } }');
  expect(await complaint()).toContain("set-up command failed: no such tool");
  expect(await world.sh("git worktree list; git branch")).toMatch(/^[^\n]*\n[^\n]*\n$/);
  expect(await world.json("ls")).toEqual([]);
  expect((await world.awb("merge", await world.turn([]))).stderr).toContain("has no worktree");
});

test("a merge that was discarded or partly undone counts as unmerged, and the only copy is never undone", async () => {
  const world = await inRepository();
  const id = await world.turn([edit("a.txt", "line 1;", "first"), write("new.txt", "new\n")], "--worktree");
  const merged = async () => (await world.json("merge", id)).files.map(({ path }) => path);
  await merged();
  await world.sh("git checkout -q .; git clean -fq; echo mine >> a.txt");
  expect((await world.awb("remove-worktree", id)).stderr).toMatch(/unmerged work: a.txt, new.txt/);
  await world.sh("git checkout -q .");
  expect(await merged()).toEqual(["a.txt", "new.txt"]);

  await world.sh("sed -i s/first/tweaked/ a.txt");
  await world.awb("rewind", id, "--undo", "--yes");
  expect(await merged()).toEqual(["new.txt"]);
  expect((await world.awb("remove-worktree", id)).code).toBe(0);
  expect((await world.awb("rewind", id, "--undo", "--yes")).stderr).toContain("the only copy");
  expect(world.read("new.txt")).toBe("new\n");
});

test("changes that git does not list count as unmerged work", async () => {
  const world = await inRepository();
  const id = await world.turn([], "--worktree");
  await world.sh(
    `git update-index --assume-unchanged a.txt; echo mine >> a.txt; touch "$(printf 'caf\\351')"`,
    await cwdOf(world, id),
  );
  expect((await world.awb("remove-worktree", id)).stderr).toContain("unmerged work: a.txt, caf");
});

test("ignored files and abandoned commits are asked about, and work on a side branch is not merged", async () => {
  const world = await inRepository();
  await world.sh(`printf '%s\\n' '*.db' data/ node_modules __pycache__ own-cache '*.o' > .gitignore
    git add -A; git commit -qm ignore; echo same > same.db`);
  const id = await world.turn([write("work.txt", "work\n")], "--worktree");
  const cwd = await cwdOf(world, id);
  const summary = async () => (await world.json("worktrees"))[0].summary;
  await world.sh("git stash -qu", cwd);
  expect(await summary()).toBe("");
  await world.sh("git stash pop -q; git switch -qc side; git add .; git commit -qm work; git switch -q -", cwd);
  expect(await summary()).toBe("work on side");
  await world.sh("git merge -q side");
  await world.sh("git merge -q side", cwd);
  expect(await summary()).toBe("merged");

  const lost = await world.sh(
    `for n in 1 2; do git commit -qm $n --allow-empty; done; git commit -qm amended --amend --allow-empty
    git rev-parse --short=7 HEAD; git reset -q --hard side
    mkdir -p data/deep node_modules/x py/__pycache__ own-cache; cp ${world.project}/same.db .; ln -s a.txt link.db
    echo x | tee only.db data/deep/rows node_modules/x/i.js py/__pycache__/m own-cache/CACHEDIR.TAG > main.o`,
    cwd,
  );
  expect((await world.awb("remove-worktree", id)).stderr).toContain(
    `work: commit ${lost.trim()} (only in the reflog), data/ (ignored by git), only.db (ignored by git).`,
  );
  await world.sh(`git tag saved ${lost.trim()}; cp -r data only.db ${world.project}`, cwd);
  expect((await world.awb("remove-worktree", id)).code).toBe(0);
  expect((await world.awb("ls")).stdout).toContain("[worktree] removed");
});

test("what no merge carries keeps a worktree from being removed unasked", async () => {
  const world = await inRepository();
  await world.sh(`git init -q ../lib; echo n > ../lib/n; git -C ../lib add n; git -C ../lib commit -qm lib
    git -c protocol.file.allow=always submodule add -q ../lib lib; echo '.env*' | tee .gitignore > .worktreeinclude
    git add -A; git commit -qm second; echo one | tee .env > .env.old
    echo staged > b.txt; git add b.txt; echo unstaged > b.txt; echo draft > draft`);
  const id = await world.turn([], "--with-changes");
  const cwd = await cwdOf(world, id);
  await world.sh("git add b.txt; echo two > .env.old");
  await world.sh(
    `git switch -q --detach; git commit -qm empty --allow-empty --only; echo key >> .env; rm draft
    echo only > new; git add new; rm new; echo stashed > lib/n; git -C lib stash -q`,
    cwd,
  );
  expect((await world.awb("merge", id)).stdout).toContain("the worktree has dropped them:\n  draft");
  expect((await world.awb("remove-worktree", id)).stderr).toContain(
    "work: 1 commit on no branch, new (as staged), .env (ignored by git), lib (its commits or stash).",
  );
  await world.sh(`git branch saved; git rm -q --cached new; cp .env ${world.project}; git -C lib stash drop`, cwd);
  expect((await world.awb("remove-worktree", id)).code).toBe(0);
});
