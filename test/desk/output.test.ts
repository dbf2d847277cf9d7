import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { expect, test } from "vitest";
import { openDesk } from "../support/desk.ts";
import { bash } from "../support/steps.ts";
import { createWorld } from "../support/world.ts";

const upTo = (count) => Array.from({ length: count }, (_, n) => n + 1).join("\n");

test("a running command's output is whole, holds still when scrolled up, and is kept up to a stated limit @slow", async () => {
  const world = await createWorld({ pi: "real" });
  await world.sh("mkfifo first second");
  world.script("count", [
    bash("seq 3000; cat first; seq 3001 5000; cat second; exit 3"),
    bash("seq 400000"),
    { text: "Counted." },
  ]);
  const { id } = await world.json("run", "play:count", "--allow", "shell", "--detach");
  const { page, sees, send, command, view } = await openDesk(world, id);
  await page.getByRole("button", { name: /run seq 3000/ }).click();
  await command("Open a tab: Console");
  const scrollers = [page.locator(".from-end"), view.locator(".feed")];
  const chunkOf = (scroller, row) =>
    scroller.locator(".output > div", { hasText: new RegExp(`^${row}$`, "m") }).first();
  const places = () => Promise.all(scrollers.map(async (each) => Math.round((await chunkOf(each, 2).boundingBox()).y)));
  const painted = () =>
    page.evaluate(() => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done))));
  for (const scroller of scrollers) {
    await chunkOf(scroller, 2).waitFor();
    await chunkOf(scroller, 3000).waitFor();
    await chunkOf(scroller, 1100).evaluate((chunk) => chunk.scrollIntoView());
  }
  await painted();
  const before = await places();

  await writeFile(join(world.project, "first"), "");
  for (const scroller of scrollers) await chunkOf(scroller, 5000).waitFor();
  await painted();
  for (const [index, place] of (await places()).entries()) expect(Math.abs(place - before[index])).toBeLessThan(3);
  await writeFile(join(world.project, "second"), "");
  await sees("Counted.");
  await sees("Only the first 1,000,000 characters and the end", view);
  await painted();
  expect(Math.abs((await places())[1] - before[1])).toBeLessThan(3);

  await send("!seq 4000");
  await sees("4000 lines");
  const [failed, flood, own] = await world.outputs(id);
  expect([failed, own.trimEnd()]).toEqual([`${upTo(5000)}\n\nCommand exited with code 3`, upTo(4000)]);
  expect([flood.startsWith(upTo(100_000)), flood.includes("\n400000\n"), flood.length < 1_100_000]).toEqual([
    true,
    true,
    true,
  ]);
});
