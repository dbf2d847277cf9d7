import { join } from "node:path";
import { expect, test } from "vitest";
import { startEditor } from "../support/editor.ts";
import { put } from "../support/scratch.ts";
import { held } from "../support/steps.ts";
import { createWorld } from "../support/world.ts";

const LISTED = `return vim.tbl_map(function(info) return vim.fs.basename(info.name) end, vim.fn.getbufinfo({ buflisted = 1 }))`;

async function withTwoProjects(options) {
  const world = await createWorld();
  world.write("first.txt", "the first file\n");
  put(join(world.root, "my 100% lib/second.txt"), "the second file\n");
  return { world, editor: await startEditor(world, { args: ["first.txt"], ...options }) };
}

test("each workspace has its own directory and buffers; none is lost by moving it or closing its tab", async () => {
  const { editor } = await withTwoProjects();
  await editor.command("AgentWorkbenchNewWorkspace ../my 100\\% lib");
  await editor.sees(/^ 1 project +2 my 100% lib/);
  await editor.command("edit second.txt");
  await editor.sees("the second file");
  expect(await editor.lua(LISTED)).toEqual(["second.txt"]);

  await editor.command("AgentWorkbenchWorkspaces");
  await editor.sees(/1: project .*\n2: my 100% lib/);
  await editor.type("1<CR>");
  await editor.sees("the first file");
  expect(await editor.lua(LISTED)).toEqual(["first.txt"]);
  await editor.type("A, unsaved<Esc>:AgentWorkbenchMoveBuffer 3<CR>");
  await editor.sees("no other workspace 3");
  await editor.command("AgentWorkbenchMoveBuffer 2");
  await editor.sees("2 my 100% lib +");
  expect(await editor.lua(LISTED)).toEqual([""]);
  await editor.command("tabclose 2");
  await editor.loses("2 my");
  expect(await editor.lua(LISTED)).toEqual(["first.txt", "second.txt", ""]);
});

test("a custom tabline is left alone, and buffers can stay shared", async () => {
  const { editor } = await withTwoProjects({
    init: 'vim.o.tabline = "my own"',
    options: "{ workspace_buffers = false }",
  });
  await editor.command("AgentWorkbenchNewWorkspace ..");
  await editor.sees(/^my own/);
  expect(await editor.lua(LISTED)).toContain("first.txt");
  expect(await editor.api("workspace_tabline()")).toContain("1 project");
});

test("the sidebar folds, previews a session of another workspace live, opens and closes", async () => {
  const { world, editor } = await withTwoProjects();
  const { step, finish } = held("So far");
  world.script("talk", [step]);
  await editor.open();
  await editor.type("play:talk<CR>");
  await editor.sees("So far");
  await editor.command("AgentWorkbenchNewWorkspace ..");
  await editor.command("AgentWorkbenchWorkspaceSidebar");
  await editor.sees(/▾ 1 project ●\n.*● play:talk\n.*first\.txt\n.*▾ 2 awb-test/);
  await editor.type("jh");
  await editor.sees(/▸ 1 project ●\n.*▾ 2/);
  await editor.type("ljp");
  await editor.sees("So far");
  finish(", and on");
  // Until its end is seen too, the turn would count as unread.
  await editor.sees(/So far, and on[\s\S]*done in/);
  expect(await editor.lua("return vim.fn.getcwd()")).toBe(world.root);

  await editor.type("j<CR>");
  await editor.sees(/the first file.*▾ 1 project/);
  await editor.type("<C-w>lGd");
  await editor.sees("Close this?");
  await editor.type("1<CR>");
  await editor.loses("2 awb-test");
  await editor.type("a");
  await editor.sees(/· play:talk\n.*· New session/);
});

test("changing directory starts a fresh session only when the current one is idle", async () => {
  const { world, editor } = await withTwoProjects();
  const { step, finish } = held("So far");
  world.script("talk", [step]);
  await editor.open();
  await editor.type("play:talk<CR>");
  await editor.sees("So far");
  await editor.command("tcd ..");
  await editor.sees("is busy, so it stays");
  finish("");
  await editor.sees(/done in[\s\S]*● ready.*project/);
  await editor.command("tcd my*");
  await editor.sees(/Agent Workbench\n[\s\S]*● ready.*my 100% lib/);
});

test("a saved Vim session brings the chat back, with no error", async () => {
  const { world, editor } = await withTwoProjects();
  await editor.open("AgentWorkbench side");
  await editor.ask("remember this");
  await editor.command("mksession");
  await editor.quit();
  const next = await startEditor(world, { args: ["-S"] });
  await next.sees(/❯ remember this[\s\S]*● ready/);
  expect(await next.lua("return { vim.v.errmsg, #vim.api.nvim_tabpage_list_wins(0) }")).toEqual(["", 3]);
  expect(next.screen.text).toContain("the first file");
});

test("the sidebar takes its room from the files, not from a chat at the side", async () => {
  const { editor } = await withTwoProjects({ width: 200 });
  await editor.open("AgentWorkbench side");
  const chat = await editor.lua("return vim.api.nvim_get_current_win()");
  await editor.command("AgentWorkbenchWorkspaceSidebar");
  await editor.sees("▾ 1 project");
  expect(await editor.lua("return vim.api.nvim_win_get_width(...)", chat)).toBe(80);
  await editor.type("q");
  await editor.loses("▾ 1 project");
  expect(await editor.lua("return vim.api.nvim_win_get_width(...)", chat)).toBe(80);
});
