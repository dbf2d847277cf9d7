// `AWB_KILLS=60 scripts/test race-walk` is the long form, and `AWB_SEED` gives other points.
import { existsSync, readdirSync } from "node:fs";
import { availableParallelism, loadavg } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import type { Plan } from "../../src/protocol/changes.ts";
import { addAgents } from "../support/agents.ts";
import { DIALECTS } from "../support/contract.ts";
import { createWorld } from "../support/world.ts";

const KILLS = Number(process.env.AWB_KILLS ?? 2);
const KILLS_A_WALK = 6;
/** Roughly how many milliseconds each stage of the walk takes. A kill that comes later hits the stage's end. */
const STAGES = {
  start: 400,
  race: 5000,
  conflict: 100,
  update: 250,
  resolve: 2000,
  pick: 200,
  undo: 100,
  again: 200,
  remove: 500,
};

/** It keeps the points spread over each stage on a busy machine. */
const slowdown = () => Math.max(1, loadavg()[0] / availableParallelism());

const points = await fc.sample(
  fc.noBias(fc.record({ stage: fc.constantFrom(...Object.keys(STAGES)), percent: fc.nat(100) })),
  { seed: Number(process.env.AWB_SEED ?? 1), numRuns: KILLS },
);
const walks = Array.from({ length: Math.ceil(KILLS / KILLS_A_WALK) || 1 }, (_, at) => [
  points.slice(at * KILLS_A_WALK, (at + 1) * KILLS_A_WALK),
]);

const [OLD, MINE, MERGED] = ["price", "price with tax", "price times quantity with tax"].map(
  (text) => `total = ${text}`,
);
const CHECK = "grep -q quantity cart.txt && ! grep -q '^<<<<<<<' cart.txt";
const agentOf = (model) => (model.startsWith("claude") ? "claude" : model.startsWith("gpt") ? "codex" : "pi");
/** A resumed turn makes its edit again, so no fix may contain the old text. */
const FIXES = {
  pi: "total = one plus price",
  claude: "total = each price times quantity",
  codex: "total = quantity times price",
};

