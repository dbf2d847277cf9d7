import { existsSync, readdirSync, watch } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { addAgents } from "../support/agents.ts";
import { DIALECTS, drive } from "../support/contract.ts";
import { bash, edit, numbered, write } from "../support/steps.ts";
import { createWorld } from "../support/world.ts";

const STATUS = "git --no-optional-locks status --short";
const withLines = (words) => numbered(20).replaceAll(/line (\d+);/g, (line, number) => words[number] ?? line);

async function inRepository() {
  const world = await createWorld();
  world.write("a.txt", numbered(20));
  await world.sh(
    "echo b > b.txt; echo old > old.txt; echo out > .gitignore; git init -q; git add -A; git commit -qm first",
  );
  return world;
}

test("a session takes its own lines into a worktree, leaves everybody else's, and can still be rewound and merged", async () => {
  const world = await inRepository();
  const id = await world.turn([edit("a.txt", "line 2;", "committed")]);
  await world.sh("git commit -qam second; sed -i 's/line 6;/staged/' a.txt; git add a.txt; echo mine >> b.txt");
  const other = await world.turn([edit("a.txt", "line 10;", "other"), write("other.txt", "other\n")]);
  const steps = [edit("a.txt", "line 14;", "own"), write("sub/new.txt", "\uFEFFnew\r\n")];
  await world.turn([...steps, bash("git mv old.txt renamed.txt; git add a.txt; rm b.txt; touch out")], "--session", id);
  world.config(JSON.stringify({ worktree: { setup: "echo set''up" } }));

  const ran = await world.awb("isolate", id, "--branch", "apart");
  expect([ran.code, ran.stdout]).toEqual([3, expect.stringMatching(/create sub.new.txt.*files that git ignores/s)]);
  expect(ran.stderr).toContain("on files that the agent has changed");
  await world.answer(id);
  const { cwd, worktree, blocks } = await world.json("show", id);
  expect([worktree.branch, worktree.setup, blocks.at(-1).output.text]).toEqual(["apart", undefined, "setup\n"]);
  expect(world.read("a.txt")).toBe(withLines({ 2: "committed", 6: "staged", 10: "other" }));
  expect(await world.sh(`${STATUS}; cat b.txt; ls out`)).toBe("M  a.txt\n M b.txt\n?? other.txt\nb\nmine\nout\n");
  expect(world.read(join(cwd, "a.txt"))).toBe(withLines({ 2: "committed", 14: "own" }));
  expect(await world.sh(STATUS, cwd)).toBe(" M a.txt\n D b.txt\n D old.txt\n?? renamed.txt\n?? sub/\n");
  expect(await world.json("blame", join(cwd, "a.txt:14"))).toMatchObject({ session: id, turn: 2 });
  expect(await world.json("blame", "a.txt:10")).toMatchObject({ session: other });
  const hunks = (await (await world.connect()).call("hunks.list", { cwd: world.project })).hunks;
  expect(hunks.map(({ preview }) => preview)).not.toContain("own");
  expect((await world.awb("rewind", id, "--undo", "--yes")).stderr).toContain("no rewind to undo");
  expect((await world.awb("isolate", id)).stderr).toContain("already");

  await world.turn([write("later.txt", "later\n")], "--session", id);
  expect(world.modelSaw()).toContain(`to the git worktree ${cwd}`);
  await world.awb("revert", id, join(cwd, "b.txt"));
  await world.sh("git checkout -q b.txt", cwd);
  expect((await world.json("merge", id)).conflicts).toEqual([]);
  expect(world.read("a.txt")).toBe(withLines({ 2: "committed", 6: "staged", 10: "other", 14: "own" }));
  expect(world.read("sub/new.txt")).toBe("\uFEFFnew\r\n");
  expect((await world.rewindFiles(id, 2)).conflicts.map(({ path }) => path)).toEqual([]);
  expect(world.read(join(cwd, "a.txt"))).toBe(withLines({ 2: "committed" }));
});

test("changes on top of the user's move only with a copy of those, and a kill in the middle moves nothing @slow", async () => {
  const world = await inRepository();
  world.write("draft.txt", numbered(3));
  const id = await world.turn([edit("draft.txt", "line 2;", "own"), bash("mkdir many; cd many; touch $(seq 60)")]);
  const files = () => Object.entries(world.tree()).filter(([name]) => !name.startsWith(".git"));
  const before = files();
  const refused = await world.awb("isolate", id);
  expect([refused.code, refused.stderr]).toEqual([1, expect.stringContaining("add --with-changes")]);
  expect(refused.stdout).toContain("draft.txt: the change builds on somebody else's uncommitted work");

  const client = await world.connect();
  const { pid } = world.discovery();
  const watcher = watch(join(world.project, "many")).once("change", () => process.kill(pid, "SIGKILL"));
  const params = { session: id, withChanges: true, apply: true, launch: world.launch };
  await expect(client.call("worktree.isolate", params)).rejects.toThrow("connection to the daemon was lost");
  watcher.close();
  // The kill can come just after the move was decided, and then all of it has to stand.
  if (!(await world.json("show", id)).worktree) {
    expect(files().sort()).toEqual(before.sort());
    expect(await world.sh("git worktree list | wc -l; git for-each-ref | wc -l")).toBe("1\n1\n");
    expect((await world.awb("isolate", id, "--with-changes")).code).toBe(0);
  }
  const { cwd } = await world.json("show", id);
  expect([world.read("draft.txt"), existsSync(join(world.project, "many"))]).toEqual([numbered(3), false]);
  expect(readdirSync(join(cwd, "many"))).toHaveLength(60);
  await world.json("merge", id);
  expect(files().sort()).toEqual(before.sort());

  // A check that saw the user's draft says nothing of a worktree without it.
  const checked = await world.turn([], "--check", "test -e draft.txt");
  await world.awb("isolate", checked);
  expect((await world.json("show", checked)).check).toMatchObject({ passed: true, stale: true });
});

// Each agent is started twice, which takes long for all but pi.
const AGENTS = ["pi", ...(process.env.AWB_TRIALS ? ["claude", "codex", "gemini", "opencode"] : [])];

test.each(AGENTS)(
  "the real %s goes on in the worktree, with its conversation or a recap of it @slow",
  async (agent) => {
    const world = addAgents(await createWorld({ pi: "real" }));
    await world.sh("git init -q; git commit -q --allow-empty -m first");
    const { call, turn } = await drive(world, agent);
    const run = (command, words) => turn([DIALECTS[agent].run(command)], { allow: ["shell", "write"] }, words);
    expect(await run("touch before", "the word is walnut")).toEqual({ outcome: "completed" });
    const plan = await call("worktree.isolate", { apply: true });
    // The news of the move follows the first prompt, and hides that prompt's script from the model.
    await turn([]);
    expect(await run("touch after")).toEqual({ outcome: "completed" });
    const { cwd } = await call("sessions.get");
    expect([await world.sh("ls"), await world.sh("ls", cwd)]).toEqual(["", "after\nbefore\n"]);
    expect(world.modelSaw()).toContain("walnut");
    const isRecapped = ["gemini", "opencode"].includes(agent);
    expect(world.modelSaw().includes("<earlier_turns>")).toBe(isRecapped);
    expect(plan.summary.join().includes("given the turns as text")).toBe(isRecapped);
  },
);
