import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { createServer } from "node:http";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { openDesk } from "../support/desk.ts";
import { startEditor } from "../support/editor.ts";
import { bash, numbered } from "../support/steps.ts";
import { createWorld, isAlive } from "../support/world.ts";

async function emptySession(world) {
  return (await (await world.connect()).call("sessions.create", { cwd: world.project })).id;
}

test("the file tab shows the tree and the code, follows the disk, and leads to the prompt and to editors @slow", async () => {
  const world = await createWorld();
  const file = world.write("src/a.js", "const a = 1;\nconst b = 2;\nconst c = 3;\n");
  world.write("README.md", "# Title\n\n<b>raw</b> [code](src/a.js)\n");
  world.write(".gitignore", "secret.log\n");
  await world.sh("git init -q; git add .; git commit -qm one; touch secret.log '<i>new'; mkfifo ../opened");
  world.config(JSON.stringify({ desk: { editor: ["sh", "-c", 'echo "$0" > "$HOME/../opened"', "{path}:{line}"] } }));
  const editor = await startEditor(world);
  await editor.open();
  const { page, press, sees, view, prompt, pick } = await openDesk(world, await emptySession(world));
  const item = (name) => page.getByRole("treeitem", { name });
  await press("Work panel");
  await item("<i>new untracked").waitFor();
  expect([await item("secret.log").count(), await item("a.js").count()]).toEqual([0, 0]);
  await press("Show ignored files");
  await item("secret.log").waitFor();
  await item("README.md").click();
  await view.getByRole("heading", { name: "Title" }).waitFor();
  await sees("<b>raw</b>");
  await press("code");
  await view.locator(".is-Keyword").first().waitFor();

  await world.sh("sed s/2/22/ src/a.js > src/tmp; mv src/tmp src/a.js");
  await view.locator("[data-mark=modified]", { hasText: "b = 22" }).waitFor();
  await item("a.js modified").waitFor();
  await press("Line 2");
  await page.keyboard.press("Shift+ArrowDown");
  await press("Open in Neovim");
  await editor.sees("const b = 22;");
  await press("File actions");
  await pick("external editor");
  expect(await readFile(join(world.root, "opened"), "utf8")).toBe(`${file}:2\n`);
  await press("Ask about lines 2-3");
  expect([await prompt.inputValue(), world.modelCalls]).toEqual([
    `${file}:2-3\n\`\`\`js\nconst b = 22;\nconst c = 3;\n\`\`\`\n`,
    [],
  ]);

  await world.sh("rm src/a.js");
  await sees("Stale");
  await sees("const c = 3;", view);
  await press("project", view);
  await pick(".gitignore");
  await sees("secret.log", view);
  await page.getByLabel("Filter files").fill("rdme");
  await page.getByRole("tree", { name: "Files that fit" }).getByText("README.md").waitFor();
});

