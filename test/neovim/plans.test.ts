import { expect, test } from "vitest";
import { startEditor } from "../support/editor.ts";
import { tool, write } from "../support/steps.ts";
import { createWorld } from "../support/world.ts";

test("a plan takes no stray key, is commented on and changed, and is approved into a preset @slow", async () => {
  const world = await createWorld();
  const second = "# Split the parser\n\n1. Move the **lexer**\n2. Keep the old path\n";
  world.script("split", [
    tool("propose_plan", { plan: "# Split it all\n\n1. Move the lexer\n2. Delete the old path\n" }),
    tool("propose_plan", { plan: second }),
    write("lexer.js", "moved\n"),
    { text: "The end." },
  ]);
  const editor = await startEditor(world, { width: 80, height: 24 });
  await editor.open();
  // The keys arrive in the first moment of the plan's tab, however slow the test is.
  await editor.lua(`vim.api.nvim_create_autocmd("TabNew", { once = true, callback = function()
    vim.api.nvim_input("dd")
  end })`);
  await editor.type("/plan play:split<CR>");
  await editor.sees(/Plan +waiting for you[\s\S]*needs you.* · planning.*\ndd$/m);

  await editor.type("<C-u><CR>");
  await editor.sees(/approve .* keep planning[\s\S]*# Split it all/);
  expect(await editor.lua("return { vim.bo.filetype, vim.wo.diff }")).toEqual(["markdown", false]);
  const note = `${"other packages import it, ".repeat(4)}so keep it`;
  await editor.type(`G\\dn${note}<CR>`);
  await editor.sees(/Delete the old path\n.*┃ other packages.*\n.*┃ .*so keep it/);
  await editor.type("\\dr");
  await editor.sees(/approve .* keep planning[\s\S]*# Split the parser/);
  expect(world.modelSaw()).toContain(`Line 4 of the proposal: ${note}\n> 2. Delete the old path`);

  await editor.type("<Esc>Go3. Add a test<Esc>:w<CR>\\da");
  await editor.sees(/Carry the plan out[\s\S]*● ask/);
  await editor.type("j<CR>");
  await editor.sees(/The end\.[\s\S]*● ready · accept-edits/);
  expect(editor.screen.text).not.toContain("planning");
  expect(world.modelSaw()).toContain(`It now reads:\n\n${second}3. Add a test`);
  expect(world.read("lexer.js")).toBe("moved\n");

  await editor.type("<Esc><C-w>k?# Split the parser<CR>y4j");
  await editor.until(async () => (await editor.lua('return vim.fn.getreg("0")')) === `${second}3. Add a test\n`);
  await editor.type("<CR>");
  await editor.sees("▸ Plan Split the parser  approved");
  expect(await editor.lua('return vim.fn.getline(".")')).toContain("▸ Plan Split the parser");
  await editor.type("<Tab>");
  await editor.sees(/3\. Add a test[\s\S]* plan +q close/);
  const [{ id }] = await world.json("ls");
  expect((await world.json("rewind", id, "--turn", "1", "--yes")).unsent.typed).toBe("/plan play:split");
});
