import { expect, test } from "vitest";
import { startEditor } from "../support/editor.ts";
import { edit, held } from "../support/steps.ts";
import { createWorld } from "../support/world.ts";

test("prompt, watch, change and accept an edit; quit during the next turn, and find it finished", async () => {
  const world = await createWorld({ pi: "real" });
  world.write("greet.js", 'export const greeting = "helo";\n');
  const [first, second] = [held("I see a **typo**"), held("Working on it")];
  world.script("fix", [{ ...first.step, ...edit("greet.js", "helo", "hello") }, { text: "All fixed." }]);
  world.script("more", [second.step]);

  const editor = await startEditor(world, { args: ["greet.js"] });
  await editor.open();
  await editor.type("play:fix<CR>");
  await editor.sees("I see a typo");
  await editor.sees("● working");
  first.finish(" here.");

  await editor.sees(/accept .* reject[\s\S]*"helo";.*│.*"hello";/);
  expect(
    await editor.lua("return vim.tbl_map(function(w) return vim.wo[w].diff end, vim.api.nvim_tabpage_list_wins(0))"),
  ).toEqual([false, true, true]);
  expect(world.read("greet.js")).toContain("helo");
  await editor.type('<Esc>f"ci"hello, world<Esc>\\da');
  await editor.sees("done in");
  expect(editor.screen.text).toMatch(
    /edit greet\.js {2}\+1 -1[\s\S]*\+export const greeting = "hello, world";[\s\S]*All fixed/,
  );
  expect(world.read("greet.js")).toBe('export const greeting = "hello, world";\n');
  expect(world.modelSaw()).toMatch(/the user changed your proposal[\s\S]*\+export const greeting = "hello, world"/);
  expect(await editor.lua('return vim.fn.getbufline("greet.js", 1, "$")')).toEqual([
    'export const greeting = "hello, world";',
  ]);

  await editor.type("play:more<CR>");
  await editor.sees("Working on it");
  await editor.quit();
  second.finish(", and finished alone.");
  await world.awb("wait", (await world.json("ls"))[0].id);

  const returned = await startEditor(world);
  await returned.open();
  await returned.sees(/All fixed[\s\S]*Working on it, and finished alone\.\s+── done in/);
});
