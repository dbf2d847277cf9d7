import { expect, test } from "vitest";
import { startEditor } from "../support/editor.ts";
import { edit, numbered } from "../support/steps.ts";
import { createWorld } from "../support/world.ts";

test("a file's blame stays beside its lines through scrolling, typing and virtual lines, and opens the turn, which is then committed @slow", async () => {
  const world = await createWorld();
  world.write("a.txt", numbered(200).replaceAll("\n", "\r\n"));
  await world.sh(
    "git init -q; git config user.name t; git config user.email t@example.com; git add .; git commit -qm one",
  );
  const id = await world.turn([edit("a.txt", "line 2;", "near the top")]);
  await world.turn([edit("a.txt", "line 150;", "far down"), { text: "The second answer" }], "--session", id);
  const editor = await startEditor(world, { args: ["a.txt"] });
  const beside = (turn, text) => new RegExp(`^\\w{8} turn ${turn} play:turn-${turn} +│.*${text}`, "m");

  await editor.command("AgentWorkbenchBlameFile");
  await editor.sees(beside(1, "near the top"));
  await editor.type("<CR>");
  await editor.sees("No agent turn wrote this line");
  await editor.type("150G");
  await editor.sees(beside(2, "far down"));

  await editor.type("<C-w>lOmine<CR>too<Esc>");
  await editor.sees(/^ +│.*too\n\w{8} turn 2 .*far down/m);
  await editor.lua(`local namespace = vim.api.nvim_create_namespace("other")
    vim.api.nvim_buf_set_extmark(0, namespace, 147, 0, { virt_lines = { { { "virtual" } } } })`);
  await editor.type("3<C-e>");
  await editor.sees(/virtual\n[\s\S]*^ +│.*too\n\w{8} turn 2 .*far down/m);

  await editor.command("AgentWorkbenchBlameFile");
  await editor.loses("turn 2");
  expect(await editor.lua("return { vim.wo.wrap, vim.fn.winnr('$') }")).toEqual([true, 1]);
  await editor.type("152G:AgentWorkbenchBlameFile<CR>");
  await editor.sees(beside(2, "far down"));
  await editor.type("<CR>");
  await editor.sees(/❯ play:turn-2[\s\S]*The second answer/);

  await world.sh("echo mine >> a.txt");
  await editor.command("AgentWorkbenchCommit");
  await editor.sees(/Commit the work of session.*\n.*│“.+” · 1 file: a\.txt .*\n.*│ok /);
  await editor.type(", edited<CR>");
  await editor.sees(/Committed \w+, 1 file: ok, edited/);
  expect(await world.sh("git show --format=%s --numstat; git diff --numstat")).toBe(
    "ok, edited\n\n2\t2\ta.txt\n1\t0\ta.txt\n",
  );
});