test.each(walks)(
  "three real agents race, and the winner merges with the user's work, through kills at %j @slow",
  async (kills) => {
    const world = addAgents(await createWorld({ pi: "real" }));
    world.write("cart.txt", `${OLD}\n`);
    world.write("staged.txt", "first\n");
    await world.sh(
      "git init -q && git add . && git commit -qm first && echo staged > staged.txt && git add staged.txt",
    );
    world.write("cart.txt", `${MINE}\n`);
    world.write("untracked.txt", "\uFEFFmine\r\n");
    const gitState = () => world.sh("git rev-parse HEAD && git ls-files --stage && git stash list");
    const checkout = () =>
      Object.fromEntries(
        readdirSync(world.project).flatMap((name) => (name === ".git" ? [] : [[name, world.read(name)]])),
      );
    const [before, gitBefore] = [checkout(), await gitState()];
    const after = { ...before, "cart.txt": `${MERGED}\n`, "claude.txt": "done\n" };

    world.script("fix", (model) => {
      const { edit, run } = DIALECTS[agentOf(model)];
      return [
        ...edit("cart.txt", OLD, FIXES[agentOf(model)]),
        run(`echo done > ${agentOf(model)}.txt`),
        { text: "The tests pass." },
      ];
    });
    world.script("resolve", [DIALECTS.claude.run(`echo '${MERGED}' > cart.txt`), { text: "Resolved." }]);

    const allow = ["--allow", "write,shell"];
    const race = async () => (await world.json("races"))[0];
    const entry = async (agent) => (await race()).entries.find((each) => each.agent === agent);

    /** Runs `act` until `isDone`, with the stage's kills. The user's checkout is always whole: as it was, or fully merged. */
    async function stage(name, act, isDone) {
      const due = kills.filter(({ stage }) => stage === name);
      for (let isKilled = true; isKilled; ) {
        const kill = due.shift();
        isKilled = kill !== undefined;
        await world.awb("requests");
        const acting = act().catch((error) => isKilled || Promise.reject(error));
        if (kill)
          await Promise.race([acting, sleep((STAGES[name] * kill.percent * slowdown()) / 100)]).then(() =>
            world.killDaemon(),
          );
        await acting;
        await world.awb("requests");
        expect([before, after], name).toContainEqual(checkout());
        expect(await gitState(), name).toBe(gitBefore);
        const isFinished = await isDone();
        if (!isKilled) expect(isFinished, name).toBe(true);
        if (isFinished && due.length === 0) return;
      }
    }

    const hasStarted = async () => (await race())?.entries.length === 3;
    await stage(
      "start",
      async () => {
        if (await hasStarted()) return;
        // A race whose start was never acknowledged may lack entries.
        for (const { id } of await world.json("races")) await world.awb("races", id, "--remove", "--force");
        await world.awb("race", "play:fix", "--agents", "pi,claude,codex", "--check", CHECK, ...allow, "--detach");
      },
      hasStarted,
    );

    await stage(
      "race",
      async () => {
        const { id, rows } = await world.json("races", (await race()).id, "--wait");
        if (rows.some(({ resumable }) => resumable)) await world.awb("races", id, "--resume");
      },
      async () => (await race()).entries.every(({ check }) => check?.exitCode !== undefined),
    );
    const { entries } = await race();
    expect(entries.map(({ agent, check }) => `${agent} ${check.passed}`)).toEqual([
      "pi false",
      "claude true",
      "codex true",
    ]);
    const winner = await entry("claude");
    const inWinner = () => world.read(join(winner.cwd, "cart.txt"));
    expect((await world.awb("diff", winner.id, "--against", entries[2].id)).stdout).toContain(
      `-${FIXES.codex}\n+${FIXES.claude}\n`,
    );

    let plan: Plan | undefined;
    await stage(
      "conflict",
      async () => {
        plan = await world.json("pick", winner.id);
      },
      async () => plan?.conflicts?.[0]?.path === "cart.txt",
    );
    expect(checkout()).toEqual(before);

    await stage(
      "update",
      () => world.awb("update", winner.id),
      async () => inWinner().includes("<<<<<<<"),
    );
    expect(inWinner()).toMatch(new RegExp(`^<{7}.*\n${FIXES.claude}\n[^>]*${MINE}\n>{7}.*\n$`));
    expect((await world.json("wait", winner.id)).check.stale).toBe(true);

    await stage(
      "resolve",
      () => world.awb("run", "play:resolve", "--session", winner.id, ...allow),
      async () => {
        const { check, turns } = await world.json("wait", winner.id);
        return check.passed && !check.stale && check.turn === turns;
      },
    );

    const isMerged = async () => checkout()["claude.txt"] !== undefined;
    const pick = () => world.awb("pick", winner.id);
    await stage("pick", pick, isMerged);
    await stage(
      "undo",
      async () => (await isMerged()) && world.awb("rewind", winner.id, "--undo", "--yes"),
      async () => !(await isMerged()),
    );
    await stage("again", pick, isMerged);
    await world.sh(CHECK);

    for (const { agent, cwd } of [entries[0], entries[2]])
      expect(["cart.txt", `${agent}.txt`].map((name) => world.read(join(cwd, name)))).toEqual([
        `${FIXES[agent]}\n`,
        "done\n",
      ]);
    await stage(
      "remove",
      () => world.awb("races", entries[0].race.id, "--remove", "--force"),
      async () => !(await race()),
    );
    expect(entries.filter(({ cwd }) => existsSync(cwd))).toEqual([]);
    expect(checkout()).toEqual(after);
    expect(await world.sh("git worktree list | wc -l && git fsck --no-dangling")).toBe("1\n");
  },
  600_000,
);
