// A rewind, an undo or a merge happens whole or not at all, and holds nobody up.
import { appendFileSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { expect, test } from "vitest";
import { moveTo, undoMove } from "../../src/agents/pi/branching.ts";
import { withProgress } from "../../src/changes/rewind/progress.ts";
import { pausableDaemon } from "../support/pausable-daemon.ts";
import { savePiSession } from "../support/saved-session.ts";
import { bash } from "../support/steps.ts";
import { createWorld } from "../support/world.ts";

const FILES = 60;
const FILL = `for n in $(seq ${FILES}); do echo old $n > f$n; done`;

async function killDuring(world, daemon, work) {
  const [paused, ran] = [daemon.pause(), work()];
  await paused;
  process.kill(world.discovery().pid, "SIGKILL");
  expect((await ran).stderr).toContain("connection to the daemon was lost");
  const words = Object.values(world.tree()).map((content) => /old|new/.exec(content)?.[0]);
  expect(words).toEqual(expect.arrayContaining(["old", "new"]));
  await daemon.serve();
}

/** A world with the files, whose daemon can be paused. */
async function filledWorld() {
  const world = await createWorld();
  await world.sh(FILL);
  const daemon = await pausableDaemon(world, FILES / 2);
  await daemon.serve();
  return { world, daemon };
}

test("a rewind and an undo that a kill cuts short are taken back, said to be, and can be run again", async () => {
  const { world, daemon } = await filledWorld();
  const original = world.tree();
  const id = await world.turn([bash("sed -i s/old/new/ f*")]);
  const changed = world.tree();

  const rewind = () => world.awb("rewind", id, "--turn", "1", "--yes");
  await killDuring(world, daemon, rewind);
  expect((await world.awb("show", id)).stdout).toMatch(
    /play:turn-1[\s\S]*Could not finish the rewind .* taken back whole/,
  );
  expect(world.tree()).toEqual(changed);
  expect([(await rewind()).code, world.tree()]).toEqual([0, original]);

  const undo = () => world.awb("rewind", id, "--undo", "--yes");
  await killDuring(world, daemon, undo);
  expect([(await world.json("show", id)).turns, world.tree()]).toEqual([0, original]);
  expect([(await undo()).code, world.tree()]).toEqual([0, changed]);
});

test("a merge that a kill cuts short is taken back, without what the user wrote before the next daemon", async () => {
  const { world, daemon } = await filledWorld();
  await world.sh("git init -q; git add -A; git commit -qm first");
  const id = await world.turn([bash("sed -i s/old/new/ f*")], "--worktree");
  await killDuring(world, daemon, () => world.awb("merge", id).finally(() => world.sh("echo mine >> f1")));
  expect((await world.awb("show", id)).stdout).toContain("Could not finish the merge");
  expect(await world.sh("git status --porcelain; cat f1")).toBe(" M f1\nold 1\nmine\n");
  await world.sh("git checkout -q f1");
  expect((await world.json("merge", id)).files).toHaveLength(FILES);
});

test("a rewind that fills the project's disk changes nothing, and goes through once there is room", async () => {
  const world = await createWorld();
  const disk = await world.serveWithSmallDisk(world.project, 2);
  const names = ["a", "b", "c", "d"];
  for (const name of names) writeFileSync(join(disk.seen, name), name.repeat(300_000));
  const id = await world.turn([bash("for name in a b c d; do echo short > $name; done")]);
  writeFileSync(join(disk.seen, "filler"), Buffer.alloc(1_300_000));

  const rewind = () => world.awb("rewind", id, "--turn", "1", "--yes");
  expect(await rewind()).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/no space left .* Nothing was changed/),
  });
  disk.free();
  expect(readdirSync(disk.seen).map((name) => readFileSync(join(disk.seen, name), "utf8"))).toEqual(
    names.map(() => "short\n"),
  );
  expect((await rewind()).code).toBe(0);
  expect(names.map((name) => statSync(join(disk.seen, name)).size)).toEqual(names.map(() => 300_000));
});

