import { expect, test } from "vitest";
import { eventually, openDesk } from "../support/desk.ts";
import { bash, edit, held, numbered, write } from "../support/steps.ts";
import { createWorld } from "../support/world.ts";

test("the inbox answers with one key each, approves nothing unseen, and starts a task, also on a phone @slow", async () => {
  const world = await createWorld();
  world.write("a.txt", "old\n");
  const start = (name, steps) => {
    world.script(name, steps);
    return world.json("run", name);
  };
  await start("broken", [{ status: 400 }]);
  await start("noted", [bash("touch noted"), { text: "I will use **make**." }]);
  await start("rejected", [bash("touch rejected")]);
  await start("long", [write("long.txt", numbered(50))]);
  await start("small", [edit("a.txt", "old", "<img src=x>")]);
  const client = await world.connect();
  const pending = async () => (await client.call("requests.list", {})).length;
  const { page, sees, press, dialog } = await openDesk(world);
  await page.clock.install();
  const preview = page.getByRole("region", { name: "Preview" });
  const offers = (name) => preview.getByRole("button", { name, disabled: false }).waitFor();
  await sees("4 waiting");
  await page.keyboard.press("Alt+i");
  await sees("+<img src=x>", preview);
  await offers("Approve");
  // The page itself repeats the key, so that no slowness of the test can put a pause between two presses.
  await page.evaluate(async () => {
    for (let press = 0; press < 20; press++) {
      document.activeElement.dispatchEvent(new KeyboardEvent("keydown", { key: "y", bubbles: true }));
      await new Promise((resolve) => setTimeout(resolve, 50));
    }
  });
  await offers("Read on");
  expect([await pending(), world.read("a.txt")]).toEqual([3, "<img src=x>\n"]);
  await page.keyboard.press("y");
  await offers("Approve");
  await page.keyboard.press("y");
  await sees("touch rejected", preview);
  await page.setViewportSize({ width: 375, height: 667 });
  await offers("Reject");
  // With the page's clock stopped, the list is not refreshed between these two answers.
  await page.clock.pauseAt(Date.now() + 60_000);
  await page.keyboard.press("n");
  await sees("touch noted", preview);
  await page.keyboard.type("muse make\n");
  await sees(/^Failed: /, preview);
  await page.clock.resume();
  await eventually(() => world.modelSaw()).toContain("use make");
  expect(Object.keys(world.tree()).sort()).toEqual(["a.txt", "long.txt"]);
  await offers("Mark as read");
  expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(375);

  await page.keyboard.type("xjx");
  await press("Stop 2");
  await press("Stop", dialog);
  await dialog.waitFor({ state: "hidden" });
  expect((await world.json("ls")).filter(({ status }) => status === "stopped")).toHaveLength(2);

  const task = held("Working in the background.");
  world.script("task", [{ ...task.step, tools: bash("touch unseen").tools }]);
  await page.getByLabel("Task").fill("play:task");
  await page.keyboard.press("Enter");
  await press("Start", dialog);
  await page.getByRole("region", { name: "All sessions" }).getByRole("button", { name: "play:task" }).click();
  await sees("Working in the background.", preview);

  // A request that opens in the middle of a reply takes none of its letters as a key, and is not what the reply answers.
  await page.keyboard.type("mthank ");
  task.finish("");
  await offers("Approve");
  await page.keyboard.type("you\n");
  await eventually(async () => (await world.json("ls"))[0].queue).toMatchObject([{ title: "thank you" }]);
  expect(await pending()).toBe(1);

  // The same holds when the session is deleted in the middle of a reply.
  const listed = page.getByRole("region", { name: "All sessions" }).getByRole("button", { name: "play:task" });
  await listed.click();
  const box = preview.getByRole("textbox");
  await box.fill("are ");
  await world.awb("delete", (await world.json("ls"))[0].id, "--yes");
  await listed.waitFor({ state: "detached" });
  await page.keyboard.type("you there");
  // The deletion has erased the start of the draft.
  expect(await box.inputValue()).toBe("you there");
});
