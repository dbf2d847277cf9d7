import { existsSync } from "node:fs";
import { expect, test } from "vitest";
import { prepareRace, RACE_CHECK } from "../support/race.ts";
import { bash, held, write } from "../support/steps.ts";
import { createWorld } from "../support/world.ts";

const column = (race, name) => race.rows.map(({ cells }) => cells[race.columns.indexOf(name)].text);

test("a race is compared, its winner is picked and taken back, and the rest stay until it is removed", async () => {
  const world = await createWorld();
  await prepareRace(world, ["wrong", "right", "right too"]);
  world.write("notes.txt", "mine\n");
  const refused = [
    [["--agents", "pi"], 2, "from 2 to 8"],
    [["--agents", "pi,".repeat(9).slice(0, -1)], 2, "from 2 to 8"],
    [["--agents", "pi,nobody"], 1, 'no agent "nobody"'],
    [["--agents", "pi,pi", "--attempts", "2"], 1, "no check"],
    [["--agents", "pi,pi", "--branch", "taken"], 1, "taken-2"],
  ];
  await world.sh("git branch taken-2");
  for (const [args, code, words] of refused)
    expect(await world.awb("race", "x", ...args)).toMatchObject({ code, stderr: expect.stringContaining(words) });
  expect([await world.json("races"), await world.sh("git worktree list | wc -l")]).toEqual([[], "1\n"]);

  const flags = ["--allow", "shell", "--check", `date > log; ${RACE_CHECK}`, "--with-changes", "--branch", "try"];
  const ran = await world.awb("race", "play:race", "--agents", "pi,pi:scripted/other,pi", ...flags, "--json");
  expect(ran.code, ran.stderr).toBe(0);
  const race = JSON.parse(ran.stdout);
  const [first, second, third] = race.entries;
  expect(race.entries.map(({ model, check, worktree }) => [model, check.passed, worktree.branch])).toEqual([
    ["scripted", false, "try-1"],
    ["other", true, "try-2"],
    ["scripted", true, "try-3"],
  ]);
  expect(world.read(`${third.cwd}/notes.txt`)).toBe("mine\n");
  expect((await world.json("ls")).filter(({ overlaps }) => overlaps)).toEqual([]);
  expect(column(race, "Entry")).toEqual(["pi #1", "pi:scripted/other", "pi #2"]);
  expect(column(race, "Diff")).toEqual(Array(3).fill("1 file +1 -1"));
  expect((await world.awb("diff", third.id, "--against", second.id)).stdout).toMatch(
    /^diff.*a\.txt\n[^d]*d.*\n.*\n.*\n.*\n-right\n\+right too\n$/,
  );

  await world.sh("rm log", second.cwd);
  expect(await world.json("pick", second.id)).toMatchObject({
    applied: true,
    summary: expect.arrayContaining([expect.stringContaining("stale")]),
  });
  expect(world.read("a.txt")).toBe("right\n");
  expect((await world.awb("races", first.id.slice(0, 8))).stdout).toMatch(
    /pi #1 +done +failed.*\n.*other +picked +passed \(stale\)/,
  );
  expect(await world.awb("pick", third.id)).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("picked already"),
  });
  await world.awb("rewind", second.id, "--undo", "--yes");
  expect(world.read("a.txt")).toBe("old\n");
  expect((await world.awb("pick", third.id)).code).toBe(0);

  const kept = await world.awb("races", race.id, "--remove");
  expect(kept).toMatchObject({ code: 1, stderr: expect.stringContaining("not merged: pi #1, pi:scripted/other") });
  expect(race.entries.every(({ cwd }) => existsSync(cwd))).toBe(true);
  await world.awb("races", race.id, "--remove", "--force");
  expect([await world.json("races"), race.entries.some(({ cwd }) => existsSync(cwd))]).toEqual([[], false]);
  expect([world.read("a.txt"), world.read("notes.txt"), existsSync(`${world.project}/log`)]).toEqual([
    "right too\n",
    "mine\n",
    false,
  ]);
});

test("entries take turns, one that fails or asks holds up no other, and a restart loses none @slow", async () => {
  const world = await createWorld();
  await prepareRace(world, []);
  const slow = held("Thinking");
  const firstSteps = [{ status: 400 }, bash("touch asked"), slow.step];
  world.script("race", (_, step) => (step === 0 ? [firstSteps.shift() ?? write("a.txt", "right\n")] : []));
  const args = ["--allow", "write", "--check", RACE_CHECK, "--detach"];
  const { id, entries } = await world.json("race", "play:race", "--agents", "pi,pi,pi,pi", ...args);
  await world.shows(entries[2].id, "Thinking");
  expect(column(await world.json("races", id), "State")).toEqual(["failed", "needs you", "working", "waiting"]);

  await world.killDaemon();
  expect(column(await world.json("races", id), "State")).toEqual([
    "failed",
    "interrupted",
    "interrupted",
    "not started",
  ]);
  expect((await world.awb("races", id, "--wait")).code).toBe(1);
  const resumed = await world.json("races", id, "--resume");
  expect(resumed.entries.map(({ turns, check }) => [turns, check.passed])).toEqual([
    [2, true],
    [2, true],
    [2, true],
    [1, true],
  ]);
  expect((await world.awb("races", id, "--resume")).stderr).toContain("No entry");

  firstSteps.push(held("Again").step);
  const next = await world.json("race", "play:race", "--agents", "pi,pi", ...args);
  await world.shows(next.entries[0].id, "Again");
  expect(column(await world.json("races", next.id, "--abort"), "State")).toEqual(["aborted", "not started"]);
});
