import { join } from "node:path";
import { expect, test } from "vitest";
import { startEditor } from "../support/editor.ts";
import { put } from "../support/scratch.ts";
import { bash, write } from "../support/steps.ts";
import { createWorld } from "../support/world.ts";

test("a request shows which part asks; always makes a grant that is listed, logged and revoked", async () => {
  const world = await createWorld({ pi: "real" });
  world.script("work", [bash("ls && touch a"), bash("touch b"), { text: "The end." }]);
  const editor = await startEditor(world);
  await editor.open();
  await editor.type("play:work<CR>");
  await editor.sees(
    /touch a: it changes files[\s\S]*Sandboxed: writes in the project; no network[\s\S]*Always allow `touch \*`/,
  );
  await editor.type("jj<CR>");
  await editor.sees("The end.");

  await editor.command("AgentWorkbenchDecisions");
  await editor.sees(/allowed Run ls && touch a · you, in Neovim[\s\S]*allowed Run touch b · project grant/);
  await editor.type("q");
  await editor.command("AgentWorkbenchGrants");
  await editor.sees("Revoke for this project: `touch *`");
  await editor.type("1<CR>");
  await editor.sees("Revoked");
  expect(await world.json("grants")).toEqual([]);
});

test("the state line shows the preset, which a key or a command switches", async () => {
  const world = await createWorld();
  world.script("work", [write("a", "x\n"), { text: "The end." }]);
  const editor = await startEditor(world);
  await editor.open();
  await editor.sees("● ready · ask");
  await editor.type("play:work<C-g>p");
  await editor.sees("● ask");
  await editor.type("j<CR>");
  await editor.sees("● ready · accept-edits");
  await editor.type("<CR>");
  await editor.sees("The end.");
  await editor.command("AgentWorkbenchPreset read-only");
  await editor.sees("· read-only");
});

test("trust is asked for as the chat opens, and roots are added from a menu @slow", async () => {
  const world = await createWorld({ pi: "real" });
  world.write(".pi/APPEND_SYSTEM.md", "Speak like a pirate.");
  put(join(world.root, "lib/a"), "");
  const editor = await startEditor(world);
  await editor.command("AgentWorkbench");
  await editor.sees(/Trust this project's agent settings\?[\s\S]*APPEND_SYSTEM\.md/);
  await editor.sees("<CR> choose");
  await editor.type("<CR>");
  await editor.sees("● ready");
  await editor.command("AgentWorkbenchRoots");
  await editor.sees("Add a root");
  await editor.type("<CR>");
  await editor.sees("Folder:");
  await editor.type("../lib<CR>");
  await editor.sees("project +1");
  await editor.lua('require("agent-workbench").focus_chat_prompt()');
  await editor.until(() => editor.screen.mode === "insert");
  await editor.type("hello<CR>");
  await world.modelCalled(1);
  expect(world.modelSaw()).toMatch(/like a pirate[\s\S]*\/lib/);
});
