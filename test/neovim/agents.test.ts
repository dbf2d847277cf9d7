import { expect, test } from "vitest";
import { addAgents } from "../support/agents.ts";
import { startEditor } from "../support/editor.ts";
import { tool } from "../support/steps.ts";
import { createWorld } from "../support/world.ts";

test("an ACP agent is picked, proposes a whole file that cannot be changed, and takes a mode", async () => {
  const world = addAgents(await createWorld({ pi: "real" }));
  const file_path = world.write("a.txt", "one\ntwo\n");
  world.script("edit", [
    tool("Read", { file_path }),
    tool("Edit", { file_path, old_string: "two", new_string: "three" }),
  ]);
  const editor = await startEditor(world);
  await editor.command("AgentWorkbenchSelectAgent");
  await editor.sees(/2: claude[\s\S]*gemini.*not installed/);
  await editor.type("2<CR>");
  await editor.until(() => editor.screen.mode === "insert" && /● ready.*claude/.test(editor.screen.text));
  await editor.type("play:edit<CR>");
  await editor.sees(/one.*one.*\n.*two.*three/);
  expect(await editor.lua("return vim.bo.modifiable")).toBe(false);
  await editor.type("\\da");
  await editor.sees("done in");
  expect(world.read("a.txt")).toBe("one\nthree\n");
  await editor.command("AgentWorkbenchSelectMode plan");
  await editor.sees(/● ready.*plan/);
});
