import { join } from "node:path";
import { expect, test } from "vitest";
import { eventually, openDesk } from "../support/desk.ts";
import { section } from "../support/saved-session.ts";
import { bash, held } from "../support/steps.ts";
import { createWorld } from "../support/world.ts";

test("a failed turn, two waiting sessions and two projects of one name can each be reached, and the failed one goes on @slow", async () => {
  const world = await createWorld();
  world.script("fail", [{ status: 400 }]);
  await world.sh('"$AWB" run play:fail || true', join(world.write("../other/project/x", ""), ".."));
  await world.propose([bash("touch first")]);
  await world.propose([bash("touch second")]);
  const { page, sees, press, send, pick, prompt } = await openDesk(world);
  await sees(/^failed$/, page.getByRole("region", { name: "other/project" }));
  await page.getByRole("region", { name: /^awb-test.*\/project$/ }).waitFor();
  for (const command of ["touch first", "touch second", "touch first"]) {
    await page.keyboard.press("Alt+a");
    await sees(command, page.locator(".request:focus"));
  }

  await page.getByRole("region", { name: "other/project" }).getByText("play:fail").click();
  await sees("The last turn failed.");
  world.script("fail", [{ status: 429, error: { message: "Usage limit reached. Try again in 90 min." } }]);
  await page.keyboard.press("Alt+r");
  await sees(/pi: usage limit, resets at \d\d:\d\d/);
  await press("Wait and go on");
  await sees(/pi: waiting, goes on at/);
  await press("Hand over");
  await pick(/^pi/);
  await sees(/Took over from pi/);
  world.script("why", [{ text: "Use **tabs**." }]);
  await send("/btw play:why");
  await sees("Use tabs.", page.getByRole("region", { name: "Side question" }));
  expect(world.modelSaw()).toContain("play:fail");
  await page.keyboard.press("Alt+u");
  await eventually(() => prompt.inputValue()).toBe("Use **tabs**.");
  await press("from pi");
  await sees("This work was handed over to pi.");
});

test("a search goes to the hit in a long answer or output, and highlights it", async () => {
  const world = await createWorld();
  const filler = Array.from({ length: 30 }, (_, n) => section(n)).join("");
  await world.turn([bash("seq 1500"), { text: `${filler}- The **rare bird** sings in \`tree.ts\`.\n\n${filler}` }]);
  const { page, sees } = await openDesk(world);
  const hitInView = () =>
    page.evaluate(() => {
      const [hit] = CSS.highlights.get("search-hit") ?? [];
      const { x, y } = hit?.getBoundingClientRect() ?? { x: 0, y: 0 };
      return document.elementFromPoint(x + 2, y + 5)?.contains(hit?.startContainer ?? null) && `${hit}`;
    });
  const matches = page.getByRole("region", { name: "Matches" });
  await page.getByLabel("Search sessions").fill("Rare bird");
  await sees("The rare bird sings in tree.ts.", matches);
  await matches.getByRole("button").click();
  await eventually(hitInView).toBe("rare bird");
  await page.getByLabel("Search sessions").fill("1234");
  await matches.getByRole("button", { name: /^1234/ }).click();
  await eventually(hitInView).toBe("1234");
});

test("on a phone, Back leads to the list, a turn that ends behind it is unread, and Enter starts a line @slow", async () => {
  const world = await createWorld();
  const answer = held("Thinking");
  world.script("slow", [answer.step]);
  await world.turn([]);
  const id = await world.turn([]);
  const { page, press, sees, prompt } = await openDesk(world, undefined, { viewport: { width: 375, height: 667 } });
  const list = page.getByRole("navigation", { name: "Sessions" });
  await list.getByRole("button", { name: /turn-1/ }).click();
  await press("All sessions");
  await list.getByRole("button", { name: /turn-2/ }).click();
  await prompt.fill("play:slow");
  await prompt.press("Enter");
  await prompt.pressSequentially("more");
  expect(await prompt.inputValue()).toBe("play:slow\nmore");
  await press("Send");
  await sees("Thinking");

  await page.goBack();
  await list.waitFor();
  await list.getByRole("button", { name: /turn-2/ }).click();
  await press("All sessions");
  await eventually(async () => (await world.json("show", id)).shown).toBe(false);
  answer.finish(" done");
  await list
    .getByRole("button", { name: /turn-2/ })
    .getByRole("img", { name: "unread" })
    .click();
  await eventually(async () => (await world.json("show", id)).unread).toBe(false);
});

test("sessions are charted, archived, brought back and deleted @slow", async () => {
  const world = await createWorld();
  const [first, second] = [await world.json("run", "Sweep <b>up</b>"), await world.json("run", "Dust")];
  await world.awb("archive", first.id);
  const { page, sees } = await openDesk(world);
  const [lane, dialog] = [page.getByRole("navigation", { name: "Sessions" }), page.getByRole("dialog")];
  async function run(command) {
    await dialog.waitFor({ state: "hidden" });
    await page.keyboard.press("Control+k");
    await dialog.getByRole("option", { name: command }).click();
  }
  await lane.getByRole("button", { name: /^Dust/ }).click();
  await lane.getByRole("button", { name: "What it cost" }).click();
  await dialog.getByRole("img", { name: /pi: 2\d\d tokens, cost unknown/ }).waitFor();
  await dialog.getByRole("button", { name: "By project" }).click();
  await dialog.getByRole("row", { name: /project 2 200 .* unknown/ }).waitFor();
  await dialog.getByRole("button", { name: "Close" }).click();

  await run("Archive the session");
  await lane.getByLabel("archived").waitFor();
  expect(await lane.getByRole("button", { name: /^Sweep/ }).count()).toBe(0);
  await run("Archived sessions");
  await dialog.getByLabel("Sweep <b>up</b>").check();
  await dialog.getByRole("button", { name: "Bring back" }).click();
  await lane.getByRole("button", { name: /^Sweep/ }).waitFor();
  await dialog.getByLabel("Dust").check();
  await dialog.getByRole("button", { name: "Delete…" }).click();
  await sees("It is open in a window, which will leave it.", dialog);
  await dialog.getByRole("button", { name: "Delete", exact: true }).click();
  await sees("Choose a session, or start one");
  expect(await lane.getByRole("button", { name: /^Dust/ }).count()).toBe(0);
  expect(await world.awb("show", second.id)).toMatchObject({ code: 1 });
});
