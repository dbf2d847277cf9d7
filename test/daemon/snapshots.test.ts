// The fallback, in which changes are inferred from snapshots.
import { once } from "node:events";
import { existsSync, linkSync, mkdirSync, readdirSync, symlinkSync, truncateSync, watch } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { AWB, put } from "../support/scratch.ts";
import { bash, edit, read, write } from "../support/steps.ts";
import { createWorld } from "../support/world.ts";

const COMMIT = "git add -A; git commit -qm next";

/** Hard links, which are much quicker to make and remove than files. */
function fill(folder, thousands) {
  for (let group = 0; group < thousands; group++) {
    const first = put(join(folder, `${group}/0`), String(group));
    for (let n = 1; n < 1000; n++) linkSync(first, join(folder, `${group}/${n}`));
  }
}

test("killed during a snapshot, the daemon leaves every repository as it was; the next tracks inside them all @slow", async () => {
  const world = await createWorld();
  world.infer();
  const repository = (folder) =>
    `git init -q ${folder}; echo old > ${folder}/f; git -C ${folder} add f; git -C ${folder} commit -qm first`;
  await world.sh(
    `${repository("../library")}; ${repository(".")}; git -c protocol.file.allow=always submodule -q add ../library sub; git commit -qm sub; ${repository("nested")}`,
  );
  fill(join(world.project, "many"), 3);
  const before = world.tree();

  const client = await world.connect();
  mkdirSync(join(world.state, "snapshots"));
  const watcher = watch(join(world.state, "snapshots"));
  const begun = once(watcher, "change").then(async ([, name]) => {
    const inner = watch(join(world.state, "snapshots", name));
    await new Promise((resolve) => inner.on("change", (_, file) => file === "index.lock" && resolve()));
    process.kill(world.discovery().pid, "SIGKILL");
    for (const each of [watcher, inner]) each.close();
  });
  world.script("cut", [bash("touch -c missing")]);
  const { id } = await world.json("run", "play:cut", "--allow", "shell", "--detach");
  await Promise.all([begun, client.closed]);
  expect(world.tree()).toEqual(before);

  await world.turn([bash("echo new | tee f sub/f nested/f")], "--session", id);
  expect(await world.changed(id)).toEqual(["modified f", "modified nested/f", "modified sub/f"]);
  await world.awb("rewind", id, "--turn", "2", "--yes");
  expect(world.tree()).toEqual(before);
});

test("what a command did while the daemon died is kept, as uncertain", async () => {
  const world = await createWorld();
  world.infer();
  world.write("a.txt", "precious\n");
  const { id } = await world.pausedCommand("rm a.txt");
  await world.killDaemon();
  expect(await world.changed(id)).toEqual(["deleted a.txt?"]);
  const client = await world.connect();
  const review = await client.call("review.open", {
    source: ["session", id],
    cwd: world.project,
    launch: world.launch,
  });
  await client.call("review.revert", { review: review.id, path: "a.txt" });
  expect(world.read("a.txt")).toBe("precious\n");
});

test("in a home directory with a 5 GB file and 200,000 small ones, caps apply, skipped paths are named, and the turn goes on @slow", {
  timeout: 180_000,
}, async () => {
  const world = await createWorld();
  world.infer({ snapshots: { max_files: 10000 } });
  truncateSync(world.write(join(world.home, "disk.img"), ""), 5 * 2 ** 30);
  world.write(join(world.home, "notes.txt"), "old\n");
  fill(join(world.home, "many"), 200);
  world.script("home", [bash("echo new > notes.txt; echo x > many/99/999"), { text: "went on" }]);

  const { code, stdout } = await world.exec(AWB, ["run", "play:home", "--allow", "shell"], { cwd: world.home });
  expect(stdout).toMatch(/disk\.img: over 16 MB\nmany\/: files past the cap of 10000 files[\s\S]*went on/);
  expect(code).toBe(0);
  const [{ id }] = await world.json("ls", "--all");
  const plan = await world.json("rewind", id, "--turn", "1", "--yes");
  expect(plan.files).toEqual([{ path: "notes.txt", action: "change" }]);
  expect(plan.uncaptured.map(({ path }) => path)).toEqual(expect.arrayContaining(["disk.img", "many/"]));
  expect(await world.awb("doctor")).toMatchObject({
    code: 1,
    stdout: expect.stringContaining(`Snapshots do not cover ${world.home}: files past the cap of 10000 files`),
  });
});

test("a file that crosses the size cap is never taken for made or deleted", async () => {
  const world = await createWorld();
  world.infer();
  truncateSync(world.write("shrinks", ""), 20 * 2 ** 20);
  world.write("grows", "small");
  const id = await world.turn([bash("echo small > shrinks; head -c 20000000 /dev/zero >> grows")]);
  const plan = await world.json("rewind", id, "--turn", "1", "--yes");
  expect(plan.files).toEqual([]);
  expect(plan.uncaptured.map(({ path }) => path)).toEqual([undefined, "grows", "shrinks"].toSorted());
});

