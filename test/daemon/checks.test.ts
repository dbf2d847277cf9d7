import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { listenToNotifiers } from "../support/notifiers.ts";
import { serve } from "../support/servers.ts";
import { bash, write } from "../support/steps.ts";
import { createWorld } from "../support/world.ts";

const checksOf = async (world, id) => (await world.json("show", id)).blocks.filter(({ kind }) => kind === "check");
const promptsOf = async (world, id) =>
  (await world.json("show", id)).blocks.filter(({ kind }) => kind === "prompt").map(({ text }) => text);
const running = async (world, name) => (await world.sh("ps -Aww -o args=")).includes(name);

test("a failure goes back to the agent until the check passes, and the result turns stale", async () => {
  const world = await createWorld();
  const { command: told, until } = await listenToNotifiers(world);
  world.write("a.txt", "old\n");
  await world.sh("git init -q && git add . && git commit -qm first");
  world.script("wrong", [write("a.txt", "wrong\n"), { text: "The tests pass." }]);
  world.script("mend", [write("a.txt", "right\n"), write("test/a.txt", "new\n")]);
  const client = await world.connect();
  const escapes = "touch ../outside .git/x; git config a.b c; mkdir .claude; echo {} > .claude/settings.json";
  const check = `date > report.txt; grep -q right a.txt || { seq 400000; echo play':'mend; exit 7; }; ${escapes}`;

  const ran = await world.awb("run", "play:wrong", "--allow", "write", "--check", check, "--attempts", "3");
  expect(ran.code, ran.stderr).toBe(0);
  expect(ran.stdout).toMatch(/✗ check .*failed\n[\s\S]*400000[\s\S]*tests or check changed[\s\S]*✓ check/);
  const [{ id, turns, check: result }] = await world.json("ls");
  expect(turns).toBe(2);
  expect(result).toMatchObject({ passed: true, stale: false, turn: 2, attempt: 2, checkFiles: ["test/a.txt"] });
  const statuses = client.heard("session.changed").map(({ status }) => status);
  expect(statuses.slice(statuses.indexOf("working")).join(" ")).toMatch(/^(working )+(idle ?)+$/);
  await until(() => told.length > 0);

  // A long output loses its middle, and the agent is sent less still.
  const [failed] = await checksOf(world, id);
  expect(failed).toMatchObject({ status: "failed", exitCode: 7, stale: true });
  expect(failed.output.text).toMatch(/^1\n2\n[\s\S]*characters left out[\s\S]*\n400000\n/);
  expect(failed.output.text.length).toBeLessThan(300_000);
  const sent = (await promptsOf(world, id))[1];
  expect(sent).toMatch(/exit code 7.*attempt 2 of 3[\s\S]*400000/);
  expect(sent.length).toBeLessThan(20_000);

  // The check ran in the sandbox, and what it wrote is not the agent's.
  expect(["../outside", ".git/x", ".claude"].filter((name) => existsSync(join(world.project, name)))).toEqual([]);
  expect(world.read(".git/config")).not.toContain("[a]");
  expect(failed.changedMeanwhile).toContain("report.txt");
  expect(await world.changed(id)).toEqual(["modified a.txt", "added test/a.txt"]);

  await world.sh("git add a.txt test && git commit -qm second");
  expect((await world.json("wait", id)).check.stale).toBe(false);
  world.write("a.txt", "the user's\n");
  expect((await world.json("ls"))[0].check).toMatchObject({ passed: true, stale: true });
  expect((await world.awb("show", id)).stdout).toContain("check passed (stale)");

  // The command stays with the session, and checks even a turn that changes nothing.
  const again = await world.awb("run", "hello", "--session", id);
  expect([again.code, again.stderr]).toEqual([1, "awb: check failed (tests or check changed): exit code 7\n"]);
  expect((await world.awb("wait", id)).code).toBe(1);
  await until(() => told.length > 1);
  expect(told.map(({ event }) => event)).toEqual(["finished", "failed"]);
  const usedUp = await world.awb("check", id, "false", "--attempts", "2", "--json");
  expect([usedUp.code, JSON.parse(usedUp.stdout).turns]).toEqual([1, 5]);
  // A tracked file that changes during the check may be an edit that it did not see.
  expect((await world.json("check", id, "echo more >> a.txt")).check).toMatchObject({ passed: true, stale: true });
  // The same goes for an untracked file that no check made, and for one that git is told not to compare.
  await world.sh("echo mine > mine.txt; git update-index --assume-unchanged a.txt");
  expect((await world.json("check", id, "echo more >> mine.txt")).check.stale).toBe(true);
  expect((await world.json("check", id, "echo more >> report.txt")).check.stale).toBe(false);
  world.write("a.txt", "hidden\n");
  expect((await world.json("wait", id)).check.stale).toBe(true);

  await world.awb("rewind", id, "--turn", "5", "--conversation", "--yes");
  await world.awb("check", id, "--forget");
  expect(await world.json("run", "hello", "--session", id)).not.toHaveProperty("check");
  for (const args of [
    ["check", id],
    ["run", "x", "--attempts", "2"],
  ])
    expect(await world.awb(...args)).toMatchObject({ code: 1, stderr: expect.stringContaining("There is no check") });
  expect((await world.awb("run", "x", "--check", "true", "--attempts", "21")).code).toBe(2);
});

