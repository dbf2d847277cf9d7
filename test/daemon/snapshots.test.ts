import { once } from "node:events";
import { linkSync, mkdirSync, truncateSync, watch } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { AWB, put } from "../support/scratch.ts";
import { bash, write } from "../support/steps.ts";
import { createWorld } from "../support/world.ts";

/** Hard links, which are much quicker to make and remove than files. */
function fill(folder, thousands) {
  for (let group = 0; group < thousands; group++) {
    const first = put(join(folder, `${group}/0`), String(group));
    for (let n = 1; n < 1000; n++) linkSync(first, join(folder, `${group}/${n}`));
  }
}

test("killed during a snapshot, the daemon leaves every repository as it was; the next tracks inside them all", async () => {
  const world = await createWorld();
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

test("in a home directory with a 5 GB file and 200,000 small ones, caps apply, skipped paths are named, and the turn goes on", {
  timeout: 180_000,
}, async () => {
  const world = await createWorld();
  world.config('{ "snapshots": { "max_files": 10000 } }');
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
});

test("a file that crosses the size cap is never taken for made or deleted", async () => {
  const world = await createWorld();
  truncateSync(world.write("shrinks", ""), 20 * 2 ** 20);
  world.write("grows", "small");
  const id = await world.turn([bash("echo small > shrinks; head -c 20000000 /dev/zero >> grows")]);
  const plan = await world.json("rewind", id, "--turn", "1", "--yes");
  expect(plan.files).toEqual([]);
  expect(plan.uncaptured.map(({ path }) => path)).toEqual([undefined, "grows", "shrinks"].toSorted());
});

test("a snapshot that runs out of time is said, and the command still runs", async () => {
  const world = await createWorld();
  world.config('{ "snapshots": { "max_seconds": 0.0001 } }');
  const id = await world.turn([bash("touch made")]);
  expect(world.read("made")).toBe("");
  expect((await world.awb("diff", id)).stderr).toContain("not captured: the project takes too long");
});

test("old changes are pruned and said to be, and doctor shows the disk use", async () => {
  const world = await createWorld();
  const id = await world.turn([write("a.txt", "1\n"), bash("touch a.txt")]);
  expect((await world.awb("doctor")).stdout).toMatch(/disk +store [\d.]+ [KM]B, snapshots [\d.]+ KB.*30 days/);
  world.config('{ "snapshots": { "keep_days": 1e-9 } }');
  await world.awb("kill-server");

  expect(await world.json("diff", id)).toMatchObject({
    files: [],
    uncaptured: [{ reason: expect.stringContaining("pruned") }],
  });
  expect(world.tree(join(world.state, "snapshots"))).toEqual({});
  expect(world.read("a.txt")).toBe("1\n");
});
