import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { startEditor } from "../support/editor.ts";
import { bash, edit, numbered, tool, write } from "../support/steps.ts";
import { createWorld } from "../support/world.ts";

const SMALL = { width: 80, height: 24 };

test("five waiting sessions are cleared from the overview with one key each, and a reply or a task goes out", async () => {
  const world = await createWorld();
  await world.sh("git init -q; echo old > a.txt; git add .; git commit -qm first");
  world.script("broken", [{ status: 400 }]);
  await world.awb("run", "play:broken", "--name", "broken");
  await world.turn([{ text: "The **cause** is a typo." }], "--name", "finished");
  const noted = await world.propose([bash("touch noted"), { text: "Understood." }], "--name", "noted");
  await world.propose([bash("touch rejected")], "--name", "rejected");
  await world.propose([write("b.txt", "fresh\n")], "--name", "create");
  await world.propose([bash("touch ran")], "--name", "command");
  await world.propose([edit("a.txt", "old", "new")], "--name", "edit");
  const editor = await startEditor(world, SMALL);
  await editor.sees("5 sessions need you: :AgentWorkbenchSessions");

  await editor.command("AgentWorkbenchSessions");
  await editor.sees(/Edit a\.txt[\s\S]*-old.*\n.*\+new[\s\S]*<C-y> approve · <C-e> reject · <C-a> reply/);
  await editor.type("<C-y>");
  await editor.sees(/command · pi[\s\S]*touch ran[\s\S]*approve/);
  await editor.type("<C-y>");
  await editor.sees(/\+fresh[\s\S]*approve/);
  await editor.type("<C-y>");
  await editor.sees(/rejected · pi[\s\S]*touch rejected[\s\S]*<C-e> reject/);
  await editor.type("<C-e>");
  await editor.sees(/noted · pi[\s\S]*Run this command/);
  await editor.type("<C-a>");
  await editor.sees("Reject, and tell “noted”:");
  await editor.type("use make<CR>");
  await editor.sees(/✗ broken[\s\S]*broken · pi[\s\S]*Failed: [\s\S]*mark read/);
  await world.awb("wait", noted.id);
  expect(world.modelSaw()).toContain("use make");
  expect([world.read("a.txt"), world.read("b.txt")]).toEqual(["new\n", "fresh\n"]);
  expect(["ran", "rejected", "noted"].filter((name) => existsSync(join(world.project, name)))).toEqual(["ran"]);

  await editor.api("overview_status()");
  await editor.type("<C-y>finished");
  await editor.sees(/finished · pi[\s\S]*The cause is a typo/);
  await editor.until(async () => (await editor.api("overview_status()")) === "6 unread");
  world.script("more", [{ text: "Mended it." }]);
  await editor.type("<C-a>");
  await editor.sees("Reply to “finished”:");
  await editor.type("play:more<CR>");
  await editor.sees("Mended it.");

  world.script("task", [{ text: "Done apart." }]);
  await editor.type("<C-u>play:task<CR>");
  await editor.sees(/Start in the background[\s\S]*2: pi, in a new worktree/);
  await editor.type("2<CR>");
  await editor.sees(/play:task · pi[\s\S]*Done apart[\s\S]*-- INSERT --/);
  expect((await world.json("ls"))[0]).toMatchObject({ title: "play:task", worktree: { origin: world.project } });
});

test("no key approves what the overview has not shown @slow", async () => {
  const world = await createWorld();
  const long = await world.propose([
    write("long.txt", `${numbered(14)}${"wide ".repeat(200)}LAST\n`),
    bash("touch next"),
  ]);
  const client = await world.connect();
  const pending = async () => (await client.call("requests.list", {})).map(({ title }) => title);
  const editor = await startEditor(world, SMALL);
  await editor.command("AgentWorkbenchSessions");
  await editor.type("<C-y>");
  await editor.sees(/more ↓[\s\S]*line 1;[\s\S]*<C-y> read on/);

  // The list gets a new first row, and the selection stays with its session.
  world.script("newer", [bash("touch newer")]);
  await world.awb("run", "play:newer", "--name", "newer");
  await editor.sees(/newer[\s\S]*line 1;/);
  await editor.type("<C-y>".repeat(20));
  await editor.sees(/ 1 more ↓[\s\S]*<C-y> read on/);
  await editor.type("<C-y>".repeat(20));
  await editor.sees(/^(?![\s\S]*(more ↓|line 1;))[\s\S]*LAST[\s\S]*<C-y> approve/);
  expect(await pending()).toEqual(["Create long.txt", "Run touch newer"]);

  await client.call("requests.revise", { request: long.request.id, text: "swapped\n" });
  await editor.type("<C-y>");
  await editor.sees("The proposal has changed");
  expect(existsSync(join(world.project, "long.txt"))).toBe(false);
  await editor.type("<C-n>");
  await editor.sees(/\+swapped[\s\S]*<C-y> approve/);

  // A repeated key approves neither the next session's request nor this session's next one.
  await editor.type("<C-y>".repeat(20));
  await editor.sees(/Run touch next[\s\S]*newer · pi[\s\S]*<C-y> approve/);
  expect([world.read("long.txt"), await pending()]).toEqual(["swapped\n", ["Run touch newer", "Run touch next"]]);

  await world.propose([write("huge.txt", numbered(400))], "--name", "huge");
  await world.propose([tool("propose_plan", { plan: "# Steps\n\nRename it." })], "--name", "planner", "--plan");
  await editor.resize(40, 24);
  await editor.type("planner");
  await editor.sees(/preset[\s│]+ask[\s\S]*Rename it\.[\s\S]*\^Y approve · \^E reject · \^O more/);
  await editor.type("<C-y>");
  await client.until(async () => !(await pending()).includes("Plan: Steps"));
  await editor.resize(80, 24);
  await editor.type("<C-u>huge");
  await editor.sees(/huge · pi[\s\S]*<C-y> open/);
  await editor.type("<C-y>");
  await editor.sees(/accept .* reject/);
  expect(await pending()).toContain("Create huge.txt");
});
