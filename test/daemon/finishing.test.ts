// A worktree's work reaches the main checkout through updates, conflicts and commits, and nothing is lost on the way.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { bash, edit, numbered, write } from "../support/steps.ts";
import { createWorld } from "../support/world.ts";

async function inRepository(more = "") {
  const world = await createWorld();
  world.write("a.txt", numbered(9));
  await world.sh(`git config --global user.name Ada; git config --global user.email ada@example.com
    git init -qb main; echo b > b.txt; ${more} git add -A; git commit -qm first`);
  async function start(steps, ...flags) {
    const id = await world.turn(steps, "--worktree", ...flags);
    const { path } = (await world.json("show", id)).worktree;
    return { id, path, sh: (script) => world.sh(script, path), read: (name) => world.read(join(path, name)) };
  }
  const undo = (id) => world.awb("rewind", id, "--undo", "--yes");
  const statusOf = async (id) => (await world.json("worktrees")).find(({ session }) => session === id);
  return { world, start, undo, statusOf };
}

const lines = (changes) => numbered(9).replaceAll(/line (\d);/g, (line, number) => changes[number] ?? line);
const STATE = "git rev-parse HEAD; git status --porcelain; git diff; git diff --cached";

test("every kind of conflict waits in the worktree, blocks the merge until it is resolved, and then merges", async () => {
  const { world, start, undo, statusOf } = await inRepository(
    "printf 'x\\0' > pic; printf 'x\\r\\n' > dos; echo g > gone; echo dos eol=crlf > .gitattributes;",
  );
  const changes = "printf 'w\\0' > pic; printf 'w\\r\\n' > dos; echo kept >> gone; echo w > both";
  const tree = await start([edit("a.txt", "line 1;", "agent"), bash(changes)]);
  const rival = await start([edit("a.txt", "line 5;", "rival")]);
  const { id } = tree;
  expect((await world.json("ls")).map(({ overlaps }) => overlaps)).toEqual([[id], [rival.id]]);
  await world.sh(`printf 'm\\0' > pic; printf 'm\\r\\n' > dos; git rm -q gone; echo c >> b.txt; git commit -qam second
    sed -i 's/line 1;/user/' a.txt; echo m > both; echo note > note; git init -q nested`);
  const [main, own] = [await world.sh(STATE), await tree.sh(STATE)];
  expect(await statusOf(id)).toMatchObject({
    summary: `will conflict, may conflict with awb/${rival.id.slice(0, 8)}, 1 behind`,
    conflicts: ["a.txt", "both", "dos", "gone", "pic"],
  });
  expect(await world.awb("merge", id)).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/nothing was changed[\s\S]*a\.txt: both checkouts/),
    stderr: expect.stringContaining("awb update"),
  });

  expect(await world.awb("update", id)).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/Left out:\n {2}nested/),
  });
  expect([(await undo(id)).code, await tree.sh(STATE)]).toEqual([0, own]);
  expect(await world.json("update", id)).toMatchObject({ applied: true, commits: 1, remedy: "resolve" });
  expect(tree.read("a.txt")).toBe(lines({ 1: "<<<<<<< worktree\nagent\n=======\nuser\n>>>>>>> main checkout" }));
  expect(tree.read("dos")).toBe("<<<<<<< worktree\r\nw\r\n=======\r\nm\r\n>>>>>>> main checkout\r\n");
  expect(tree.read("gone")).toBe("<<<<<<< worktree\ng\nkept\n=======\n>>>>>>> main checkout\n");
  expect(["pic", "pic.main-checkout", "b.txt", "note"].map(tree.read)).toEqual(["w\0", "m\0", "b\nc\n", "note\n"]);
  expect(await tree.sh("git log --format=%s; git status --porcelain b.txt")).toBe("second\nfirst\n");
  expect((await world.awb("diff", id)).stdout).not.toMatch(/<<<|note|user/);
  expect(await world.json("blame", join(tree.path, "note"))).toMatchObject([{ session: null }]);

  expect(await world.awb("update", id, "--resolve")).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/has left conflicts/),
  });
  expect(world.modelSaw()).toContain("```\na.txt\nboth\ndos\ngone\npic\n```");
  await tree.sh("mv both moved; sed -i '1,3d;5d' a.txt; sed -i '1d;3,5d' dos; rm gone");
  expect((await world.json("merge", id)).conflicts.map(({ path }) => path)).toEqual(["moved", "pic"]);
  expect([(await statusOf(id)).state, await world.sh(STATE)]).toEqual(["unresolved", main]);

  await tree.sh("rm moved pic.main-checkout; echo wm > both; sed -i s/user/agreed/ a.txt");
  await world.sh("sed -i 's/line 9;/later/' a.txt; rm note");
  expect((await world.awb("merge", id)).code).toBe(0);
  expect(await world.sh("cat a.txt both dos pic; ls")).toBe(
    `${lines({ 1: "agreed", 9: "later" })}wm\nw\r\nw\0a.txt\nb.txt\nboth\ndos\nnested\npic\n`,
  );

  expect((await world.json("worktrees", "--remove-merged")).map(({ session }) => session)).toEqual([id]);
  expect([existsSync(tree.path), (await statusOf(rival.id)).summary]).toEqual([false, "1 behind, to merge"]);
});

