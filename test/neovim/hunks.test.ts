import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { startEditor } from "../support/editor.ts";
import { bash, edit, numbered, tool } from "../support/steps.ts";
import { createWorld } from "../support/world.ts";

const init = `
for key, name in pairs({ k = "keep-hunk", r = "revert-hunk", n = "next-hunk", c = "comment-hunk" }) do
  vim.keymap.set("", "," .. key, "<Plug>(agent-workbench-" .. name .. ")")
end
vim.o.statusline = "%t %l%m {%{v:lua.require'agent-workbench'.hunk_count()}/%{v:lua.require'agent-workbench'.hunk_total()}}"`;

test("hunks show in the buffers of two editors, follow typing, and are kept, reverted and commented on @slow", async () => {
  const world = await createWorld();
  world.write("a.txt", `\uFEFF${numbered(9).replaceAll("\n", "\r\n")}`);
  const disk = () =>
    world
      .read("a.txt")
      .replaceAll("line ", "")
      .replaceAll(/;?\r\n/g, " ");
  const editor = await startEditor(world, { init, args: ["a.txt"] });
  await editor.sees("a.txt 1 {0/0}");
  expect(existsSync(join(world.state, "daemon.json"))).toBe(false);

  const steps = [edit("a.txt", "line 2;", "line two;"), bash("sed -i '/line 5;/d' a.txt; echo fresh > b.txt")];
  await world.turn(steps, "--name", "First 100%");
  const second = await world.turn([edit("a.txt", "line 8;", "eight\r\nmore")], "--name", "Second");
  await editor.command("edit");
  await editor.sees(
    / {2}line 1;\n▌ line two;\n {2}line 3;\n▁ line 4;\n.*\n.*\n▌ eight\n▌ more\n {2}line 9;[\s\S]*\{3\/4\}/,
  );
  const other = await startEditor(world, { init, args: ["a.txt"] });
  await other.sees("{3/4}");
  await other.type("Gotheirs<Esc>");

  await editor.command("AgentWorkbenchHunks");
  await editor.sees(
    /line 2;\n▌ line two; +First 100%\n.*\n▁ line 4;\n +line 5; +First 100%\n[\s\S]*line 8;\n▌ eight +Second/,
  );
  expect(editor.screen.lookOf("two;")).not.toEqual(editor.screen.lookOf("line two;"));

  // The user's lines get no sign, even in the middle of a hunk, and stay unsaved through a revert.
  await editor.type("ggOtop<Esc>/eight<CR>omine<Esc>");
  await editor.sees(/ {2}top\n[\s\S]*▌ eight.*\n {2}mine\n▌ more[\s\S]*\{4\/5\}/);
  await editor.type("gg,n,r");
  await editor.sees(
    / {2}top\n {2}line 1;\n {2}line 2;\n {2}line 3;[\s\S]*\[\+\] \{3\/4\}[\s\S]*Reverted 1 hunk in a.txt/,
  );
  expect(disk()).toBe("\uFEFF1 2 3 4 6 7 eight more 9 ");
  await other.sees(/line 2;[\s\S]*theirs[\s\S]*\{2\/3\}/);
  await editor.command("AgentWorkbenchUndoHunk");
  await editor.sees(/▌ line two;[\s\S]*mine[\s\S]*\{4\/5\}/);
  await editor.type(",k");
  await editor.sees(/ {2}line two;\n[\s\S]*\{3\/4\}/);
  await other.sees(/ {2}line two;[\s\S]*\{2\/3\}/);
  await other.kill();

  await editor.type("/eight<CR>,c");
  await editor.sees("Comment on a.txt:8");
  await editor.type("Why?<CR>");
  await editor.sees("“Second” has your comment.");
  const client = await world.connect();
  await world.awb("wait", second);
  expect(world.modelSaw()).toMatch(/a\.txt:8[\s\S]*-line 8;[\s\S]*\+eight[\s\S]*Why\?/);
  await editor.command('AgentWorkbenchCommentHunk "Eight" | or nine?');
  await editor.command("AgentWorkbenchCommentFile All of it");
  await client.until(() => /"Eight" \| or nine\?[\s\S]*All of it/.test(world.modelSaw()));
  await editor.type("Vjj,r");
  await editor.sees(/line 7;\n {2}line 8;\n {2}mine\n {2}line 9;[\s\S]*\{1\/2\}/);
  await editor.command("write");
  await editor.sees("written");
  expect(disk()).toBe("\uFEFFtop 1 two 3 4 6 7 8 mine 9 ");

  // Undoing a revert in the editor brings its hunk back.
  await editor.type("u");
  await editor.sees(/▌ eight[\s\S]*\{3\/4\}/);
  await editor.type("<C-r>");
  await editor.sees("{1/2}");
  await editor.command("AgentWorkbenchListHunks");
  await editor.sees(
    /a\.txt\|5[-\d]*\| \+0 -1 \[First 100%\] line 5;\nb\.txt\|1[-\d]*\| \+1 -0 \[First 100% · new file\] fresh/,
  );
  await editor.command("cclose");
  await editor.type("G:AgentWorkbenchNextHunk<CR>");
  await editor.sees(/▌ fresh +First 100% · new file/);
  await editor.command("AgentWorkbenchRevertFile");
  await editor.sees("b.txt 0 {0/1}");
  expect(existsSync(join(world.project, "b.txt"))).toBe(false);
  await editor.command("AgentWorkbenchPreviousHunk");
  await editor.sees(/a\.txt 5\S* \{1\/1\}/);
  await editor.command("AgentWorkbenchHunks!");
  await editor.sees(/^line 4;\nline 6;/m);

  await editor.command("AgentWorkbenchReview unreviewed");
  await editor.sees(/M a\.txt \+0 -1[\s\S]*line 5;[\s\S]*- _ keep/);
  await editor.type("U");
  await editor.sees(/- line 5;/);
  await editor.type("/line 5<CR>-");
  await editor.sees("No changes.");
  await editor.type("u");
  await editor.sees(/M a\.txt \+0 -1[\s\S]*Undid the keep/);
  await editor.type("q");

  // An agent's edit of the buffer alone is unreviewed before it is saved, and its revert leaves the disk alone.
  await editor.command("AgentWorkbenchHunks signs");
  await editor.type("Gounsaved<Esc>");
  const saved = disk();
  const inBuffer = await world.turn([
    tool("nvim_edit_buffer", { path: "a.txt", edits: [{ oldText: "line 3;", newText: "three" }] }),
  ]);
  expect((await world.json("check", inBuffer, "true")).check).toMatchObject({ passed: true, stale: true });
  await editor.sees(/▌ three[\s\S]*\{2\/2\}/);
  await editor.command("4AgentWorkbenchRevertHunk");
  await editor.sees(/ {2}line 3;[\s\S]*unsaved[\s\S]*\{1\/1\}/);
  await editor.command("AgentWorkbenchUndoHunk");
  await editor.sees("▌ three");
  expect(disk()).toBe(saved);

  // A revert may take some lines from the buffer alone and others from the disk too. Its undo brings back both.
  await world.turn([bash("sed -i 's/line 9;/nine/' a.txt")]);
  await editor.sees(/▌ three[\s\S]*▌ nine/);
  await world.turn([bash("sed -i 's/line 7;/seven/' a.txt")]);
  await editor.sees("▌ seven");
  await world.turn([tool("nvim_edit_buffer", { path: "a.txt", edits: [{ oldText: "seven", newText: "SEVEN" }] })]);
  await editor.sees("▌ SEVEN");
  await editor.command("AgentWorkbenchRevertFile");
  await editor.sees(/line 3;[\s\S]*line 6;\n *line 7;\n *line 8;[\s\S]*line 9;[\s\S]*\{0\/0\}/);
  expect(disk()).toBe(saved.replace("4", "4 5"));
  await editor.command("AgentWorkbenchUndoHunk");
  await editor.sees(/▌ three[\s\S]*line 6;\n▌ SEVEN\n {2}line 8;[\s\S]*▌ nine[\s\S]*unsaved/);
  await editor.command("AgentWorkbenchKeepFile");
  await editor.sees("{0/0}");
  expect(disk()).toBe(saved.replace("7", "seven").replace("9", "nine"));

  // Old text above the first line is scrolled into view, and leaves no gap when it goes.
  await editor.command("write | AgentWorkbenchHunks");
  await editor.sees("written");
  await world.turn([bash("sed -i s/top/first/ a.txt")]);
  await editor.sees(/^ +top\n▌ first/);
  await editor.command("1AgentWorkbenchKeepHunk");
  await editor.sees(/^ *first\n/);

  // When a reverted new file comes back, a buffer that has kept only the user's line is not taken to have it.
  const maker = await world.turn([bash("echo made > c.txt")]);
  await editor.command("edit c.txt");
  await editor.sees("▌ made");
  await editor.type("omine<Esc>:AgentWorkbenchRevertFile<CR>");
  await editor.loses("made");
  await editor.command("AgentWorkbenchUndoHunk");
  const asked = await client.until(async () => (await client.call("requests.list", {}))[0]);
  expect(asked).toMatchObject({ session: maker, title: "Merge into your unsaved c.txt" });
});