test("a rewind whose store fails while it writes puts the files back, and leaves the conversation", async () => {
  const { world, daemon } = await filledWorld();
  const id = await world.turn([bash("sed -i s/old/new/ f*")]);
  const changed = world.tree();
  const [paused, ran] = [daemon.pause(), world.awb("rewind", id, "--turn", "1", "--yes")];
  const resume = await paused;
  // The daemon's writes now fail as they do on a full disk.
  const store = new DatabaseSync(join(world.state, "store.db"));
  store.exec("BEGIN IMMEDIATE");
  await resume();
  expect((await ran).stderr).toMatch(/Could not finish the rewind .*Nothing was changed/);
  expect(world.tree()).toEqual(changed);
  store.close();
  await world.turn([], "--session", id);
  expect(world.modelSaw()).toContain("play:turn-1");
  expect((await world.rewindFiles(id)).files).toHaveLength(FILES);
});

test("an undo that fails at its very end leaves the rewind standing, in the files and in the diff", async () => {
  const world = await createWorld();
  await world.sh("echo old | tee f1 f2");
  const original = world.tree();
  const id = await world.turn([bash("sed -i s/old/new/ f*")]);
  await world.rewindFiles(id);
  const undo = () => world.awb("rewind", id, "--undo", "--yes");
  const changedPaths = async () => (await world.json("diff", id)).files.map(({ path }) => path);

  const store = new DatabaseSync(join(world.state, "store.db"));
  store.exec(`CREATE TRIGGER refuse BEFORE UPDATE ON actions WHEN NEW.state = 'undone'
    BEGIN SELECT RAISE(ABORT, 'refused'); END`);
  expect((await undo()).stderr).toMatch(/Could not finish the undoing .*Nothing was changed/);
  expect([world.tree(), await changedPaths()]).toEqual([original, []]);

  store.exec("DROP TRIGGER refuse");
  store.close();
  expect([(await undo()).code, await changedPaths()]).toEqual([0, ["f1", "f2"]]);
});

test("a move of pi's record is taken back whole or cut short, but never with what a pi has added", async () => {
  const { file } = savePiSession(await createWorld(), 2);
  const original = readFileSync(file, "utf8");
  const end = statSync(file).size;
  moveTo(file, { after: null });
  const moved = readFileSync(file, "utf8");
  for (const text of [moved, moved.slice(0, original.length + 9)]) {
    writeFileSync(file, text);
    undoMove(file, end);
    expect(readFileSync(file, "utf8")).toBe(original);
  }
  appendFileSync(file, '{"type":"message"}\n');
  undoMove(file, end);
  expect(statSync(file).size).toBeGreaterThan(end);
});

test("a prompt that arrives in the middle of a rewind is taken at once, and waits for its end", async () => {
  const { world, daemon } = await filledWorld();
  const session = await world.turn([bash("sed -i s/old/new/ f*")]);
  const [rewinding, other] = [await world.connect(), await world.connect()];
  const paused = daemon.pause();
  const done = rewinding.call("rewind.to", { session, turn: 1, apply: true, conversation: false });
  const resume = await paused;
  const prompted = other.call("sessions.prompt", { session, text: "next", launch: world.launch });
  await resume();
  expect(await prompted).toMatchObject({ activity: "rewinding", queue: [{ title: "next" }] });
  await done;
  await world.awb("wait", session);
  expect(world.modelSaw()).toMatch(/next[\s\S]*took back your changes/);
});

test("a job says how far it is once it has taken a second, and a quick one says nothing", async () => {
  const told = [];
  const first = Promise.withResolvers();
  const peer = { notify: (_, params) => first.resolve(told.push(params)) };
  await withProgress(peer, "Quick", async (progress) => progress("writing", 1, 2));
  await withProgress(peer, "Rewind", (progress) => {
    progress("writing", 7, 50);
    return first.promise;
  });
  expect(told).toEqual([{ text: "Rewind: writing 7 of 50 files" }, {}]);
});
