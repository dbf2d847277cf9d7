import { once } from "node:events";
import { createServer } from "node:http";
import { expect, onTestFinished, test } from "vitest";
import { eventually, openDesk, pasteImage } from "../support/desk.ts";
import { addHost } from "../support/hosts.ts";
import { edit } from "../support/steps.ts";
import { createWorld } from "../support/world.ts";

/** Serves a page that shows the cookies that it got, what it finds in storage, and whether the desk's socket lets it in. */
async function servePage(desk) {
  const server = createServer(({ headers: { cookie = "none" } }, response) =>
    response.setHeader("content-type", "text/html").end(`<body><script>
      const say = (socket) => document.body.append("cookies ${cookie}, stored " + localStorage.length + ", socket " + socket);
      Object.assign(new WebSocket("ws://${desk}/socket"), { onopen: () => say("open"), onerror: () => say("refused") });
    </script>`),
  );
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  return server.address().port;
}

test("a session is started on a host, worked with, and loses nothing while the host is down @slow", async () => {
  const world = await createWorld();
  const host = await addHost(world);
  host.write("a.txt", "old\n");
  await host.sh("git init -q; git add .; git commit -qm one");
  const { page, url, press, button, sees, loses, send, prompt, dialog, view, command } = await openDesk(world);
  const port = await servePage(new URL(url).host);
  host.script("fix", [edit("a.txt", "old", "new"), { text: `Changed it. [Look](http://localhost:${port}/).` }]);

  await press("New session");
  await dialog.getByLabel("Machine").selectOption("big");
  await dialog.getByLabel("Project folder on big").fill(host.project);
  await press("Start", dialog);
  await page.getByRole("region", { name: "[big] project" }).waitFor();
  await pasteImage(prompt, "red.png");
  await send("play:fix");
  const card = page.locator(".request");
  await sees("big", card);
  await sees("new", card);
  await page.locator(".feed img").waitFor();
  expect(await page.title()).toContain("(1) Needs you · [big] play:fix");

  await card.getByLabel("Note for the agent").fill("A note");
  await host.link.cut();
  await sees("big cannot be reached, so this is the last that it sent");
  await sees("was waiting");
  expect(await button("Accept").getAttribute("aria-disabled")).toBe("true");
  await prompt.fill("Typed meanwhile");
  await prompt.press("Alt+Enter");
  await sees("This prompt is sent when big is back");
  await page.reload();
  await sees("This prompt is sent when big is back");
  await page.getByRole("searchbox").fill("big");
  await sees("play:fix", page.getByRole("navigation"));
  await sees("big is left out");

  await host.link.restore();
  await sees("1 prompt queued");
  await loses("big is left out");
  await eventually(() => prompt.inputValue()).toBe("");
  expect(await card.getByLabel("Note for the agent").inputValue()).toBe("A note");
  await press("Accept");
  await sees("ok", page.locator("[data-turn='2']"));
  const [{ id, turns }] = await host.json("ls", "--all");
  expect([turns, host.read("a.txt")]).toEqual([2, "new\n"]);

  await page
    .context()
    .addCookies(["127.0.0.1", "localhost"].map((domain) => ({ name: "own", value: "1", domain, path: "/" })));
  await press("Look");
  await sees("cookies none, stored 0, socket refused", page.frameLocator("iframe"));
  await sees(`This is port ${port} of big`);
  const tab = await page.context().newPage();
  await tab.goto(await page.locator("iframe").getAttribute("src"));
  await sees("cookies none, stored 0, socket refused", tab);
  await tab.close();

  await command("Open a tab: File");
  await page.getByRole("treeitem", { name: /a\.txt/ }).click();
  await press("Blame");
  await button("pi turn 1 · play:fix", view).waitFor();
  await press("Open in Neovim");
  await sees("This session is on big");
  await command("Go to the inbox");
  await host.link.cut();
  await sees("Its preview appears once big is back");
  await host.link.restore();
  await loses("unreachable");
  await host.json("delete", id, "--yes");
  await sees("No sessions yet");

  await page.getByRole("searchbox").fill("");
  await press("New session");
  await press("Start", dialog);
  await page.getByRole("region", { name: "project", exact: true }).waitFor();
  await prompt.fill("/new host=big");
  await press("Send");
  await sees("Name a folder on big with dir=PATH.");
  await send(`/new host=big dir=${host.project}`);
  await page.getByRole("region", { name: "[big] project" }).waitFor();
});
