import { expect, test } from "vitest";
import { openDesk } from "../support/desk.ts";
import { savePiSession } from "../support/saved-session.ts";
import { createWorld } from "../support/world.ts";

test("an action runs once however often it is clicked, its error stays, and the focus keeps its place @slow", async () => {
  const world = await createWorld();
  const { id } = savePiSession(world, 1);
  world.write("a.txt", "one\n");
  await world.sh(`git init -q; git config user.name t; git config user.email t@example.com
    git commit -q --allow-empty -m one; git add a.txt; mkfifo ../gate
    printf '#!/bin/sh\\necho run >> ../runs; cat ../gate; exit 1\\n' > .git/hooks/pre-commit; chmod +x .git/hooks/pre-commit`);
  const { page, press, button, sees, command, view } = await openDesk(world, id);
  await page.clock.install();
  await command("Open a tab: Review");
  await view.getByRole("combobox").first().selectOption("staged");
  await view.getByRole("textbox").fill("Add a");
  await button("Commit 1 file").dblclick();
  await page.locator("button[aria-busy]", { hasText: "Commit" }).click({ force: true });
  await view.getByRole("textbox").press("Control+Enter");
  await world.sh("echo the hook says no > ../gate");
  await sees("the hook says no");
  await page.clock.fastForward("10:00");
  expect([world.read("../runs"), await page.getByText("the hook says no").count()]).toEqual(["run\n", 1]);

  await press("Hide the panel");
  await page.waitForFunction(
    () => document.activeElement !== document.body && document.activeElement.checkVisibility(),
  );
});
