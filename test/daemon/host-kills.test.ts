// `AWB_CASES=100 scripts/test host-kills` is the long form, and `AWB_SEED` gives other points.
import { readdirSync, readFileSync } from "node:fs";
import * as fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { orNothing } from "../../src/platform/disk.ts";
import { addAgents } from "../support/agents.ts";
import { DIALECTS } from "../support/contract.ts";
import { configureHost, hostIs } from "../support/hosts.ts";
import { startSshd } from "../support/sshd.ts";
import { createWorld } from "../support/world.ts";

const ROUNDS = Number(process.env.AWB_CASES ?? 4);
const SECRET = "secret-of-the-laptop";

/**
 * Each round cuts the link twice. One cut comes so many notifications into the turn, and then so many milliseconds. The
 * other follows a call whose reply was lost, or that was lost itself: the prompt, or one of the two answers.
 */
const points = await fc.sample(fc.noBias(fc.tuple(fc.nat(14), fc.nat(40), fc.nat(1))), {
  seed: Number(process.env.AWB_SEED ?? 1),
  numRuns: ROUNDS,
});
const rounds = points.map(([news, ms, answer], round) => ({
  round,
  agent: ["pi", "claude"][round % 2],
  news,
  ms,
  lostCall: [0, 1 + answer, 1 + answer, 0][round % 4],
  loses: round % 3 === 2 ? "calls" : "replies",
}));

/** Returns the blocks that a client has after these batches. */
function replay(batches) {
  let blocks = new Map();
  for (const { reset, changes } of batches) {
    if (reset) blocks = new Map();
    for (const change of changes) {
      if (change.op === "put") blocks.set(change.block.id, structuredClone(change.block));
      else blocks.get(change.id).text += change.text;
    }
  }
  return [...blocks.values()].map(({ id, turn, kind, text, status }) => ({ id, turn, kind, text, status }));
}

const environmentsIn = ({ home }) =>
  readdirSync("/proc")
    .map((pid) => orNothing(() => readFileSync(`/proc/${pid}/environ`, "latin1")) ?? "")
    .filter((environment) => environment.includes(`HOME=${home}\0`));

test(
  "however ssh is cut during real turns, no event is missed or doubled, and prompts and answers take effect once @slow",
  async () => {
    const [world, far] = [await createWorld(), addAgents(await createWorld({ pi: "real" }))];
    const { wire, configure, close } = await startSshd(world, far);
    onTestFinished(close);
    Object.assign(world.env, { LC_SECRET: SECRET, API_KEY: SECRET });
    configure("SendEnv LC_* API_KEY");
    configureHost(world, "big", { ssh: "far", timeout_seconds: 120 });
    await hostIs(world, "big", "up");
    const [client, there] = [await world.connect(), await far.connect()];
    await client.call("hello", { token: world.discovery().token, hosts: true, launch: world.launch });
    const sessions = {};
    for (const agent of ["pi", "claude"]) {
      const { id } = await client.call("sessions.create", { host: "big", cwd: far.project, agent });
      sessions[agent] = { id, first: await client.call("sessions.subscribe", { session: id }), prompts: [] };
    }
    far.write("log.txt", "");
    let logged = "";

    /** Cuts the link, and has it made again without the pause that so many cuts would earn. */
    async function cut() {
      await client.until(async () => (await client.call("hosts.connect", { host: "big" })).state === "up");
      const heard = client.heard("hosts.changed").length;
      wire.cut();
      await client.until(() => client.heard("hosts.changed").length > heard);
      await client.call("hosts.connect", { host: "big" });
    }

    for (const { round, agent, news, ms, lostCall, loses } of rounds) {
      const where = JSON.stringify(rounds[round]);
      const { id: session, first, prompts } = sessions[agent];
      const { run } = DIALECTS[agent];
      far.script(`r${round}`, [
        {
          text: "Let me note it down first.",
          chunk: 4,
          delayMs: 15,
          ...run(`env >> env.txt; echo ${round}a >> log.txt`),
        },
        { text: "And then once more.", chunk: 4, delayMs: 15, ...run(`echo ${round}b >> log.txt`) },
        { text: "That is all for this round.", chunk: 4, delayMs: 15 },
      ]);
      const heard = () => client.heard("blocks.changed").length + client.heard("request.opened").length;
      const start = heard();
      // The two cuts take turns, so that neither undoes the other's set-up.
      let cuts = Promise.resolve();
      const inTurn = (work) => (cuts = cuts.then(work));
      let calls = 0;
      function send(method, params, tookEffect) {
        if (calls++ !== lostCall) return client.call(method, params);
        return inTurn(async () => {
          await client.call("sessions.turns", { session });
          wire.loses = loses;
          const reply = client.call(method, params);
          await (loses === "replies" ? there.until(tookEffect) : client.call("hosts.list", {}));
          await Promise.all([reply, cut()]);
        });
      }

      prompts.push(`play:r${round}`);
      const infoThere = () => there.call("sessions.get", { session });
      const turn = (async () => {
        await send(
          "sessions.prompt",
          { session, text: prompts.at(-1) },
          async () => (await infoThere()).turns === prompts.length,
        );
        expect(await infoThere(), where).toMatchObject({ turns: prompts.length, queue: [] });
        for (const step of ["a", "b"]) {
          const isNext = (request) => JSON.stringify(request).includes(`echo ${round}${step} `);
          const { id } = await client.until(() => client.heard("request.opened").find(isNext));
          await send("requests.answer", { request: id, allow: true }, () =>
            there.heard("request.closed").some((closed) => closed.id === id),
          );
        }
        const isOver = ({ id, turns, status }) => id === session && turns === prompts.length && status === "idle";
        await client.until(() => client.heard("session.changed").some(isOver));
      })();
      await Promise.race([client.until(() => heard() >= start + news), turn]);
      await new Promise((due) => setTimeout(due, ms));
      await Promise.all([inTurn(cut), turn]);

      logged += `${round}a\n${round}b\n`;
      expect(far.read("log.txt"), where).toBe(logged);
      expect(await infoThere(), where).toMatchObject({ turns: prompts.length, status: "idle", queue: [] });
      const truth = replay([await there.call("sessions.subscribe", { session })]);
      const seen = () =>
        replay([first, ...client.heard("blocks.changed").filter((batch) => batch.session === session)]);
      await expect.poll(() => seen().slice(-truth.length), { message: where }).toEqual(truth);
      for (const name of ["request.opened", "request.closed"]) {
        const ids = (listener) => listener.heard(name).map(({ id }) => id);
        await expect.poll(() => ids(client), { message: where }).toEqual(ids(there));
      }
    }

    expect(far.read("env.txt")).toContain(`HOME=${far.home}`);
    expect(environmentsIn(far).length).toBeGreaterThan(3);
    expect([far.read("env.txt"), ...environmentsIn(far), JSON.stringify(far.modelCalls)].join()).not.toContain(SECRET);
    expect(far.stateHolding(SECRET)).toEqual([]);
  },
  120_000 + 30_000 * ROUNDS,
);