test("a snapshot that runs out of time is said, and the command still runs", async () => {
  const world = await createWorld();
  world.infer({ snapshots: { max_seconds: 0.0001 } });
  const id = await world.turn([bash("touch made")]);
  expect(world.read("made")).toBe("");
  expect((await world.awb("diff", id)).stderr).toContain("not captured: the project takes too long");
});

test("old changes are pruned and said to be, and doctor shows the disk use @slow", async () => {
  const world = await createWorld();
  world.infer();
  const id = await world.turn([write("a.txt", "1\n"), bash("touch a.txt")]);
  expect((await world.awb("doctor")).stdout).toMatch(/disk +store [\d.]+ [KM]B, snapshots [\d.]+ KB.*30 days/);
  world.infer({ snapshots: { keep_days: 1e-9 } });
  await world.awb("kill-server");

  expect(await world.json("diff", id)).toMatchObject({
    files: [],
    uncaptured: [{ reason: expect.stringContaining("pruned") }],
  });
  expect(world.tree(join(world.state, "snapshots"))).toEqual({});
  expect(world.read("a.txt")).toBe("1\n");
});

test("during a command, another session's edit is explained, and its command leaves both uncertain @slow", async () => {
  const world = await createWorld();
  world.infer();
  const slow = await world.pausedCommand("echo 1 > early", "echo 2 > late");
  const other = await world.turn([write("edited", "3"), bash("echo 4 > overlapped")]);
  await slow.release();
  expect(await world.changed(slow.id)).toEqual(["added early", "added late", "added overlapped?"]);
  expect(await world.changed(other)).toEqual(["added edited", "added overlapped?"]);

  expect(await world.json("rewind", slow.id, "--turn", "1", "--yes")).toMatchObject({
    conflicts: [{ path: "overlapped" }],
  });
  expect(Object.keys(world.tree())).toEqual(["edited", "overlapped"]);
});

test("from a subfolder, with GIT_ variables set, the repository is tracked as the user ignores it", async () => {
  const world = await createWorld();
  world.infer();
  await world.sh(
    `git init -q; mkdir sub; echo '*.log' > .gitignore; echo local > .git/info/exclude; echo 1 > kept.log; git add -f kept.log; ${COMMIT}`,
  );
  const before = world.tree(join(world.project, ".git"));
  world.script("sub", [bash("touch new.log ../local made ../above; echo 2 > ../kept.log")]);
  const env = { GIT_DIR: "/nowhere", GIT_INDEX_FILE: join(world.project, ".git/index") };
  const ran = await world.exec(AWB, ["run", "play:sub", "--allow", "shell", "--json"], {
    cwd: join(world.project, "sub"),
    env,
  });
  const { id } = JSON.parse(ran.stdout);
  await world.answer(id);

  expect(await world.changed(id)).toEqual(["added above", "modified kept.log", "added sub/made"]);
  expect((await world.json("diff", id)).uncaptured.map(({ path }) => path)).toEqual(["local", "sub/new.log"]);
  expect(world.tree(join(world.project, ".git"))).toEqual(before);
});

test("a turn that only reads and edits takes no snapshot", async () => {
  const world = await createWorld();
  world.infer();
  world.write("a.txt", "old\n");
  const id = await world.turn([read("a.txt"), edit("a.txt", "old", "new")]);
  expect(await world.changed(id)).toEqual(["modified a.txt"]);
  expect(existsSync(join(world.state, "snapshots"))).toBe(false);
});

