// `AWB_ROUNDS=30 scripts/test authorship` is the long form, and `AWB_SEED` gives other overlaps.
import { join } from "node:path";
import { expect, test } from "vitest";
import { addAgents } from "../support/agents.ts";
import { DIALECTS } from "../support/contract.ts";
import { seeded } from "../support/functions.ts";
import { bash, tool } from "../support/steps.ts";
import { createWorld } from "../support/world.ts";

const ROUNDS = Number(process.env.AWB_ROUNDS ?? 2);
const WRITES_A_ROUND = 20;
const SHARED = ["shared-0", "shared-1", "shared-2", "deep/shared-3"];
const COMMANDS = {
  pi: bash,
  claude: (command) => tool("Bash", { command }),
  codex: DIALECTS.codex.run,
};

/**
 * Rewrites take turns. Otherwise one could drop a line that another, which had read it, then puts back, and that line
 * would rightly be the second writer's.
 */
const inTurn = (command) => `{ flock 9; ${command}; } 9< .`;

/** The ways in which programs add a line to a file. */
const WAYS = [
  (file, line) => `echo '${line}' >> ${file}`,
  (file, line) => inTurn(`sed -i '$a ${line}' ${file}`),
  (file, line, who) => inTurn(`{ cat ${file}; echo '${line}'; } > .${who}.tmp; mv .${who}.tmp ${file}`),
  (file, line) => `{ sleep 0.03; echo '${line}'; } >> ${file}`,
];

test("three agents and the user write in one directory at random moments, and no line goes to the wrong author", async () => {
  const world = addAgents(await createWorld({ pi: "real" }));
  const pick = seeded(Number(process.env.AWB_SEED ?? 1));
  const agents = Object.keys(COMMANDS);
  const own = [...agents, "user"].map((who) => `own-${who}`);
  for (const name of [...SHARED, ...own]) world.write(name, "user wrote the start\n");
  const client = await world.connect();
  const sessions = {};
  for (const agent of agents) sessions[agent] = await world.turn([], "--agent", agent);

  for (let round = 0, count = 0; round < ROUNDS; round++) {
    // All four wait for each other, so that their writes do overlap.
    const barrier = `until [ $(ls .ready-${round}-* | wc -l) = 4 ]; do sleep 0.01; done`;
    function scriptOf(who) {
      const writes = Array.from({ length: WRITES_A_ROUND }, () => {
        const file = pick(3) ? SHARED[pick(SHARED.length)] : `own-${who}`;
        return `sleep ${pick(120) / 1000}; ${WAYS[pick(WAYS.length)](file, `${who} wrote ${++count}`, who)}`;
      });
      return `sh ${world.write(`.script-${who}`, [`touch .ready-${round}-${who}`, barrier, ...writes].join("\n"))}`;
    }
    await Promise.all([
      ...agents.map((agent) => world.turn([COMMANDS[agent](scriptOf(agent))], "--session", sessions[agent])),
      world.sh(scriptOf("user")),
    ]);
  }

  const tally = { certain: 0, uncertain: 0 };
  for (const name of [...SHARED, ...own]) {
    for (const [index, line] of world.read(name).trimEnd().split("\n").entries()) {
      const found = await client.call("blame.line", { path: join(world.project, name), line: index + 1 });
      if (SHARED.includes(name)) tally[found?.uncertain ? "uncertain" : "certain"]++;
      if (!found?.uncertain || own.includes(name))
        expect([found?.session, found?.uncertain ?? false], `${name}: ${line}`).toEqual([
          sessions[line.split(" ")[0]],
          false,
        ]);
    }
  }
  for (const agent of agents) {
    const names = (await world.changed(sessions[agent])).filter((row) => !/shared-|\.ready-\d+-/.test(row));
    expect(names).toEqual([`modified own-${agent}`]);
  }
  if (process.env.AWB_ROUNDS) console.log("Lines of the shared files:", tally);
  expect(tally.certain).toBeGreaterThan(0);
}, 600_000);