test("a conflict that is resolved by hand or with git merges, and neither side's discard costs the other its work", async () => {
  const { world, start } = await inRepository();
  const tree = await start([bash("echo agent >> b.txt"), edit("a.txt", "line 1;", "agent")]);
  const merges = async () => (await world.awb("merge", tree.id)).code === 0;
  await world.sh("sed -i 's/line 1;/user/' a.txt; git commit -qam user");
  await tree.sh("git commit -qam agent; git merge -q main || true");
  expect((await world.json("merge", tree.id)).conflicts).toMatchObject([
    { reason: expect.stringMatching(/still has conflict markers/) },
  ]);
  expect((await world.awb("update", tree.id)).code).toBe(1);
  await tree.sh("sed -i '1,3d;5d;s/user/agreed/' a.txt");
  await world.sh("echo user >> b.txt");
  expect(await merges()).toBe(false);
  await tree.sh("echo user >> b.txt");
  expect([await merges(), await world.sh("head -1 a.txt; cat b.txt")]).toEqual([true, "agreed\nb\nagent\nuser\n"]);

  await tree.sh("git commit -qam merged");
  await world.sh("echo draft > draft; sed -i 's/line 9;/later/' a.txt");
  expect((await world.awb("update", tree.id)).code).toBe(0);
  await tree.sh("git clean -fq");
  expect([await merges(), world.read("draft")]).toEqual([true, "draft\n"]);
  await world.sh("git checkout -q .; sed -i 's/line 5;/other/' a.txt; echo x > x");
  expect((await world.awb("update", tree.id)).code).toBe(0);
  expect(tree.read("b.txt")).toBe("b\nagent\nuser\n");
  expect(tree.read("a.txt")).toMatch(/^agreed\n.*other/s);
});

test("the user's lines survive a discard in the worktree, and a file and a folder can trade places", async () => {
  const { world, start, undo } = await inRepository("mkdir dir; echo f > dir/f;");
  await world.sh("sed -i 's/line 1;/mine/' a.txt; printf 'one\\ntwo\\n' > draft; echo added >> dir/f");
  const tree = await start([], "--with-changes");
  const merge = async () => [(await world.awb("merge", tree.id)).stdout, world.read("a.txt")];
  await tree.sh(
    "git checkout -q a.txt; sed -i 's/line 9;/agent/' a.txt; sed -i 1d draft; sed -i s/added/better/ dir/f",
  );
  expect(await merge()).toEqual([
    expect.stringMatching(/dropped them:\n {2}a.txt\n$/),
    lines({ 1: "mine", 9: "agent" }),
  ]);
  expect([world.read("draft"), world.read("dir/f")]).toEqual(["two\n", "f\nbetter\n"]);

  await world.sh("sed -i 's/line 5;/later/' a.txt");
  await world.awb("update", tree.id);
  expect(tree.read("a.txt")).toBe(lines({ 1: "mine", 5: "later", 9: "agent" }));
  await tree.sh("sed -i s/agent/again/ a.txt");
  await merge();
  await tree.sh("git checkout -q a.txt");
  expect((await merge())[1]).toBe(lines({ 1: "mine", 5: "later" }));

  const before = world.tree(join(world.project, "dir"));
  await tree.sh("rm -r b.txt dir; mkdir -p b.txt/deep; echo inner > b.txt/deep/inner; echo file > dir");
  await merge();
  expect([world.read("b.txt/deep/inner"), world.read("dir")]).toEqual(["inner\n", "file\n"]);
  await undo(tree.id);
  expect([world.read("b.txt"), world.tree(join(world.project, "dir"))]).toEqual(["b\n", before]);
});