test("a conflict is named and left alone; ignored files are said, and never deleted", async () => {
  const world = await createWorld();
  world.infer();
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

test("a renamed file that cannot return to its old name is never deleted", async () => {
  const world = await createWorld();
  world.infer();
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

test("a save that a command wipes out while it runs comes back", async () => {
  const world = await createWorld();
  world.infer();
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

test("the session, doctor and the preview say that authorship is inferred, and the sandbox rules files out @slow", async () => {
  const world = await createWorld();
  world.infer();
  await world.sh(`mkdir sub; echo 1 > sub/a; echo 1 > above; git init -q; ${COMMIT}`);
  const { id, release } = await world.pausedCommand("echo 2 > a", "true", join(world.project, "sub"));
  await world.sh("echo mine > above; echo mine > notes.md");
  await release();

  const because = "inferred from snapshots, because recording.observe is false";
  for (const args of [["show", id], ["doctor"]]) expect((await world.awb(...args)).stdout).toContain(because);
  expect(await world.rewindFiles(id)).toMatchObject({
    inferred: true,
    files: [{ path: "sub/a" }],
    summary: expect.arrayContaining([expect.stringContaining("Authorship is inferred")]),
  });
  expect([world.read("above"), world.read("notes.md")]).toEqual(["mine\n", "mine\n"]);
});

test("work in a subfolder, by an observed session or an inferred one, is not given to a session around it @slow", async () => {
  const world = await createWorld();
  world.infer();
  const sub = join(world.project, "sub");
  mkdirSync(sub);
  const outer = await world.pausedCommand("touch own");
  const inner = await world.pausedCommand("touch inferred", "true", sub);
  await inner.release();
  world.config("{}");
  const observed = await world.pausedCommand("touch observed", "true", sub);
  await observed.release();
  await outer.release();
  expect(await Promise.all([outer, inner, observed].map(({ id }) => world.changed(id)))).toEqual([
    ["added own"],
    ["added inferred?"],
    ["added observed"],
  ]);
});

test("an editor's news of a read that arrives after its save does not make the save the agent's", async () => {
  const world = await createWorld();
  world.infer();
  const path = world.write("a.txt", "a\n");
  const client = await world.connect();
  const { id, release } = await world.pausedCommand("true");
  world.write("a.txt", "b\n");
  await client.call("editor.touched", { path, wrote: false, modifiedAt: 1 });
  await client.call("editor.touched", { path, wrote: true });
  await release();
  expect(await world.changed(id)).toEqual([]);
});

const cacheOf = ({ state }) => join(state, "snapshots", readdirSync(join(state, "snapshots"))[0]);

test.each([
  ["the config is saved with a typo", (world) => world.config("{ typo")],
  ["the cache's index is damaged", (world) => put(join(cacheOf(world), "index"), "damaged")],
  ["the cache's HEAD is damaged", (world) => put(join(cacheOf(world), "HEAD"), "damaged")],
  ["git cannot take one of the files", (world) => world.write("odd/.GIT/x", "x")],
])("a deleted file's only copy is kept when %s meanwhile", async (_, mishap) => {
  const world = await createWorld();
  world.infer();
  world.write("draft.md", "precious\n");
  const { id, release } = await world.pausedCommand("rm draft.md");
  mishap(world);
  await release();
  await world.rewindFiles(id);
  expect(world.read("draft.md")).toBe("precious\n");
});

test("a file that git fails to read affects only itself", async () => {
  const world = await createWorld();
  world.infer();
  // Real git does this when a dev server's database shrinks under it.
  const failing = `#!/bin/sh
PATH=\${PATH#*:}
case "$*" in *update-index*--add*) ;; *) exec git "$@" ;; esac
names=$(tr '\\0' '\\n')
case "$names" in *dev.db*) echo "fatal: short read while indexing dev.db" >&2; exit 128 ;; esac
echo "$names" | tr '\\n' '\\0' | git "$@"`;
  put(join(world.root, "bin/git"), failing);
  await world.sh("chmod +x ../bin/git; echo precious > draft.md");
  await world.serveUnder("env", `PATH=${join(world.root, "bin")}:${world.env.PATH}`);
  const id = await world.turn([bash("rm draft.md; echo 1 > dev.db; echo 2 > made")]);
  expect(await world.changed(id)).toEqual(["deleted draft.md", "added made"]);
  expect((await world.awb("diff", id)).stderr).toContain("dev.db: it changed while it was read");
});

test("a snapshot that finds the disk full is made up for, without what the user wrote later", async () => {
  const world = await createWorld();
  world.infer();
  mkdirSync(world.state, { recursive: true });
  symlinkSync(join(world.root, "small"), join(world.state, "snapshots"));
  const disk = await world.serveWithSmallDisk(join(world.root, "small"), 4);
  world.write("draft.md", "precious\n");
  const { id, release } = await world.pausedCommand("rm draft.md");
  disk.fill();
  await release();
  expect((await world.awb("show", id)).stdout).toContain("until this passes");
  world.write("later.md", "mine\n");
  disk.free();
  expect(await world.changed(id)).toEqual(["deleted draft.md"]);
  await world.rewindFiles(id);
  expect(await world.sh("cat draft.md later.md")).toBe("precious\nmine\n");
});

test("caps count what is there now, after a large folder has come and gone and after many commits @slow", async () => {
  const world = await createWorld();
  world.infer({ snapshots: { max_megabytes: 1, max_files: 8 } });
  await world.sh(`git init -q; echo '*.log' > .gitignore; echo 1 > a.log; echo 1 > b.log; git add -f *.log; ${COMMIT}`);
  const cycle = [bash("mkdir big; head -c 400000 /dev/urandom > big/file"), bash("rm -r big")];
  const id = await world.turn([...cycle, ...cycle, ...cycle]);
  for (let commit = 0; commit < 4; commit++) {
    await world.sh(`echo ${commit} > n; ${COMMIT}`);
    await world.turn([bash("touch -c nothing")], "--session", id);
  }
  await world.turn([bash("echo new > last")], "--session", id);
  expect(await world.json("diff", id)).toMatchObject({ files: [{ path: "last" }], uncaptured: [] });
});

test("after a branch switch and back, snapshots stop rereading the files whose dates changed", async () => {
  const world = await createWorld();
  world.infer();
  await world.sh("echo 1 > a; touch -d 2001-01-01 a");
  const id = await world.turn([bash("touch -c nothing")]);
  await world.sh("touch -d 2002-02-02 a");
  await world.turn([bash("touch -c nothing")], "--session", id);
  expect(await world.sh(`git --git-dir=${cacheOf(world)} --work-tree=. diff-files --name-only`)).toBe("");
});