test("tabs are previews, pinned or evicted, and a terminal lives until its tab is closed @slow", async () => {
  const world = await createWorld();
  for (let file = 0; file < 11; file++) world.write(`f${file}`, numbered(200));
  const [id, other] = [await emptySession(world), await emptySession(world)];
  const { page, press, sees, view, command } = await openDesk(world, id);
  const tabs = () => page.getByRole("tab").allInnerTexts();
  const item = (name) => page.getByRole("treeitem", { name, exact: true });
  await page.keyboard.press("Alt+2");
  await prompted(page);
  await command("Open a tab: Terminal");
  await sees(/project[$#]/, view);
  await page.keyboard.type("echo pid $$ in $PWD\n");
  const [, pid] = /pid (\d+) in/.exec(await view.getByText(/pid \d+ in .*project/).innerText());
  await page.keyboard.press("Alt+2");
  await prompted(page);
  await command("Open a tab: File");
  await item("f0").click();
  await item("f1").dblclick();
  expect(await tabs()).toEqual(["Terminal", "f1"]);
  await view.getByText("line 200;").scrollIntoViewIfNeeded();
  for (let file = 2; file < 11; file++) {
    await item(`f${file}`).dblclick();
    await press(`Pin f${file}`);
  }
  expect(await tabs()).toEqual(["Terminal", "f1", "f3", "f4", "f5", "f6", "f7", "f8", "f9", "f10"]);
  await page.getByRole("tab", { name: "f1", exact: true }).click();
  expect(await view.locator(".source").evaluate((element) => element.scrollTop)).toBeGreaterThan(1000);

  await page.goto(page.url().replace(id, other));
  await page.getByRole("tablist").waitFor({ state: "detached" });
  await page.goBack();
  await page.reload();
  await page.getByRole("tab", { name: "Terminal" }).click();
  await sees(`pid ${pid}`, view);
  await press("Expand the panel");
  await page.getByRole("main").waitFor({ state: "hidden" });
  await press("Close Terminal");
  await page.getByRole("tab", { name: "Terminal" }).waitFor({ state: "detached" });
  expect(isAlive(pid)).toBe(false);
});

const prompted = (page) => page.waitForFunction(() => document.activeElement.ariaLabel === "Prompt");

test("a review is commented on, staged by hunk, discarded, undone and committed", async () => {
  const world = await createWorld();
  world.write("a.txt", numbered(40).replaceAll("\n", "\r\n"));
  await world.sh(
    "git init -q; git config user.name t; git config user.email t@example.com; git add .; git commit -qm one",
  );
  await world.sh("sed -i 's/line 2;/two/; s/line 30;/thirty/' a.txt");
  const { page, press, sees, loses, view, dialog, command, prompt } = await openDesk(world, await emptySession(world));
  await command("Open a tab: Review");
  await sees("No changes");
  await view.getByLabel("Source").selectOption("working");
  await press("21 unchanged lines");
  await sees("line 15;");
  await press("Split view");
  await view.locator(".row", { hasText: /line 30;thirty/ }).waitFor();
  await press("Line 30");
  await view.locator("textarea:focus").waitFor();
  await page.keyboard.type("Use digits");
  await page.keyboard.press("Control+Enter");
  await press("Draft a prompt from 1 comment");
  await prompted(page);
  expect(await prompt.inputValue()).toContain("Use digits");
  expect((await world.json("review")).comments).toMatchObject([{ first: 30, text: "Use digits" }]);

  await press("Stage the change at line 2 of a.txt");
  await view.getByRole("region", { name: "a.txt, staged" }).waitFor();
  await press("Discard a.txt");
  await press("Cancel", dialog);
  expect(world.read("a.txt")).toContain("thirty");
  await press("Discard a.txt");
  await press("Discard", dialog);
  await loses("thirty", view.locator(".diff"));
  await press("Undo the last discard");
  await sees("thirty", view.locator(".diff"));
  await view.getByLabel("Commit message").fill("Spell two");
  await press("Commit 1 file");
  await sees(/Committed \w+ Spell two/);
  expect(await world.sh("git show HEAD:a.txt")).toBe(numbered(40).replace("line 2;", "two").replaceAll("\n", "\r\n"));
});

test("the console streams, artifacts keep their ids, and a framed dev server cannot read the credential @slow", async () => {
  const world = await createWorld();
  const svg = '<svg xmlns="http://www.w3.org/2000/svg" width="7" height="7"/>';
  const { id, release } = await world.pausedCommand(`echo '${svg}' > dot.svg`, "seq 100");
  const { page, press, sees, view, command } = await openDesk(world, id);
  await command("Open a tab: Console");
  await sees(/^paused\s*$/, view);
  await release();
  await sees(/99\s100/, view);

  await press("Artifacts of turn 1");
  await sees("+++ b/dot.svg", view);
  await view.getByRole("button", { name: /^dot\.svg/ }).click();
  await page.waitForFunction(() => document.querySelector("img.stored")?.naturalWidth === 7);
  const client = await world.connect();
  const listed = await client.call("artifacts.list", { session: id, turn: 1 });
  expect(listed.map(({ kind }) => kind)).toEqual(["patch", "image", "output"]);
  await world.awb("rewind", id, "--turn", "1", "--yes");
  expect((await client.call("blobs.get", { blob: listed[1].id })).text).toBe(`${svg}\n`);

  let loads = 0;
  const server = createServer(({ url, headers }, response) => {
    loads += url === "/" ? 1 : 0;
    const probe =
      'let seen = localStorage.credential; try { seen ??= parent.localStorage.credential } catch {} document.write("stored " + seen)';
    response
      .setHeader("content-type", "text/html")
      .end(
        url === "/next" ? "the next page" : `<a href="/next">on</a> cookie ${headers.cookie} <script>${probe}</script>`,
      );
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  await command("Open a tab: Browser");
  await view.getByLabel("Address").fill(`127.0.0.1:${server.address().port}`);
  await press("Load");
  await sees("cookie undefined stored undefined", page.frameLocator("iframe"));
  await page.getByRole("tab", { name: "Console" }).click();
  await page.getByRole("tab", { name: "Browser" }).click();
  await sees("cookie", page.frameLocator("iframe"));
  expect(loads).toBe(1);
  await page.frameLocator("iframe").getByRole("link").click();
  await sees("the next page", page.frameLocator("iframe"));
  await page.evaluate(() => history.back());
  await sees("cookie", page.frameLocator("iframe"));
  await page.evaluate(() => history.forward());
  await sees("the next page", page.frameLocator("iframe"));
  await view.getByLabel("Address").fill("https://example.test");
  await press("Load");
  await sees("cannot be framed");
  expect(await view.getByRole("link", { name: "Open in a new tab" }).getAttribute("href")).toBe(
    "https://example.test/",
  );
});

test("a second root can become the primary, has a review of its own, and takes its tabs along when it moves @slow", async () => {
  const world = await createWorld();
  const library = join(world.root, "library");
  world.write("own.txt", "own\n");
  for (const name of ["a.txt", "b.txt"]) world.write(join(library, name), `${numbered(200)}${"long ".repeat(200)}\n`);
  await world.sh("git init -q; git init -q ../library");
  const [id, other] = [await emptySession(world), await emptySession(world)];
  const { page, press, sees, loses, view, dialog, command, pick } = await openDesk(world, id);
  await command("Project roots");
  await dialog.getByLabel("Folder to attach").fill(library);
  await press("Attach");
  for (const primary of ["library", "project"]) {
    await press("Make primary");
    await page.getByLabel(`Project roots: ${primary} +1`).waitFor();
  }
  await press("Done");

  await press("Work panel");
  await page.getByRole("treeitem", { name: "a.txt" }).dblclick();
  const source = page.locator(".source");
  await source.evaluate((element) => element.scrollTo(400, 1000));
  const left = async (locator) => (await locator.boundingBox()).x;
  expect(await left(view.getByLabel("Line 60", { exact: true }))).toBe(await left(source));
  await page.goto(page.url().replace(id, other));
  await page.getByRole("tablist").waitFor({ state: "detached" });
  await page.goBack();
  await sees("line 60;", view);
  expect(await source.evaluate((element) => element.scrollTop)).toBe(1000);

  await press("File actions");
  await pick("uncommitted changes");
  const files = () => view.getByRole("region").evaluateAll((all) => all.map(({ ariaLabel }) => ariaLabel));
  await sees("2 files", view);
  expect(await files()).toEqual(["a.txt"]);
  await press("Show all files");
  await view.getByRole("region", { name: "b.txt" }).waitFor();
  await view.getByLabel("Root").selectOption("project");
  await view.getByRole("region", { name: "own.txt" }).waitFor();

  await page.getByRole("tab", { name: "a.txt" }).click();
  await world.sh("mv ../library ../moved");
  await press("library is unavailable: relocate…");
  await press("Relocate…");
  await dialog.getByLabel("Where it is now").fill(join(world.root, "moved"));
  await press("Save");
  await sees("moved", view.getByLabel("Breadcrumbs"));
  await loses("unavailable");
});

test("an ignored folder is one row of a receipt and of a review, and is discarded whole @slow", async () => {
  const world = await createWorld();
  await world.sh("git init -q; echo dist > .gitignore");
  const id = await world.turn([bash("mkdir dist; touch $(seq -f dist/%g.js 9)")]);
  const { page, press, sees, view } = await openDesk(world, id);
  await sees("9 ignored files");
  await page.locator(".receipt .link").click();
  await sees("dist/9.js", view);
  await press("Discard dist/", view);
  await press("Discard");
  await sees("Reverted dist/");
  expect(await world.sh("ls")).toBe("");
});
