// `AWB_KILLS=200 scripts/test kills` is the long form, and `AWB_SEED` gives other points.
import { spawn } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { AWB } from "../support/scratch.ts";
import { bash, edit, numbered, read } from "../support/steps.ts";
import { createWorld, isAlive } from "../support/world.ts";

const KILLS = Number(process.env.AWB_KILLS ?? 6);
const ROUNDS_A_WORLD = 25;
const VICTIMS = ["daemon", "agent", "client"];
const FILLER = numbered(20_000);

/** A point is so many notifications into the turn, and then so many milliseconds. */
const points = await fc.sample(fc.noBias(fc.tuple(fc.nat(26), fc.nat(40))), {
  seed: Number(process.env.AWB_SEED ?? 1),
  numRuns: KILLS,
});
const rounds = points.map(([news, ms], round) => ({ round, news, ms, victim: VICTIMS[round % 3] }));
const batches = Object.values(Object.groupBy(rounds, ({ round }) => Math.floor(round / ROUNDS_A_WORLD)));

function processesIn({ home }) {
  return readdirSync("/proc").flatMap((pid) => {
    try {
      const environment = readFileSync(`/proc/${pid}/environ`, "latin1").split("\0");
      return environment.includes(`HOME=${home}`) ? readFileSync(`/proc/${pid}/cmdline`, "latin1") : [];
    } catch {
      return [];
    }
  });
}

/** Approves all that is asked, until the session is at rest or the daemon is gone. */
async function attend(client, session) {
  const work = client.until(async () => {
    for (const { id } of await client.call("requests.list", {}))
      await client.call("requests.answer", { request: id, allow: true }).catch(() => {});
    const { status } = await client.call("sessions.get", { session });
    return status !== "working" && status !== "attention";
  });
  await Promise.race([work.catch(() => {}), client.closed]);
}

test.each(batches.map((batch) => [batch[0].round, batch]))(
  "from kill %i on, nothing acknowledged is lost, torn, doubled, stuck or left running",
  async (_, batch) => {
    const world = await createWorld({ pi: "real" });
    world.write("big.txt", `${FILLER}END\n`);
    world.write("log.txt", "");
    const session = await world.turn([read("big.txt")]);
    const acknowledged = [];
    let written = "";

    for (const { round, news, ms, victim } of batch) {
      const where = JSON.stringify({ round, news, ms, victim });
      const mark = `round ${round};\n`;
      world.script(`r${round}`, [
        { text: "Let me look at it first.", chunk: 4, delayMs: 10, ...read("log.txt") },
        edit("big.txt", "END", `${mark}END`),
        bash(`sleep 0.1 && echo 'round ${round};' >> log.txt`),
        { text: "That is all for this round.", chunk: 4, delayMs: 10 },
      ]);
      const client = await world.connect();
      const send = (text) =>
        client.call("sessions.prompt", { session, text, launch: world.launch }).then(() => acknowledged.push(text));
      await client.call("sessions.subscribe", { session });
      if (victim !== "daemon" || round % 2) await client.call("agent.choices", { session, launch: world.launch });
      const [agent] = world.agents();
      const watcher =
        victim === "client" &&
        spawn(AWB, ["run", `watching ${round}.`, "--session", session], {
          env: world.env,
          cwd: world.project,
          stdio: "ignore",
        });
      await Promise.all([send(`play:r${round} .`), send(`queued ${round}.`)]);

      const attending = attend(client, session);
      const heard = () => client.heard("blocks.changed").length + client.heard("request.opened").length;
      await Promise.race([client.until(() => heard() >= news), attending]);
      await new Promise((due) => setTimeout(due, ms));
      if (watcher) watcher.kill("SIGKILL");
      else process.kill(victim === "agent" ? agent : world.discovery().pid, "SIGKILL");
      await (victim === "daemon" ? client.closed : attending);

      const after = await world.connect();
      await attend(after, session);
      const { blocks, session: info } = await after.call("sessions.blocks", { session });
      expect(["idle", "interrupted"], where).toContain(info.status);
      const told = blocks.flatMap(({ kind, text }) => (kind === "prompt" ? [text] : []));
      const paused = info.queue.filter((item) => item.paused).map(({ title }) => title);
      for (const text of acknowledged)
        expect(
          [...told, ...paused].filter((line) => line === text),
          where,
        ).toHaveLength(1);

      const big = world.read("big.txt");
      written += big.includes(mark) || victim === "client" ? mark : "";
      expect(big === `${FILLER}${written}END\n`, where).toBe(true);
      const logged = world.read("log.txt").split("\n");
      expect(new Set(logged).size, where).toBe(logged.length);
      if (victim === "client")
        expect([logged.includes(mark.trim()), told.includes(`queued ${round}.`)], where).toEqual([true, true]);
      expect(readdirSync(world.project), where).toEqual(["big.txt", "log.txt"]);
      const store = new DatabaseSync(join(world.state, "store.db"), { readOnly: true });
      expect(store.prepare("PRAGMA integrity_check").get().integrity_check, where).toBe("ok");
      store.close();
      if (victim !== "client" && agent) expect(isAlive(agent), where).toBe(false);
      for (const each of [client, after]) each.close();
    }

    const rewound = await world.awb("rewind", session, "--turn", "1", "--files", "--yes");
    expect(world.read("big.txt") === `${FILLER}END\n`, rewound.stdout).toBe(true);
    // Anyone may have changed a file while a command ran with no daemon, so that one is left alone.
    expect(world.read("log.txt") === "" || rewound.stdout.includes("log.txt: it is uncertain"), rewound.stdout).toBe(
      true,
    );
    await world.awb("kill-server");
    expect(processesIn(world)).toEqual([]);
  },
  600_000,
);
