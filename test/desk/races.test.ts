import { expect, test } from "vitest";
import { openDesk } from "../support/desk.ts";
import { prepareRace, RACE_CHECK } from "../support/race.ts";
import { createWorld } from "../support/world.ts";

test("a check shows in the conversation, and a race is started, compared, picked, undone and removed @slow", async () => {
  const world = await createWorld();
  await prepareRace(world, ["wrong", "right"]);
  const { page, dialog, view, send, sees, press } = await openDesk(world, (await world.json("run", "hello")).id);
  await send("/check echo '<b>bro'ken; false");
  await sees("<b>broken");
  await sees("check failed", page.locator(".receipt"));

  await send("/race play:race");
  await dialog.getByLabel("Entries").fill("pi, pi");
  await dialog.getByLabel("Check").fill(RACE_CHECK);
  await dialog.getByLabel("Preset").selectOption("auto");
  await press("Start the race");
  const [loser, winner] = ["pi #1", "pi #2"].map((name) => view.getByRole("region", { name }));
  await sees("failed", loser);
  await sees("passed", winner);
  await sees("1 file +1 -1", winner);

  for (const entry of [loser, winner]) await entry.getByLabel("Compare").check();
  await press("Diff of the two");
  await sees("wrong", view);
  await page.getByRole("tab", { name: "Race" }).click();
  await press("Pick", winner);
  await sees("a.txt", dialog);
  await press("Merge", dialog);
  await sees("picked", winner);
  expect(world.read("a.txt")).toBe("right\n");
  await press("Undo the pick", winner);
  await sees("a.txt", dialog);
  await press("Undo", dialog);
  await sees("done", winner);
  expect(world.read("a.txt")).toBe("old\n");

  await press("Remove the race");
  await press("Remove", dialog);
  await press("Delete it for good", dialog);
  await sees("This session is in no race");
});
