import { readFileSync } from "node:fs";
import { DatabaseSync } from "node:sqlite";
import { expect, test } from "vitest";
import { textOf } from "../../src/cli/demo/scripted-model.ts";
import { bash, edit, held, numbered, write } from "../support/steps.ts";
import { createWorld } from "../support/world.ts";

const GO_ON = "Continue where you left off.";
const limit = (words = "") => ({ status: 429, error: { message: `Usage limit reached. ${words}` } });

async function failing(world, steps, ...args) {
  world.script("task", steps);
  const ran = await world.awb("run", "play:task walnut", "--allow", "write,shell", "--json", ...args);
  expect(ran.code, ran.stderr).toBe(1);
  return { ...JSON.parse(ran.stdout), stderr: ran.stderr };
}

test("a retry sends again a prompt that led to nothing, and otherwise goes on with what the turn was allowed", async () => {
  const world = await createWorld();
  world.write("notes.txt", "MENTIONED\n");
  world.script("early", [{ status: 500 }]);
  const { id } = JSON.parse((await world.awb("run", "play:early @notes.txt", "--allow", "write", "--json")).stdout);
  world.script("early", [write("a.txt", "a\n"), { status: 500 }]);
  expect(await world.awb("retry", id, "--wait")).toMatchObject({
    code: 1,
    stderr: expect.stringMatching("No usage limit"),
  });
  expect((await world.awb("retry", id)).code).toBe(1);
  expect(world.read("a.txt")).toBe("a\n");

  const { step, finish } = held("Half");
  world.script(GO_ON, [step]);
  await world.awb("retry", id, "--detach");
  await world.shows(id, "Half");
  expect((await world.awb("retry", id)).stderr).toMatch("is working");
  await world.killDaemon();
  finish("");
  world.script(GO_ON, [write("b.txt", "b\n"), { text: "Finished." }]);
  expect(await world.awb("retry", id)).toMatchObject({
    code: 0,
    stderr: "",
    stdout: expect.stringMatching("Finished."),
  });
  expect(world.read("b.txt")).toBe("b\n");
  const asked = world.modelCalls.at(-1).findLast(({ role }) => role === "user");
  expect(JSON.stringify(asked)).toMatch(/left off.*cut short.*play:early @notes.txt.*MENTIONED/);

  const { blocks, recovery } = await world.json("show", id);
  const prompts = blocks.filter(({ kind }) => kind === "prompt").map(({ text }) => text);
  expect([prompts, recovery]).toEqual([["play:early @notes.txt", "play:early @notes.txt", GO_ON, GO_ON], undefined]);
  expect(await world.awb("retry", id)).toMatchObject({ code: 1, stderr: expect.stringMatching("did not fail") });
});

test("a session waits for its limit only if told to, also through a restart, and then needs a client", async () => {
  const world = await createWorld();
  world.env.MADE_UP_KEY = "never-on-disk";
  const long = await failing(world, [limit("Try again in 2 hours.")]);
  const session = long.id;
  expect(Math.round((long.lastTurn.resetsAt - Date.now()) / 600_000)).toBe(12);
  expect(long.recovery).toEqual({
    state: "limited",
    summary: expect.stringMatching(/^usage limit, resets at \d\d:\d\d$/),
  });
  expect(long.stderr).toMatch(/resets at .* --wait.*awb handoff/);
  const { recovery } = await world.json("retry", session, "--wait");
  expect(recovery).toMatchObject({ state: "waiting", until: long.lastTurn.resetsAt + 60_000 });

  // The agent does not say when this one resets, so the config decides.
  world.config(JSON.stringify({ usage_limit: { wait: true, retry_minutes: 0.001 } }));
  let client = await world.connect();
  const get = (id) => client.call("sessions.get", { session: id });
  world.script("again", [limit()]);
  const again = await world.json("run", "play:again", "--detach");
  await client.until(async () => (await get(again.id)).turns > 2);
  world.script("again", [{ text: "Through." }]);
  await world.shows(again.id, "Through.");

  const overdue = await failing(world, [write("a.txt", "a\n"), limit("Try again in 1 hour.")]);
  expect(overdue.recovery.state).toBe("waiting");
  await world.awb("kill-server");
  const store = new DatabaseSync(`${world.state}/store.db`);
  store.prepare("UPDATE waits SET until = 1 WHERE session = ?").run(overdue.id);
  store.close();
  expect((await world.exec("grep", ["-rl", "never-on-disk", world.state])).stdout).toBe("");
  expect((await world.awb("ls")).stdout.match(/needs a client/g)).toHaveLength(2);
  expect((await world.json("retry", session, "--wait")).recovery).toEqual(recovery);
  expect((await world.json("retry", session, "--cancel")).recovery.state).toBe("limited");
  await world.awb("retry", session, "--wait");
  expect((await world.json("stop", session)).recovery.state).toBe("limited");

  client = await world.connect();
  expect(await get(overdue.id)).toMatchObject({ turns: 1, recovery: { state: "needs-client" } });
  world.script(GO_ON, [bash("echo $HOME > home.txt"), { text: "Went on." }]);
  await client.call("sessions.show", { session: overdue.id, shown: true, launch: world.launch });
  await world.shows(overdue.id, "Went on.");
  expect(world.read("home.txt")).toBe(`${world.home}\n`);
});

