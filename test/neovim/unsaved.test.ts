import { expect, test } from "vitest";
import { startEditor } from "../support/editor.ts";
import { bash, edit, numbered, read, tool, write } from "../support/steps.ts";
import { createWorld } from "../support/world.ts";

/** Neovim is in a.txt, with " mine" typed at the end of line 1. */
async function typing(bytes = numbered(10), init = "") {
  const world = await createWorld();
  world.write("a.txt", bytes);
  const editor = await startEditor(world, { args: ["a.txt"], init, width: 140 });
  await editor.type("A mine<Esc>");
  await editor.open("AgentWorkbench layout=side");
  const text = () => editor.lua('return vim.fn.join(vim.fn.getbufline("a.txt", 1, "$"), "\\n") .. "\\n"');
  return { world, editor, text, holds: (wanted) => editor.until(async () => (await text()) === wanted, wanted) };
}
const mine = (text) => text.replace("line 1;", "line 1; mine");

test("the agent reads unsaved text, and its changes join it without saving it", async () => {
  const asSaved = (text) => `\uFEFF${text.replaceAll("\n", "\r\n")}`;
  const { world, editor, holds } = await typing(asSaved(numbered(10)));
  await editor.ask("about @a.txt");
  expect(world.modelSaw()).toMatch(/unsaved changes">\nline 1; mine/);
  await editor.type("<Esc><C-w>hA");

  const steps = [
    read("a.txt"),
    edit("a.txt", "mine\nline 2;", "mine\ntwo"),
    bash("sed -i 's/line 9;/nine/' a.txt"),
    read("a.txt"),
  ];
  const id = await world.turn(steps);
  const agents = numbered(10).replace("line 2;", "two").replace("line 9;", "nine");
  const outputs = await world.outputs(id);
  expect(outputs[0]).toMatch(/^line 1; mine[\s\S]*unsaved changes/);
  expect(outputs[3]).toContain(mine(agents));
  expect(world.read("a.txt")).toBe(asSaved(agents));
  await holds(mine(agents));

  await editor.type("!<Esc>u");
  await holds(mine(agents));
  await editor.type("u");
  await holds(mine(agents).replace("nine", "line 9;"));
  await editor.type("<C-r>");
  await world.turn([read("a.txt"), write("a.txt", `${mine(agents)}end\n`)], "--session", id);
  await holds(`${mine(agents)}end\n`);
  expect(world.read("a.txt")).toBe(asSaved(`${agents}end\n`));
  await editor.command("write");
  await editor.sees("B written");
  expect(world.read("a.txt")).toBe(asSaved(`${mine(agents)}end\n`));
});

test("a conflict with unsaved text is a request, and neither side is lost", async () => {
  const { world, editor, text, holds } = await typing(numbered(10), "vim.o.undolevels = -1");
  await editor.type("<Esc><C-w>h");
  world.script("clash", [edit("a.txt", "line 1;\n", "theirs\n")]);
  await world.awb("run", "play:clash", "--allow", "write");
  await editor.sees("has a conflict");
  const theirs = numbered(10).replace("line 1;", "theirs");
  expect([await text(), world.read("a.txt")]).toEqual([mine(numbered(10)), theirs]);
  await editor.command("AgentWorkbenchAttention");
  await editor.sees(/<<<<<<< your unsaved text[\s\S]*line 1; mine[\s\S]*theirs/);
  await editor.type("\\da");
  await editor.sees("Resolve the conflict markers");
  await editor.command("silent g/^[<lt>=>]/d");
  await editor.type("\\da");
  await holds(`line 1; mine\n${theirs}`);
  expect(world.read("a.txt")).toBe(theirs);

  const { id, request } = await world.propose([edit("a.txt", "line 1; mine", "rewritten")], "--allow", "write");
  expect(request).toMatchObject({ buffer: "edit", warning: expect.stringContaining("not saved") });
  await world.answer(id);
  await holds(`rewritten\n${theirs}`);
  expect(world.read("a.txt")).toBe(theirs);
  await editor.command("write");
  await editor.sees("B written");
  expect(world.read("a.txt")).toBe(`rewritten\n${theirs}`);
});

test("a changed encoding, lines that only the buffer has, and a deleted file's buffer are all kept", async () => {
  const { world, editor, holds } = await typing(Buffer.from(`${numbered(10)}é\n`, "latin1"));
  await editor.type("<Esc><C-w>h:set fenc=utf-8<CR>A日本<Esc>");
  const typed = `${mine(numbered(10)).replace("mine", "mine日本")}é\n`.replace("line 9;", "nine");
  const id = await world.turn([bash("sed -i 's/line 9;/nine/' a.txt")]);
  await holds(typed);

  const steps = [tool("nvim_edit_buffer", { edits: [{ oldText: " mine", newText: "" }] })];
  const { request } = await world.propose(steps, "--session", id, "--allow", "write");
  expect(request.warning).toContain("not saved");
  await world.answer(id, "deny");
  await world.turn([tool("nvim_save_buffer")], "--session", id);
  expect(world.read("a.txt")).toBe(typed);
  await world.turn([bash("rm a.txt"), tool("nvim_close_buffer", { path: "a.txt" })], "--session", id);
  expect((await world.outputs(id)).at(-1)).toMatch(/stays open/);
});
