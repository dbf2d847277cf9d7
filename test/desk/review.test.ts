import { readFileSync } from "node:fs";
import { join } from "node:path";
import sharp from "sharp";
import { expect, test } from "vitest";
import { eventually, openDesk } from "../support/desk.ts";
import { heldHook } from "../support/git-hook.ts";
import { bash, edit, numbered } from "../support/steps.ts";
import { createWorld } from "../support/world.ts";

const COMMIT_ALL =
  "git init -q; git config user.name t; git config user.email t@example.com; git add .; git commit -qm one";

const keepsFocus = (page) => page.waitForFunction(() => document.activeElement.closest(".panel"));

async function openWorkingTree(world, session?) {
  const id = session ?? (await (await world.connect()).call("sessions.create", { cwd: world.project })).id;
  const desk = await openDesk(world, id);
  await desk.command("Open a tab: Review");
  await desk.view.getByLabel("Source").selectOption("working");
  return desk;
}

test("an unsent comment stays on its line through a reload, a changed file, and a click on another line @slow", async () => {
  const world = await createWorld();
  world.write("a.txt", numbered(40));
  await world.sh(`${COMMIT_ALL}; sed -i 's/line 10;/ten/; s/line 30;/thirty/' a.txt`);
  const { page, press, sees, view } = await openWorkingTree(world);
  const form = (lines) => view.getByLabel(`Comment on ${lines}`, { exact: true });
  await press("Line 10");
  await view.getByLabel("Line 11", { exact: true }).click({ modifiers: ["Shift"] });
  await form("lines 10-11").fill("First");
  await page.reload();
  await press("Line 30");
  await form("line 30").fill("Second");
  expect(await form("lines 10-11").inputValue()).toBe("First");

  await world.sh("sed -i '1i x\\ny\\nz' a.txt; sed -i s/thirty/30/ a.txt");
  await page.reload();
  await sees(/have changed. They were:/, view);
  await form("lines 13-14").press("Control+Enter");
  await sees("You, on lines 13-14", view);
  await keepsFocus(page);
  expect((await world.json("review")).comments).toMatchObject([{ first: 13, quote: "ten\nline 11;", text: "First" }]);

  await world.sh("git commit -qam two");
  await sees(/Not sent, on line 30 of a\.txt/, view);
  await sees("Second", view);
});

test("an unfinished note on a proposal keeps its line through a reload, and goes with the answer @slow", async () => {
  const world = await createWorld();
  world.write("a.txt", numbered(9));
  const { id } = await world.propose([edit("a.txt", "line 4;", "four")]);
  const { page, press } = await openDesk(world, id);
  await press("Line 4");
  await page.getByLabel("Note on line 4").fill("Use a digit");
  await page.reload();
  await page.getByLabel("Note on line 4").waitFor();
  await page
    .getByRole("button", { name: /^Reject/ })
    .first()
    .click();
  await world.modelCalled(2);
  expect(world.modelSaw()).toContain("Line 4 of the proposal: Use a digit\n> four");
});

test("both halves of a split view line up, and a discard is undone from another source @slow", async () => {
  const world = await createWorld();
  for (const name of ["a.txt", "mine.txt"]) world.write(name, numbered(9));
  await world.sh(`${COMMIT_ALL}; echo mine > mine.txt`);
  const id = await world.turn([edit("a.txt", "line 4;\nline 5;", "four\nfive")]);
  const { page, press, sees, loses, view, dialog } = await openWorkingTree(world, id);
  await press("Split view");
  await view.locator(".row", { hasText: "line 4;four" }).waitFor();
  const lefts = await view.locator(".row > :last-child").evaluateAll((all) => all.map((half) => half.offsetLeft));
  expect(new Set(lefts).size).toBe(1);

  await press("Discard mine.txt");
  await press("Discard", dialog);
  await loses("mine.txt", view);
  await keepsFocus(page);
  await view.getByLabel("Source").selectOption("session");
  await press("Discard a.txt");
  await press("Discard", dialog);
  await sees("No changes", view);
  await view.getByLabel("Source").selectOption("working");
  await press("Undo the last discard");
  await sees("four", view);
  await view.getByLabel("Source").selectOption("session");
  await press("Undo the last discard");
  await sees("Undid the discard in mine.txt.");
  expect(world.read("mine.txt")).toBe("mine\n");
});