test("the agent that takes over gets the work with its first prompt, and both sessions' changes are one piece @slow", async () => {
  const world = await createWorld();
  world.write("a.txt", numbered(9));
  await world.sh(
    "git init -q; git config user.name t; git config user.email t@example.com; git add .; git commit -qm a",
  );
  const steps = [edit("a.txt", "line 2;", "two"), bash("seq 20000 > big.txt"), limit("Try again in 1h.")];
  const old = await failing(world, steps, "--worktree", "--preset", "accept-edits", "--check", "true");
  await world.awb("retry", old.id, "--wait");
  const refusal = async (...args) => (await world.awb("handoff", old.id, ...args)).stderr;
  expect(await refusal()).toMatch("give --agent");
  expect(await refusal("--agent", "nobody")).toMatch('no agent "nobody"');
  expect(await refusal("--model", "nothing")).toMatch("nothing");
  expect(await world.json("ls")).toMatchObject([{ id: old.id, recovery: { state: "waiting" } }]);

  const calls = world.modelCalls.length;
  const next = await world.json("handoff", old.id, "--agent", "pi", "--model", "scripted/scripted");
  const { cwd, preset, title } = old;
  expect(next).toMatchObject({ cwd, preset, title, turns: 0, worktree: { path: cwd }, handedFrom: { id: old.id } });
  await world.killDaemon();
  const { handedTo, recovery } = await world.json("show", old.id);
  expect([handedTo.id, recovery, world.modelCalls.length]).toEqual([next.id, undefined, calls]);

  world.script("first", [{ status: 500 }]);
  await world.awb("run", "play:first", "--session", next.id);
  await world.turn([edit("a.txt", "two", "2")], "--session", next.id);
  const briefs = () =>
    world.modelCalls
      .at(-1)
      .map(textOf)
      .filter((text) => text.includes("<handover>"));
  expect((await world.json("show", next.id)).check).toMatchObject({ command: "true", passed: true });
  const brief = briefs().at(-1);
  expect(brief).toMatch(
    /# The task.*walnut.*<earlier_turns>.*seq 20000.*usage limit.*added +big.txt.*-line 2;\n\+two/s,
  );
  expect(readFileSync(/whole patch is in (.*)\.\n/.exec(brief)[1], "utf8")).toMatch(/\+two.*\+20000/s);
  await world.turn([], "--session", next.id);
  expect(briefs()).toHaveLength(2);

  expect(await world.changed(next.id)).toEqual(["modified a.txt", "added big.txt"]);
  expect((await world.awb("diff", next.id)).stdout).toMatch("-line 2;\n+2\n");
  expect((await world.awb("diff", next.id, "--own")).stdout).toMatch(/-two\n\+2\n(?!.*big.txt)/s);
  expect((await world.awb("diff", old.id)).stdout).toMatch("+two\n");
  await world.json("commit", next.id, "--message", "Both");
  expect(await world.sh("git status --short", cwd)).toBe("");
  await world.json("merge", next.id);
  expect([world.read("a.txt"), world.read("big.txt").length]).toEqual([numbered(9).replace("line 2;", "2"), 108_894]);

  // An agent that is still at work is stopped first, and a third session gets the work of both.
  world.script("stuck", [held("Stuck").step]);
  await world.awb("run", "play:stuck", "--session", next.id, "--detach");
  await world.shows(next.id, "Stuck");
  const third = await world.json("handoff", next.id, "--agent", "pi");
  expect((await world.json("show", next.id)).lastTurn.outcome).toBe("aborted");
  await world.turn([], "--session", third.id);
  expect(briefs()).toEqual([
    expect.stringMatching(/first gave it\s+play:task walnut.*latest request\s+play:stuck.*-line 2;\n\+2\n/s),
  ]);

  // A review takes back what both earlier sessions did to a file, and deleting one of them leaves the others linked.
  const client = await world.connect();
  const call = (method, params) => client.call(method, { launch: world.launch, ...params });
  const review = await call("review.open", { source: ["session", third.id], cwd });
  await call("review.revert", { review: review.id, path: "a.txt", stamp: review.files[0].stamp });
  expect([world.read(`${cwd}/a.txt`), await world.changed(old.id)]).toEqual([numbered(9), ["added big.txt"]]);
  await world.json("delete", next.id, "--yes");
  expect((await world.json("show", old.id)).handedTo.id).toBe(third.id);
});
