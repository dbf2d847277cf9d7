import { once } from "node:events";
import { createServer } from "node:http";
import { expect, onTestFinished, test } from "vitest";
import { openDesk } from "../support/desk.ts";
import { createWorld, isAlive } from "../support/world.ts";

async function openEmptySession() {
  const world = await createWorld();
  const { id } = await (await world.connect()).call("sessions.create", { cwd: world.project });
  return { world, ...(await openDesk(world, id)) };
}

test("the browser tab opens 0.0.0.0, says when nothing listens, and loads the page once something does @slow", async () => {
  const { page, press, sees, view, command } = await openEmptySession();
  let greeting = "first start";
  const server = createServer((_, response) => response.end(greeting));
  onTestFinished(() => void server.close());
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = server.address();
  await command("Open a tab: Browser");
  await view.getByLabel("Address").fill(`0.0.0.0:${port}`);
  await press("Load");
  await sees("first start", page.frameLocator("iframe"));

  server.closeAllConnections();
  await once(server.close(), "close");
  await press("Load");
  await sees(`Nothing is listening on port ${port}`, view);
  expect(await view.getByText("framed").count()).toBe(0);
  greeting = "second start";
  server.listen(port, "127.0.0.1");
  await sees("second start", page.frameLocator("iframe"));
});

test("closing a terminal asks while a program runs in it, and five tabs can be read @slow", async () => {
  const { world, page, press, sees, view, dialog, command } = await openEmptySession();
  world.write("configuration.ts", "");
  await command("Open a tab: File");
  await page.getByRole("treeitem", { name: "configuration.ts" }).dblclick();
  for (const kind of ["Review", "Console", "Artifacts", "Terminal"]) await command(`Open a tab: ${kind}`);
  await sees(/project[$#]/, view);
  const clipped = (all) => all.filter((each) => each.scrollWidth > each.clientWidth).map((each) => each.textContent);
  expect(await page.locator(".tab .clip").evaluateAll(clipped)).toEqual([]);

  await page.setViewportSize({ width: 390, height: 800 });
  await page.waitForFunction(() => {
    const [row, tab] = [".tabs", "[role=tab][aria-selected=true]"].map((each) =>
      document.querySelector(each).getBoundingClientRect(),
    );
    return tab.left >= row.left && tab.right <= row.right;
  });
  await page.setViewportSize({ width: 1500, height: 900 });

  await page.keyboard.type("sleep 600 & echo pid $!; sh -c 'echo ser\"\"ving; exec sleep 700'\n");
  await sees("serving", view);
  const [, pid] = /pid (\d+)/.exec(await view.getByText(/^pid \d+/).innerText());
  await press("Close Terminal");
  await sees(/sleep 600\n.*sleep 700/, dialog);
  await press("Cancel", dialog);
  expect(isAlive(pid)).toBe(true);
  await page.keyboard.press("Alt+w");
  await press("End and close", dialog);
  await page.getByRole("tab", { name: "Terminal" }).waitFor({ state: "detached" });
  await page.waitForFunction(() => document.activeElement.textContent.trim() === "Artifacts");
});