test("a file that a busy session makes just before a check ends is not taken for the check's output @slow", async () => {
  const world = await createWorld();
  for (let n = 0; n < 200; n++) world.write(`many/${n}`, "0\n");
  await world.sh("git init -q; echo many > .gitignore; git add .; git commit -qm first; mkfifo many/.began many/.made");
  const id = await world.turn([]);
  const flood = "(until [ -e many/.stop ]; do sed -i 's/$/a/' many/*; done) > /dev/null 2>&1 &";
  const other = world.turn([
    bash(`${flood} cat many/.began; sed -i 's/$/b/' many/1*; echo x > theirs; echo > many/.made`),
  ]);
  const { check } = await world.json("check", id, "echo > many/.began; cat many/.made");
  world.write("many/.stop", "");
  await other;
  expect(check).toMatchObject({ passed: true, stale: true });
});

test("prompts wait for a check, which an abort, the time limit or the daemon's end cuts short @slow", async () => {
  const world = await createWorld();
  const name = `sleeper-${world.root.slice(-6)}`;
  const client = await world.connect();
  const hold = `echo "held $(cat round)"; (exec -a ${name} sleep 600) & until test -e go; do sleep 0.05; done; rm go; exit 1`;
  let id: string;
  let round = 0;
  async function start(...args) {
    world.write("round", `${++round}`);
    const session = id ? ["--session", id] : ["--check", hold];
    ({ id } = await world.json("run", `round ${round}`, "--detach", ...session, ...args));
    await world.shows(id, `held ${round}`);
  }
  const queue = (text) => client.call("sessions.prompt", { session: id, text, launch: world.launch });

  await start("--attempts", "2");
  expect(await queue("queued")).toMatchObject({
    status: "working",
    activity: "checking",
    queue: [{ title: "queued" }],
  });
  world.write("go", "");
  await client.until(async () => (await client.call("sessions.get", { session: id })).check.turn === 2);
  expect((await promptsOf(world, id))[1]).toContain("attempt 2 of 2");
  const aborted = await world.json("abort", id);
  expect(aborted).toMatchObject({ status: "idle", live: true, unsent: ["queued"], check: { status: "aborted" } });
  expect(await running(world, `${name} 600`)).toBe(false);

  await start("--attempts", "2");
  await world.killDaemon();
  const killed = await world.awb("wait", id, "--json");
  expect(killed.code).toBe(1);
  expect(JSON.parse(killed.stdout)).toMatchObject({ turns: 3, check: { status: "interrupted", passed: false } });
  expect(await running(world, `${name} 600`)).toBe(false);

  await start();
  await world.awb("kill-server");
  expect(await running(world, `${name} 600`)).toBe(false);
  world.config(JSON.stringify({ check: { max_minutes: 0.005 } }));
  expect(await world.awb("check", id)).toMatchObject({ code: 1, stderr: expect.stringContaining("check timed out") });
  expect((await checksOf(world, id)).map(({ status }) => status).join()).toBe(
    "failed,aborted,interrupted,interrupted,timed-out",
  );
});

test("a project's check needs trust, follows only changes, and asks where there is no sandbox", async () => {
  const world = await createWorld();
  world.infer();
  world.write(".agent-workbench.json", JSON.stringify({ check: "date > ran.txt; test -s a.txt" }));
  const { id, check } = await world.json("run", "hello");
  expect(check).toBeUndefined();

  const { request } = await world.propose([write("a.txt", "one\n")], "--session", id, "--allow", "write");
  expect(request.kind).toBe("trust");
  expect(existsSync(join(world.project, "ran.txt"))).toBe(false);
  await world.answer(id);
  expect((await world.json("run", "hello", "--session", id)).check).toMatchObject({ passed: true, turn: 2 });
  expect(await world.changed(id)).toEqual(["added a.txt"]);

  const host = await serve("hello");
  const fetching = ["--check", `curl -fsS ${host}`, "--allow", "shell"];
  const { id: online, check: reached } = await world.json("run", "hello", ...fetching, "--allow-host", host);
  expect(reached.passed).toBe(true);
  const { id: successor } = await world.json("handoff", online, "--agent", "pi");
  expect((await world.json("run", "hello", "--session", successor, "--allow", "shell")).check.passed).toBe(false);

  world.infer({ sandbox: { enabled: false } });
  expect(await world.awb("check", id)).toMatchObject({ code: 3, stderr: expect.stringContaining("not sandboxed") });
  await world.answer(id, "deny");
  expect((await world.json("wait", id)).check).toMatchObject({ status: "error", passed: false });
});
