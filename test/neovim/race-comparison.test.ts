import { expect, test } from "vitest";
import { startEditor } from "../support/editor.ts";
import { prepareRace, RACE_CHECK } from "../support/race.ts";
import { createWorld } from "../support/world.ts";

test("a check shows in the chat, and a race is started, compared, picked, undone and removed @slow", async () => {
  const world = await createWorld();
  await prepareRace(world, ["wrong", "right"]);
  const editor = await startEditor(world);
  await editor.open();
  await editor.ask("hello");
  await editor.command("AgentWorkbenchCheck cat a.txt");
  await editor.sees(/done in .* check passed\n[\s\S]*✓ check cat a.txt[\s\S]*● ready.*check passed/);
  world.write("b.txt", "another program's\n");
  await editor.sees(/done in .* check passed \(stale\)[\s\S]*● ready.*check passed \(stale\)/);

  async function choose(number, shown) {
    await editor.type(`${number}<CR>`);
    await editor.sees(shown);
  }
  await editor.command("AgentWorkbenchRace play:race");
  await editor.sees(/Start a race[\s\S]*Entries: /);
  await choose(2, /^Entries: /m);
  await editor.type("<C-u>pi pi<CR>");
  await editor.sees("2: Entries: pi, pi");
  await choose(3, /^Check:/m);
  await editor.type(`${RACE_CHECK}<CR>`);
  await editor.sees(`3: Check: ${RACE_CHECK}`);
  await choose(5, "Preset: accept-edits");
  await choose(5, "Preset: auto");
  await choose(1, /pi #1 +done +failed +1 file \+1 -1.*\n +pi #2 +done +passed/);

  await editor.type("q");
  await editor.loses("P pick");
  await editor.command("AgentWorkbenchRaces");
  await editor.sees(/pi #1 +done +failed[\s\S]*P pick/);

  await editor.type("<Tab>");
  await editor.sees("● pi #1");
  await editor.type("j<CR>");
  await editor.sees(/From pi #1 to pi #2[\s\S]*wrong/);
  await editor.type("q");
  await editor.sees("P pick");
  await editor.type("P");
  await editor.sees("Merge, as uncommitted changes");
  await choose(1, /pi #2 +picked/);
  expect(world.read("a.txt")).toBe("right\n");
  await editor.type("u");
  await editor.sees("Undo it");
  await choose(1, /pi #2 +done/);
  expect(world.read("a.txt")).toBe("old\n");

  await editor.type("D");
  await editor.sees("Remove it");
  await choose(1, "not merged: pi #1, pi #2");
  await choose(1, "Removed the race");
  expect(await world.json("races")).toEqual([]);
});