test("--commits keeps the commits beside staged and unstaged work, whole or not at all, and can be undone @slow", async () => {
  const { world, start, undo } = await inRepository();
  const tree = await start([bash("sed -i 's/line 1;/agent/' a.txt; git commit -qam 'Change it'; echo n > new")]);
  const { id } = tree;
  await world.sh("sed -i 's/line 5;/staged/' a.txt; git add a.txt; sed -i 's/line 9;/unstaged/' a.txt");
  const before = await world.sh(STATE);
  await world.sh("touch .git/refs/heads/main.lock");
  expect((await world.awb("merge", id, "--commits")).stderr).toMatch(/cannot lock ref.*Nothing was changed/s);
  await world.sh("rm .git/refs/heads/main.lock");
  expect(await world.sh(STATE)).toBe(before);

  // The hook runs once the files, the index and the branch have all moved.
  const hook = ".git/hooks/reference-transaction";
  world.write(hook, `#!/bin/sh\n[ $1 = committed ] || exit 0\nrm $0; kill -9 ${world.discovery().pid}`);
  await world.sh(`chmod +x ${hook}`);
  await world.awb("merge", id, "--commits");
  expect((await world.awb("show", id)).stdout).toContain("Could not finish the merge: the daemon ended");
  expect(await world.sh(STATE)).toBe(before);

  expect((await world.awb("merge", id, "--commits")).stdout).toMatch(/Commits:\n {2}\w+ Change it/);
  expect(await world.sh("git rev-parse HEAD")).toBe(await tree.sh("git rev-parse HEAD"));
  expect(await world.sh("git status --porcelain; git show :a.txt; cat a.txt")).toBe(
    `MM a.txt\n?? new\n${lines({ 1: "agent", 5: "staged" })}${lines({ 1: "agent", 5: "staged", 9: "unstaged" })}`,
  );
  expect([(await undo(id)).code, await world.sh(STATE)]).toEqual([0, before]);

  await world.sh("git commit -qm Staged");
  expect((await world.awb("merge", id, "--commits")).code).toBe(0);
  expect(await world.sh("git log --format=%s --topo-order; git status --porcelain; git show HEAD:a.txt")).toBe(
    `Merge branch 'awb/${id.slice(0, 8)}'\nChange it\nStaged\nfirst\n M a.txt\n?? new\n${lines({ 1: "agent", 5: "staged" })}`,
  );

  await world.sh("echo user >> b.txt; git commit -qam User");
  expect((await undo(id)).stderr).toContain("is no longer on main at");
  await tree.sh("echo agent >> b.txt; git commit -qam Again");
  await world.awb("update", id);
  await tree.sh("git commit -qam Markers; printf 'b\\nboth\\n' > b.txt");
  expect((await world.json("merge", id, "--commits")).conflicts).toMatchObject([
    { reason: expect.stringMatching(/committed with conflict/) },
  ]);
  await tree.sh("git commit -qam Resolve");
  expect((await world.awb("merge", id, "--commits")).code).toBe(0);
  expect(await world.sh("git log -1 --format=%s; git status --porcelain; cat b.txt")).toBe(
    "Resolve\n?? new\nb\nboth\n",
  );
});

test("a worktree from another branch gives only its own work, also after an update and with its commits @slow", async () => {
  const { world, start } = await inRepository();
  await world.sh(
    "git switch -qc other; sed -i 's/line 5;/other/' a.txt; echo o > o; git add -A; git commit -qm Other; git switch -q main",
  );
  const work = "sed -i 's/line 1;/agent/' a.txt; git commit -qa -m Mine -m Why --author='Bot <bot@example.com>'";
  const tree = await start([bash(work)], "--from", "other", "--branch", "topic");
  await world.sh("sed -i 's/line 9;/user/' a.txt; git commit -qam User; sed -i 's/line 7;/draft/' a.txt");
  expect((await world.awb("update", tree.id)).code).toBe(0);
  expect([tree.read("o"), tree.read("a.txt")]).toEqual([
    "o\n",
    lines({ 1: "agent", 5: "other", 7: "draft", 9: "user" }),
  ]);

  await world.sh("git stash -q; sed -i s/user/amended/ a.txt; git commit -qa --amend --no-edit; git stash pop -q");
  expect((await world.awb("merge", tree.id, "--commits")).code).toBe(0);
  expect(await world.sh("git log --format='%an %s %b'; git status --porcelain; cat a.txt")).toBe(
    `Bot Mine Why\n\nt User \nt first \n M a.txt\n${lines({ 1: "agent", 7: "draft", 9: "amended" })}`,
  );
  expect(await world.json("merge", tree.id, "--commits")).toMatchObject({ applied: true, files: [], commits: 0 });
  await world.sh("git reset -q --hard HEAD~");
  expect((await world.awb("remove-worktree", tree.id)).stderr).toContain("unmerged work: a.txt");

  const behind = await start([]);
  await behind.sh("git checkout -q HEAD~");
  expect((await world.awb("merge", behind.id)).stdout).toContain("no longer builds on");
});

test("the files of a submodule are merged and updated, and its settings never run a program", async () => {
  const { world, start, statusOf } = await inRepository(`git init -q ../lib; seq 9 > ../lib/n; git -C ../lib add n
    git -C ../lib commit -qm lib; git -c protocol.file.allow=always submodule add -q ../lib lib;`);
  const tree = await start([edit("lib/n", "1", "agent"), write("lib/new", "new\n")]);
  await world.sh("sed -i s/9/user/ lib/n; git -C lib commit -qam user; git commit -qam bump");
  expect((await world.awb("update", tree.id)).code).toBe(0);
  expect(await tree.sh("git -C lib log -1 --format=%s; git -C lib status --porcelain")).toBe("user\n M n\n?? new\n");
  expect((await world.json("merge", tree.id)).files.map(({ path }) => path)).toEqual(["lib/n", "lib/new"]);
  expect(world.read("lib/n")).toBe("agent\n2\n3\n4\n5\n6\n7\n8\nuser\n");

  await tree.sh(`git -C lib config core.fsmonitor 'touch ${world.root}/ran'`);
  expect((await statusOf(tree.id)).problem).toContain("has the git setting core.fsmonitor");
  expect(existsSync(join(world.root, "ran"))).toBe(false);
  expect((await world.awb("remove-worktree", tree.id, "--force")).code).toBe(0);
});