test("a commit under a slow hook is one busy action, shows all that the hook said, and is signed @slow", async () => {
  const world = await createWorld();
  world.write("first", "");
  await world.sh(`${COMMIT_ALL}; ssh-keygen -q -t ed25519 -N '' -f ../key; echo "t@example.com $(cat ../key.pub)" > ../signers
    git config gpg.format ssh; git config user.signingKey ${world.root}/key; git config commit.gpgSign true
    git config gpg.ssh.allowedSignersFile ${world.root}/signers
    for n in $(seq 40); do echo $n > f$n; done; git add f1`);
  const hook = heldHook(world);
  const { page, press, button, sees, loses, view } = await openWorkingTree(world);
  const message = view.getByLabel("Commit message");
  await message.fill("Add forty");
  await press("Stage all");
  await message.press("Control+Enter");
  await hook.started();
  await hook.release("echo error: the first complaint; seq -f 'complaint %g' 500; exit 1");
  await sees("Nothing was committed.", view);
  expect(await view.locator(".commit-output pre").textContent()).toMatch(
    /^error: the first complaint\ncomplaint 1\n.*complaint 500\n$/s,
  );

  await button("Commit 40 files").dblclick();
  await hook.started();
  await page.reload();
  expect(await button("Committing…").getAttribute("aria-busy")).toBe("true");
  expect(await button("Unstage f1").getAttribute("aria-disabled")).toBe("true");
  await message.press("Control+Enter");
  await hook.release("echo only a warning");
  await sees("only a warning", view);
  await sees("No changes", view);
  await keepsFocus(page);
  expect(await page.getByRole("alert").or(page.locator(".toast.error")).count()).toBe(0);
  expect(await world.sh("git log --format='%G? %s'; git status --short")).toBe("G Add forty\nN one\n");
  await press("Dismiss the output");
  await loses("only a warning");
  await world.sh("touch next; git add next");
  expect(await message.inputValue()).toBe("");
});

test("images are shown as pictures, before and after, and an SVG runs no script @slow", async () => {
  const world = await createWorld();
  const png = (width) =>
    sharp({ create: { width, height: 10, channels: 3, background: "red" } })
      .png()
      .toBuffer();
  const svg = (width) =>
    `<svg xmlns="http://www.w3.org/2000/svg" width="${width}" height="9" onload="console.log('ran')"><script>console.log('ran')</script></svg>\n`;
  world.write("photo.png", await png(20));
  world.write("logo.svg", svg(7));
  await world.sh(COMMIT_ALL);
  world.write("photo.png", await png(30));
  world.write("logo.svg", svg(8));
  world.write("broken.png", "not\0a picture");
  const { page, press, sees, view } = await openWorkingTree(world);
  const logged = [];
  page.on("console", (line) => logged.push(line.text()));
  const shows = (name, width) =>
    expect.poll(() => view.getByAltText(name, { exact: true }).evaluate((image) => image.naturalWidth)).toBe(width);
  for (const caption of ["Before · 20 × 10", "After · 30 × 10"]) await sees(caption, view);
  await shows("logo.svg, before", 7);
  await shows("logo.svg, after", 8);
  await sees("not a picture that the browser can show", view);
  await sees('width="8"', view.locator(".diff"));

  await press("Open photo.png");
  await sees(/^30 × 10/, view);
  world.write("photo.png", await png(40));
  await sees(/^40 × 10/, view);
  await page.getByRole("treeitem", { name: "logo.svg" }).click();
  await shows("logo.svg", 8);
  await press("Source", view);
  await sees("<script>", view);
  expect([logged.filter((line) => line === "ran"), await view.locator("script").count()]).toEqual([[], 0]);
});

