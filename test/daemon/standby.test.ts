// A pi that is loaded ahead of need behaves like one that was started for its session.
import { existsSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { standbyFor } from "../../src/agents/pi/standby.ts";
import { environmentOf } from "../../src/platform/procfs.ts";
import { AWB, put, ROOT } from "../support/scratch.ts";
import { bash } from "../support/steps.ts";
import { WAIT_LIMIT_MS } from "../support/wait-limit.ts";
import { createWorld, isAlive } from "../support/world.ts";

/** Notes what pi's process is like, and whether it can run a worker. */
const EXTENSION = `import { once } from "node:events";
  import { writeFileSync } from "node:fs";
  import { Worker } from "node:worker_threads";
  const source = 'import("node:worker_threads").then((threads) => threads.parentPort.postMessage("ran"))';
  export default (pi) => pi.on("session_start", async () => {
    const [worker] = await once(new Worker(new URL("data:text/javascript," + source)), "message");
    const { pid, argv, env } = process;
    writeFileSync(env.HOME + "/process.json", JSON.stringify({ pid, argv, env, worker, cwd: process.cwd() }));
  });`;

/** Runs two sessions, after which the daemon expects a third like them. */
async function withStandby(config = {}) {
  const world = await createWorld({ pi: "real" });
  world.config(JSON.stringify(config));
  // A client has this variable when an agent of another installation runs it.
  world.env.AWB_UNOBSERVED = "/another/awb-unobserved";
  put(join(world.home, ".pi/agent/extensions/describe.js"), EXTENSION);
  world.script("describe", [bash("echo new > made")]);
  async function describe(cwd = world.project, env = {}) {
    const ran = await world.exec(AWB, ["run", "describe", "--allow", "shell", "--json"], {
      cwd,
      env,
    });
    expect(ran.code, ran.stderr).toBe(0);
    const { id } = JSON.parse(ran.stdout);
    return { id, ...JSON.parse(world.read(join(world.home, "process.json"))) };
  }
  const standby = () => vi.waitUntil(world.standby, WAIT_LIMIT_MS);
  const fresh = await describe();
  await describe();
  return { world, describe, standby, fresh };
}

for (const [name, config] of [
  ["the bundled pi", {}],
  ["the user's own pi @slow", { agents: { pi: { command: "pi" } } }],
]) {
  test(`a standby takes its session's folder, arguments and variables, and is observed: ${name}`, async () => {
    const { world, describe, standby, fresh } = await withStandby(config);
    const pid = await standby();
    const cwd = join(world.root, "another folder");
    mkdirSync(cwd);
    const served = await describe(cwd, { AWB_EXTRA: "é\n" });
    const { id } = served;
    expect(served).toEqual({
      ...fresh,
      id,
      pid,
      cwd,
      env: { ...fresh.env, PWD: cwd, AWB_AGENT_OF: id, AWB_EXTRA: "é\n" },
    });
    expect(environmentOf(pid)).toContain(`AWB_AGENT_OF=${id}`);
    expect(await world.changed(id)).toEqual(["added made"]);
    expect((await world.json("show", id)).recording.method).toBe("observed");

    const last = await standby();
    await world.killDaemon();
    await vi.waitUntil(() => !isAlive(last), WAIT_LIMIT_MS);
  });
}

test("a standby that has died, or has another client's environment, is not used @slow", async () => {
  const { world, describe, standby } = await withStandby();
  const killed = await standby();
  const [observer] = world.observers({ spare: true }).filter((pid) => !world.observers().includes(pid));
  process.kill(killed, "SIGKILL");
  await vi.waitUntil(() => !existsSync(`/proc/${observer}`), WAIT_LIMIT_MS);
  expect((await describe()).worker).toBe("ran");

  const unfit = await standby();
  const other = await describe(world.project, { API_KEY: "another" });
  expect([other.pid === unfit, other.env.API_KEY]).toEqual([false, "another"]);
  await vi.waitUntil(() => !isAlive(unfit), WAIT_LIMIT_MS);
});

test("a standby resumes a session, and is ended when idle agents are @slow", async () => {
  const world = await createWorld({ pi: "real" });
  const id = await world.turn([{ text: "The word is apple." }]);
  await world.awb("kill-server");
  for (const _ of [1, 2]) await world.turn([]);
  const pid = await vi.waitUntil(world.standby, WAIT_LIMIT_MS);
  await world.turn([], "--session", id);
  expect([world.agents().includes(pid), world.modelSaw()]).toEqual([true, expect.stringContaining("apple")]);

  world.config('{ "idle_minutes": 0.02 }');
  await world.turn([]);
  const last = await vi.waitUntil(world.standby, WAIT_LIMIT_MS);
  await vi.waitUntil(() => !isAlive(last), WAIT_LIMIT_MS);
});

test("a daemon that stops ends its standby first, even one that does not notice @slow", async () => {
  const world = await createWorld({ pi: "real" });
  for (const _ of [1, 2]) await world.turn([]);
  const pid = await vi.waitUntil(world.standby, WAIT_LIMIT_MS);
  process.kill(pid, "SIGSTOP");
  await world.awb("kill-server");
  expect(isAlive(pid)).toBe(false);
});

test("a pi gets no standby if the user's own code would run before it", async () => {
  const world = await createWorld();
  const node = process.execPath;
  await world.sh(`mkdir -p ../real/bin ../script/bin ../manager/bin; cd ..; ln -s ${node} real/bin/node
    printf '#!/bin/sh\\nexec ${node} "$@"' > script/bin/node; cp /bin/true manager/bin/mise; ln -s mise manager/bin/node
    chmod +x script/bin/node`);
  const command = join(ROOT, "node_modules/.bin/pi");
  const wordsWith = (PATH, NODE_OPTIONS = "") =>
    standbyFor({ command, prefix: [], args: [], origin: "installed" }, [], {
      cwd: world.root,
      env: { PATH, NODE_OPTIONS },
    })?.words;
  expect(wordsWith("real/bin", "--max-old-space-size=4096")).toEqual([join(world.root, "real/bin/node"), command]);
  for (const shims of ["script/bin", "manager/bin"]) expect(wordsWith(`${shims}:real/bin`)).toBeUndefined();
  for (const options of ["-r dotenv/config", "--no-warnings --import=tsx", '"--require" ./a.cjs', "--inspect"])
    expect(wordsWith("real/bin", options), options).toBeUndefined();
});