test("a second root's file has one tab and its own patch, and a long output is whole @slow", async () => {
  const world = await createWorld({ pi: "real" });
  const library = join(world.root, "library");
  for (const name of ["own.txt", `${library}/lib.txt`]) world.write(name, "old\r\n");
  for (const folder of [world.project, library]) await world.sh(COMMIT_ALL, folder);
  await world.sh("ln -s ../library/lib.txt link.txt");
  const steps = [
    edit("own.txt", "old", "own"),
    edit(`${library}/lib.txt`, "old", "shared"),
    bash("seq -f 'line %g;' 5000"),
  ];
  const { page, press, button, sees, view, pick } = await openDesk(world, await world.turn(steps, "--root", library));
  await press("Review", page.locator(".receipt"));
  // Which root a file is in is known only once the daemon has read it, so its actions have to wait.
  await button("Open ../library/lib.txt").waitFor();
  process.kill(world.discovery().pid, "SIGSTOP");
  await press("Open ../library/lib.txt");
  const wasDisabled = await button("File actions").isDisabled();
  process.kill(world.discovery().pid, "SIGCONT");
  expect(wasDisabled).toBe(true);
  await press("File actions");
  await pick("uncommitted changes");
  await view.getByRole("region", { name: "lib.txt", exact: true }).getByText("shared").waitFor();
  await page.getByRole("tab", { name: "lib.txt" }).click();
  for (const name of ["lib.txt", "link.txt"]) await page.getByRole("treeitem", { name }).dblclick();
  await page.getByRole("tab", { name: "link.txt" }).waitFor({ state: "detached" });
  expect((await page.getByRole("tab").allInnerTexts()).map((text) => text.trim())).toEqual(["Review", "lib.txt"]);

  await press("Artifacts of turn 1");
  await view.getByRole("button", { name: /^All of turn 1 in library/ }).click();
  await sees("+shared", view);
  const [download] = await Promise.all([page.waitForEvent("download"), press(`Download edit ${library}/lib.txt`)]);
  await world.sh(`git checkout -q .; git apply ${await download.path()}`, library);
  expect(readFileSync(`${library}/lib.txt`, "utf8")).toBe("shared\r\n");
  await view.getByRole("button", { name: /^run seq/ }).click();
  await sees("line 1;", view);
  expect(await view.locator(".output").textContent()).toBe(numbered(5000));
});

test("unreviewed hunks are kept and reverted one by one, and that can be undone @slow", async () => {
  const world = await createWorld();
  world.write("a.txt", numbered(20));
  const id = await world.turn([bash("sed -i 's/line 2;/two/; s/line 10;/ten/; s/line 18;/eighteen/' a.txt")]);
  const { command, press, sees, view } = await openDesk(world, id);
  const left = async () => (await world.json("hunks")).hunks.map(({ line }) => line);
  await command("Open a tab: Review");
  await view.getByLabel("Source").selectOption("unreviewed");
  for (const name of ["Keep the change at line 2 of a.txt", "Revert the change at line 10 of a.txt"]) {
    await press(name);
    await view.getByRole("button", { name }).waitFor({ state: "detached" });
  }
  expect([await left(), world.read("a.txt").includes("line 10;")]).toEqual([[18], true]);
  await press("Keep all");
  await sees("No changes", view);
  await press("Undo the last keep or revert");
  await sees("eighteen", view);
  expect(await left()).toEqual([18]);
});

test("a file's blame leads to its turn, and a session's work is committed with a drafted message @slow", async () => {
  const world = await createWorld();
  world.write("a.txt", numbered(9));
  await world.sh(COMMIT_ALL);
  const id = await world.turn([edit("a.txt", "line 2;", "two"), { text: "Line two is done." }]);
  await world.sh("echo mine >> a.txt");
  const { page, press, sees, view, command } = await openDesk(world, await world.turn([]));
  await press("Work panel");
  await page.getByRole("treeitem", { name: "a.txt" }).click();
  await press("Blame");
  await press("pi turn 1 · play:turn-1");
  await sees("Line two is done.");
  expect(page.url()).toContain(id);

  await command("Open a tab: Review");
  await press("Commit this session's work…");
  await sees("modified a.txt (+1 -1)", view);
  await press("Draft a message");
  await eventually(() => view.getByLabel("Commit message").inputValue()).toBe("ok");
  await press("Commit 1 file");
  await sees(/Committed \w{7}$/);
  expect(await world.sh("git show --format=%s --numstat; git diff --numstat")).toBe("ok\n\n1\t1\ta.txt\n1\t0\ta.txt\n");
});
